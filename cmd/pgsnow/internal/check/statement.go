package check

// The server's numbers for the kinds of entry in a query's range table, its list of what it reads and writes.
const (
	relationEntry = 0
	subqueryEntry = 1
	cteEntry      = 6
)

// A site is a parameter or a cast whose type cannot hold a key.
type site struct {
	value
	typeName  string
	locations []int  // bytes of the statement; -1 is inside a view or a policy
	parameter int    // its number, or 0 for a cast
	implicit  bool   // the server added the cast
	storedIn  string // the column for which it did so
}

// A statement links the values of one statement's trees, and collects its sites.
type statement struct {
	*catalog
	sites      []*site
	parameters map[int]*site
	outputs    map[output]*value
}

// sitesIn links the values in a statement's trees, and returns its sites.
func (c *catalog) sitesIn(trees *node) []*site {
	st := statement{catalog: c, parameters: map[int]*site{}, outputs: map[output]*value{}}
	for _, tree := range trees.children() {
		st.query(tree, nil)
	}
	return st.sites
}

// An output is a column of a query, or of an entry in a range table.
type output struct {
	of     *node
	number int
}

// A scope is the query in which an expression stands.
type scope struct {
	query *node
	outer *scope

	subquery *node  // whose rows are being compared, in "x IN (SELECT ...)"
	tested   *value // x, in "CASE x WHEN ..."
}

func (s *scope) up(levels int) *scope {
	for ; levels > 0 && s.outer != nil; levels-- {
		s = s.outer
	}
	return s
}

// entry returns an entry of the range table. They are counted from 1.
func (s *scope) entry(number int) *node {
	if entries := s.query.list("rtable"); 1 <= number && number <= len(entries) {
		return entries[number-1]
	}
	return nil
}

// output returns the same value to all who ask, so a column may be used before its definition is read.
func (st *statement) output(of *node, number int) *value {
	if st.outputs[output{of, number}] == nil {
		st.outputs[output{of, number}] = &value{}
	}
	return st.outputs[output{of, number}]
}

// query reads a query, with its subqueries.
func (st *statement) query(q *node, outer *scope) {
	s := &scope{query: q, outer: outer}
	for i, child := range q.children() {
		switch q.names[i] {
		case "rtable":
			for _, entry := range child.children() {
				st.define(entry, s)
			}
		case "targetList", "returningList":
			if q.names[i] == "targetList" && q.number("resultRelation") > 0 {
				st.assign(child.children(), s)
				continue
			}
			for _, target := range child.children() {
				st.output(q, target.number("resno")).link(st.expression(target, s))
			}
		default:
			st.expression(child, s)
		}
	}
	if q.field("setOperations") != nil { // UNION and its like: each entry is a branch
		for _, entry := range q.list("rtable") {
			for i := range q.list("targetList") {
				st.output(q, i+1).link(st.output(entry.field("subquery"), i+1))
			}
		}
	}
}

// define links the columns of an entry of the range table to the expressions that give them.
func (st *statement) define(entry *node, s *scope) {
	columns := func(expressions []*node) {
		for i, e := range expressions {
			st.output(entry, i+1).link(st.expression(e, s))
		}
	}
	for i, child := range entry.children() {
		switch entry.names[i] {
		case "joinaliasvars", "groupexprs":
			columns(child.children())
		case "values_lists":
			for _, row := range child.children() {
				columns(row.children())
			}
		case "functions":
			number := 1
			for _, f := range child.children() {
				if result := st.expression(f.field("funcexpr"), s); f.number("funccolcount") == 1 && f.field("funccolnames") == nil {
					st.output(entry, number).link(result)
				}
				number += f.number("funccolcount")
			}
		default:
			st.expression(child, s)
		}
	}
}

// assign links what an INSERT, an UPDATE or a MERGE writes to the columns that take it.
func (st *statement) assign(targets []*node, s *scope) {
	table := s.entry(s.query.number("resultRelation"))
	for _, target := range targets {
		before := len(st.sites)
		written := st.expression(target, s)
		if target.text("resjunk") == "true" {
			continue
		}
		written.link(st.column(table, target.number("resno")))
		for _, site := range st.sites[before:] {
			if site.implicit && &site.value == written {
				site.storedIn = target.text("resname")
			}
		}
	}
}

// column returns the value of a table's column, if that is a bigint.
func (st *statement) column(entry *node, number int) *value {
	c := st.byID[columnID{entry.oid("relid"), number}]
	if c == nil {
		return nil
	}
	if c.used = true; c.Role == narrowKey {
		return nil
	}
	return &c.values
}

// variable returns the value of a reference to a column.
func (st *statement) variable(v *node, s *scope) *value {
	s = s.up(v.number("varlevelsup"))
	entry, number := s.entry(v.number("varno")), v.number("varattno")
	if number <= 0 { // a whole row, or a system column
		return nil
	}
	switch entry.number("rtekind") {
	case relationEntry:
		return st.column(entry, number)
	case subqueryEntry:
		return st.output(entry.field("subquery"), number) // a view is one too
	case cteEntry:
		for _, cte := range s.up(entry.number("ctelevelsup")).query.list("cteList") {
			if cte.text("ctename") == entry.text("ctename") {
				return st.output(cte.field("ctequery"), number)
			}
		}
	}
	// "jsonb_to_recordset($1) AS r (id integer)" declares a type, as a cast does.
	functions := entry.list("functions")
	if t := st.types[v.oid("vartype")]; t.losesKeys() && len(functions) == 1 && functions[0].field("funccolnames") != nil {
		return st.addSite(&site{typeName: t.Name, locations: []int{functions[0].location()}})
	}
	return st.output(entry, number)
}

func (st *statement) addSite(s *site) *value {
	s.narrow = true
	st.sites = append(st.sites, s)
	return &s.value
}
