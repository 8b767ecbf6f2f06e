package flow

import "github.com/pgsnow/pgsnow/internal/sqltext"

type (
	token      = sqltext.Token
	tokens     = sqltext.Tokens
	clause     = sqltext.Clause
	vocabulary = sqltext.Words
)

// lex reads a string that a routine holds. One that nests too deeply is passed over, like all that is not understood.
func lex(source string) tokens {
	all, _ := sqltext.Parse(source)
	return all
}
