package suspect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var formatSpecifier = regexp.MustCompile(`%(?:(\d+)\$)?[sIL]`)

// computedTable stands for the name of a table that is written to, if any part of that name is spliced in.
const computedTable = "$computed"

var splicedTarget = regexp.MustCompile(`(?i)\b(into|update)(?:\s+only)?\s+[\pL\w."]*(?: \$spliced\d+ [\pL\w."]*)+`)

// execute reads the SQL that EXECUTE builds from constants, by || or format(). Every other part becomes a parameter.
func (w *walker) execute(statement tokens) []value {
	source, _, using := statement.cut("using")
	if text := w.texts[source.at(0).last()]; len(source) == 1 && text != nil {
		source = text
	}
	parameters := map[string]*value{}
	for i, argument := range using.list() {
		parameters[fmt.Sprint("$", i+1)] = new(w.scope().expression(argument))
	}
	splice := func(part tokens) string {
		if len(part) == 1 && part[0].kind == stringToken {
			return part[0].text
		}
		name := fmt.Sprint("$spliced", len(parameters))
		parameters[name] = &value{from: w.scope().expression(part).from}
		return " " + name + " "
	}
	var sql strings.Builder
	for _, part := range source.clauses("||") {
		arguments := part.at(1).inside.list()
		if part.at(0).word() != "format" || len(arguments) == 0 {
			sql.WriteString(splice(part.tokens))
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
	var row []value
	for _, statement := range lex(text).statements() {
		if statement[0].word() != "execute" {
			row = inner.command(statement)
		}
	}
	return row
}
