package check

// The server's numbers for what this file tells apart.
const (
	boolType     = 16
	implicitCast = 2

	clientParameter   = 0 // $1
	subqueryParameter = 2 // a column of the subquery in "x IN (SELECT ...)"
	rowParameter      = 3 // a column of the subquery in "SET (a, b) = (SELECT ...)"

	scalarSubquery = 4
	rowSubquery    = 5
	arraySubquery  = 6
)

// expression links the values that meet inside n, and returns the value of n itself.
// A node of any other kind passes no key on, but is searched all the same.
func (st *statement) expression(n *node, s *scope) *value {
	if n == nil {
		return nil
	}
	switch n.tag {
	case "QUERY":
		st.query(n, s)
	case "VAR":
		return st.variable(n, s)
	case "PARAM":
		return st.parameter(n, s)
	case "TARGETENTRY":
		return st.expression(n.field("expr"), s)
	case "NAMEDARGEXPR", "COLLATEEXPR":
		return st.expression(n.field("arg"), s)
	case "RELABELTYPE", "COERCEVIAIO", "ARRAYCOERCEEXPR", "COERCETODOMAIN":
		format := max(n.number("relabelformat"), n.number("coerceformat"), n.number("coercionformat")) // it has one of them
		return st.cast(n, st.expression(n.field("arg"), s), n.oid("resulttype"), format)
	case "FUNCEXPR", "OPEXPR", "AGGREF", "WINDOWFUNC":
		return st.call(n, s)
	case "SCALARARRAYOPEXPR", "DISTINCTEXPR":
		meet(st.each(n.list("args"), s)...)
	case "COALESCEEXPR", "MINMAXEXPR", "NULLIFEXPR":
		return meet(st.each(n.list("args"), s)...)
	case "ARRAYEXPR":
		return meet(st.each(n.list("elements"), s)...)
	case "SUBSCRIPTINGREF":
		st.each([]*node{n.field("refupperindexpr"), n.field("reflowerindexpr")}, s)
		return meet(st.each([]*node{n.field("refexpr"), n.field("refassgnexpr")}, s)...)
	case "ROWCOMPAREEXPR":
		left, right := st.each(n.list("largs"), s), st.each(n.list("rargs"), s)
		for i := range min(len(left), len(right)) {
			meet(left[i], right[i])
		}
	case "CASEEXPR":
		return st.caseExpression(n, s)
	case "CASETESTEXPR":
		return s.tested
	case "SUBLINK":
		return st.subquery(n, s)
	case "ONCONFLICTEXPR", "MERGEACTION":
		for i, child := range n.children() {
			if n.names[i] == "onConflictSet" || n.names[i] == "targetList" {
				st.assign(child.children(), s)
			} else {
				st.expression(child, s)
			}
		}
	default:
		st.each(n.children(), s)
	}
	return nil
}

func (st *statement) each(nodes []*node, s *scope) []*value {
	values := make([]*value, len(nodes))
	for i, n := range nodes {
		values[i] = st.expression(n, s)
	}
	return values
}

func (st *statement) parameter(n *node, s *scope) *value {
	number := n.number("paramid")
	switch n.number("paramkind") {
	case subqueryParameter:
		return st.output(s.subquery, number)
	case rowParameter: // the number holds the subquery's ID, and below that the column's
		for _, target := range s.query.list("targetList") {
			if link := target.field("expr"); link.is("SUBLINK") && link.number("subLinkType") == rowSubquery && link.number("subLinkId") == number>>16 {
				return st.output(link.field("subselect"), number&0xffff)
			}
		}
	case clientParameter:
		p := st.parameters[number]
		if p == nil {
			t := st.types[n.oid("paramtype")]
			p = &site{typeName: t.Name, parameter: number}
			if st.parameters[number] = p; t.losesKeys() {
				st.addSite(p)
			}
		}
		p.locations = append(p.locations, n.location())
		return &p.value
	}
	return nil
}

// cast returns the value of a conversion, which is a site if it narrows.
func (st *statement) cast(n *node, from *value, to uint32, format int) *value {
	t, implicit := st.types[to], format == implicitCast
	switch {
	case to == boolType:
		return nil
	case t.Width == bigint && from != nil && from.narrow:
		widened := &value{}
		widened.link(from)
		return widened
	case !t.losesKeys(), from != nil && from.narrow:
		return from
	case implicit && (from == nil || t.Width == float): // it only makes two operands alike
		return from
	}
	result := st.addSite(&site{typeName: t.Name, locations: []int{n.location()}, implicit: implicit})
	result.link(from)
	return result
}

// call reads a function, an operator or an aggregate.
func (st *statement) call(n *node, s *scope) *value {
	f := st.functions[max(n.oid("funcid"), n.oid("opfuncid"), n.oid("aggfnoid"), n.oid("winfnoid"))] // it has one of them
	args := n.list("args")
	values := st.each(args, s)
	st.each([]*node{n.field("aggfilter"), n.field("aggdirectargs")}, s)
	switch {
	case f.Casts && n.is("FUNCEXPR") && len(values) > 0:
		return st.cast(n, values[0], n.oid("funcresulttype"), n.number("funcformat"))
	case n.oid("opresulttype") == boolType:
		meet(values...)
		return nil
	case f.Adds && (len(args) == 1 || len(args) == 2 && (args[0].is("CONST") || args[1].is("CONST"))):
		// "id + 1" is as large as a key. Other arithmetic, such as "id % $1", has honest integers.
		return meet(values...)
	}
	var alike []*value
	for _, position := range f.Alike {
		if position < len(values) {
			alike = append(alike, values[position])
		}
	}
	if result := meet(alike...); f.ReturnsAlike {
		return result
	}
	return nil
}

func (st *statement) caseExpression(n *node, s *scope) *value {
	inner := *s
	inner.tested = st.expression(n.field("arg"), s)
	results := []*node{n.field("defresult")}
	for _, when := range n.list("args") {
		st.expression(when.field("expr"), &inner)
		results = append(results, when.field("result"))
	}
	return meet(st.each(results, s)...)
}

func (st *statement) subquery(n *node, s *scope) *value {
	inner := *s
	inner.subquery = n.field("subselect")
	st.query(inner.subquery, s)
	st.expression(n.field("testexpr"), &inner)
	if kind := n.number("subLinkType"); kind == scalarSubquery || kind == arraySubquery {
		return st.output(inner.subquery, 1)
	}
	return nil
}
