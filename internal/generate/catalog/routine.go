package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// planRoutine sets Drop and Create of a routine with a RETURN or BEGIN ATOMIC body.
//
// The routine is never dropped. For the time of the change its body becomes a
// string, which does the same but depends on nothing. So its owner, grants and
// comment stay, and so do the views, checks and defaults that call it.
func (o *Object) planRoutine() {
	if slices.Contains(o.Body.tokens(), `""`) {
		o.Problem = "has parameters with and without names, and the server cannot print such a body; name them all"
	}
	statements := o.Body.statements()
	var oneLine []string
	for _, statement := range statements {
		oneLine = append(oneLine, statement.oneLine())
	}
	o.Drop = o.Head + "AS " + SQL(pg.Literal(strings.Join(oneLine, "; ")))

	o.Create = o.Head + o.Body
	if !strings.HasPrefix(string(o.Body), "RETURN") {
		// No line may end in a semicolon, because goose ends a statement there.
		o.Create = o.Head + "BEGIN ATOMIC\n"
		for _, statement := range statements {
			o.Create += statement + "; "
		}
		o.Create += "END"
	}
}

// statements splits a routine's body. RETURN becomes SELECT.
func (s SQL) statements() []SQL {
	body := strings.TrimSuffix(strings.TrimPrefix(string(s), "BEGIN ATOMIC"), "END")
	if strings.HasPrefix(string(s), "RETURN") {
		body = string(s) + ";"
	}
	var all []SQL
	var statement strings.Builder
	for _, t := range SQL(body).tokens() {
		if t != ";" {
			statement.WriteString(t)
			continue
		}
		text := strings.TrimSpace(statement.String())
		if value, ok := strings.CutPrefix(text, "RETURN "); ok {
			text = "SELECT " + value
		}
		all = append(all, SQL(text))
		statement.Reset()
	}
	return all
}

// oneLine returns s with one space for each run of white space outside quotes.
func (s SQL) oneLine() string {
	var out strings.Builder
	space := false
	for _, t := range s.tokens() {
		if strings.TrimSpace(t) == "" {
			space = true
			continue
		}
		if space {
			out.WriteString(" ")
		}
		out.WriteString(t)
		space = false
	}
	return out.String()
}

// routineQueries returns each statement of a routine with nulls for its
// parameters. One that writes does not parse in this form, with any types.
func (o *Object) routineQueries() []SQL {
	var queries []SQL
	for _, statement := range o.Body.statements() {
		in := statement.tokens()
		for i := 1; i < len(in); i++ {
			if n, err := strconv.Atoi(in[i]); err == nil && in[i-1] == "$" && n >= 1 && n <= len(o.ParameterTypes) {
				in[i-1], in[i] = "", "(NULL::"+string(o.ParameterTypes[n-1])+")"
			}
		}
		queries = append(queries, "SELECT FROM (SELECT "+o.NamedParameters+") AS "+o.Name+", LATERAL ("+SQL(strings.Join(in, ""))+") AS pgsnow_body")
	}
	return queries
}
