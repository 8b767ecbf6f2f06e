package flow

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

var formatSpecifier = regexp.MustCompile(`%(?:(\d+)\$)?[sIL]`)

// computedTable stands for the name of a table that is written to, if any part of that name is spliced in.
const computedTable = "$computed"

var splicedTarget = regexp.MustCompile(`(?i)\b(into|update)(?:\s+only)?\s+[\pL\w."]*(?: \$spliced\d+ [\pL\w."]*)+`)

// splicedField matches a field of a parameter whose name is spliced in, as in format('($1).%I', name).
var splicedField = regexp.MustCompile(`(\$\d+)(?:::[\w."]+)?(\)?)\."? \$spliced\d+ "?`)

// execute reads the SQL that EXECUTE builds from constants, by || or format(). Every other part becomes a parameter.
func (w *walker) execute(statement tokens) []value {
	source, _, using := statement.Cut("using")
	if text := w.texts[source.At(0).Last()]; len(source) == 1 && text != nil {
		source = text
	}
	parameters := map[string]*value{}
	for i, argument := range using.List() {
		parameters[fmt.Sprint("$", i+1)] = new(w.scope().expression(argument))
	}
	splice := func(part tokens) string {
		if len(part) == 1 && part[0].Kind == sqltext.String {
			return part[0].Text
		}
		name := fmt.Sprint("$spliced", len(parameters))
		parameters[name] = &value{from: w.scope().expression(part).from}
		return " " + name + " "
	}
	var sql strings.Builder
	for _, part := range source.Clauses("||") {
		arguments := part.At(1).Inside.List()
		if part.At(0).Word() != "format" || len(arguments) == 0 {
			sql.WriteString(splice(part.Tokens))
			continue
		}
		position := 0
		sql.WriteString(formatSpecifier.ReplaceAllStringFunc(splice(arguments[0]), func(specifier string) string {
			position++
			if n, err := strconv.Atoi(formatSpecifier.FindStringSubmatch(specifier)[1]); err == nil {
				position = n
			}
			if position >= len(arguments) {
				return ""
			}
			return splice(arguments[position])
		}))
	}
	inner := *w
	inner.variables, inner.texts = parameters, map[string]tokens{}
	text := splicedTarget.ReplaceAllString(sql.String(), "$1 $"+computedTable+" ") // "$$" gives a "$"
	text = splicedField.ReplaceAllStringFunc(text, func(field string) string {
		parts, name := splicedField.FindStringSubmatch(field), fmt.Sprint("$spliced", len(parameters))
		if row := parameters[parts[1]]; row != nil {
			parameters[name] = new(row.anyMember())
		}
		return name + parts[2]
	})
	var row []value
	for _, statement := range lex(text).Statements() {
		if statement[0].Word() != "execute" {
			row = inner.command(statement)
		}
	}
	return row
}
