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
	if slices.Contains(o.Body.Pieces(), `""`) {
		o.Problem = "has parameters with and without names, and the server cannot print such a body; name them all"
	}
	statements := statementsOf(o.Body)
	var flat []string
	for _, statement := range statements {
		flat = append(flat, oneLine(statement))
	}
	o.Drop = o.Head + "AS " + SQL(pg.Literal(strings.Join(flat, "; ")))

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

// statementsOf splits a routine's body. RETURN becomes SELECT.
func statementsOf(s SQL) []SQL {
	body := strings.TrimSuffix(strings.TrimPrefix(string(s), "BEGIN ATOMIC"), "END")
	if strings.HasPrefix(string(s), "RETURN") {
		body = string(s) + ";"
	}
	var all []SQL
	var statement strings.Builder
	for _, t := range SQL(body).Pieces() {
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
func oneLine(s SQL) string {
	var out strings.Builder
	space := false
	for _, t := range s.Pieces() {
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
	for _, statement := range statementsOf(o.Body) {
		in := statement.Pieces()
		for i, piece := range in {
			number, isParameter := strings.CutPrefix(piece, "$")
			if n, err := strconv.Atoi(number); isParameter && err == nil && n >= 1 && n <= len(o.ParameterTypes) {
				in[i] = "(NULL::" + string(o.ParameterTypes[n-1]) + ")"
			}
		}
		queries = append(queries, "SELECT FROM (SELECT "+o.NamedParameters+") AS "+o.Name+", LATERAL ("+SQL(strings.Join(in, ""))+") AS pgsnow_body")
	}
	return queries
}
