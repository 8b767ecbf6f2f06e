package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// SQL is a name, an expression or a statement as PostgreSQL prints one.
type SQL = sqltext.SQL

// alias matches the start of a relation's alias. The server prints key words in capitals.
var alias = regexp.MustCompile(`^ (?:AS$|[a-z_"])`)

// deferral matches the end of a constraint's definition.
var deferral = regexp.MustCompile(` DEFERRABLE( INITIALLY DEFERRED)?$`)

// redirect makes a query read each relation that has a stand-in from that, and
// returns those that it used. A relation without an alias gets its own name as one.
func redirect(s SQL, standIns map[SQL]*standIn) (query string, used []*standIn) {
	in := append(s.Pieces(), "", "", "", "") // room to look ahead
	var out strings.Builder
	for i := 0; in[i] != ""; i++ {
		standIn, ok := standIns[SQL(in[i]+in[i+1]+in[i+2])]
		if !ok || (i > 0 && in[i-1] == "::") || in[i+3] == "(" { // a type or function may share the name
			out.WriteString(in[i])
			continue
		}
		i += 2
		out.WriteString(standIn.name)
		used = append(used, standIn)
		if !alias.MatchString(in[i+1] + in[i+2]) {
			out.WriteString(" " + in[i])
		}
	}
	return out.String(), used
}

// ReliesOnOrder reports whether the object's expressions may take the columns of t
// by position: in an alias with a list of columns, in a cast to its row type, or
// from a function of that type, to which the server always gives such a list.
func (o *Object) ReliesOnOrder(t *Relation) bool {
	if o.State == nil || (len(t.RowFunctions) == 0 && !strings.Contains(string(o.State.Query), string(t.Name))) {
		return false
	}
	name := regexp.QuoteMeta(string(t.Name))
	uses := []string{name + ` (?:\w+|(?:"[^"]*")+)\(`, `[^*]::` + name + `\W`}
	for _, function := range t.RowFunctions {
		uses = append(uses, regexp.QuoteMeta(function+"("))
	}
	return regexp.MustCompile(strings.Join(uses, "|")).MatchString(string(o.State.Query))
}

// WholeIndex returns the statement that makes the index or its constraint, with its
// options and tablespace, and on every partition.
func (o *Object) WholeIndex() SQL {
	switch o.Constraint {
	case "":
		in := o.Definition.Pieces()
		head := in[:slices.Index(in, "USING")]
		if only := slices.Index(head, "ONLY"); only >= 0 {
			head = slices.Concat(head[:only], head[only+2:])
		}
		return SQL(strings.Join(head, "")) + o.IndexBody(nil)
	case "EXCLUDE": // the server prints these with their options
		return o.Create
	}
	timing := deferral.FindString(string(o.Create))
	create := SQL(strings.TrimSuffix(string(o.Create), timing))
	if o.Options != "" {
		create += " WITH (" + o.Options + ")"
	}
	if o.Tablespace != "" {
		create += " USING INDEX TABLESPACE " + o.Tablespace
	}
	return create + SQL(timing)
}

// IndexBody returns the index's definition from USING on, with its tablespace,
// and with each column that is a key of columns replaced by that key's value.
func (o *Object) IndexBody(columns map[SQL]SQL) SQL {
	in := o.Definition.Pieces()
	in = append(in[slices.Index(in, "USING"):], "")
	var tablespace string
	if o.Tablespace != "" {
		tablespace = " TABLESPACE " + string(o.Tablespace)
	}
	var out strings.Builder
	for i, t := range in {
		if t == "" || (t == " " && in[i+1] == "WHERE") {
			out.WriteString(tablespace)
			tablespace = ""
		}
		if other, ok := columns[SQL(t)]; ok && isColumn(in, i) {
			t = string(other)
		}
		out.WriteString(t)
	}
	return SQL(out.String())
}

// isColumn reports whether the name at tokens[i], in an index's definition, is
// a column and not a function, type, schema, collation, method or option.
func isColumn(tokens []string, i int) bool {
	before := strings.Join(tokens[:i], "")
	for _, lead := range []string{".", "::", "COLLATE ", "USING ", "EXTRACT("} {
		if strings.HasSuffix(before, lead) {
			return false
		}
	}
	return !slices.Contains([]string{"(", ".", "="}, tokens[i+1])
}
