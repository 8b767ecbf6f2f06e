package sqlgen

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
)

// A Format is the form in which a migration tool takes its files. The zero
// value means [Goose].
type Format string

const (
	// Goose is one annotated file. Given to another tool, it fails where its
	// Down begins.
	Goose Format = "goose"

	// GolangMigrate is an up file and a down file. That tool sends a file as one
	// transaction, so it cannot carry an online migration.
	GolangMigrate Format = "golang-migrate"

	// Tern is one file, with tern's line between the Up and the Down.
	Tern Format = "tern"

	// Plain is the Up alone, for psql, Atlas or Flyway. A comment at its top says
	// whether it needs a transaction or must not have one.
	Plain Format = "plain"
)

// A File is one of the files that a migration has in some format.
type File struct {
	Suffix string // how its name must end, such as ".sql" or ".up.sql"
	Text   string
}

// parts is a migration without any tool's annotations.
type parts sqlfile.Parts

// Convert rewrites a migration that one of this package's functions returned
// for another tool. It returns one file, or for [GolangMigrate] the up file and
// then the down file. If the format cannot carry the migration, the error is an
// [ErrUnsupported] that says why.
func Convert(migration string, format Format) ([]File, error) {
	taken, err := sqlfile.ParseGoose(migration)
	if err != nil {
		return nil, err
	}
	p := parts(taken)
	switch format {
	case Goose, "":
		return []File{{".sql", migration}}, nil
	case GolangMigrate:
		return p.forGolangMigrate()
	case Tern:
		return p.forTern()
	case Plain:
		return p.plain(), nil
	}
	return nil, fmt.Errorf("%w: the format is %q; give goose, golang-migrate, tern or plain", db.ErrInvalidConfig, format)
}

// forGolangMigrate adds no BEGIN. Statements that are sent together are one
// transaction anyway, and an explicit one would stay open after a failure.
func (p parts) forGolangMigrate() ([]File, error) {
	if p.NoTransaction {
		return nil, fmt.Errorf("%w for golang-migrate, which runs a file as one transaction, while an online migration commits as it goes. "+
			"Write the form that is not online, or write this one in the plain format and apply it with psql", ErrUnsupported)
	}
	return []File{{".up.sql", paragraphs(p.Header, p.Up)}, {".down.sql", paragraphs(p.Down)}}, nil
}

const (
	ternDivider       = "---- create above / drop below ----"
	ternNoTransaction = "---- tern: disable-tx ----"
)

// ternEscapes keeps names and expressions as they are. tern cuts a file at its
// divider, even within a line, and then runs each half as a Go template.
var ternEscapes = strings.NewReplacer("{{", "{{`{{`}}", ternDivider, strings.Replace(ternDivider, "/", "{{`/`}}", 1))

func (p parts) forTern() ([]File, error) {
	var mode string
	if p.NoTransaction {
		if strings.ContainsRune(p.Header+p.Up+p.Down, utf8.RuneError) {
			return nil, fmt.Errorf("%w for tern: a name or comment in it holds the character U+FFFD, "+
				"at which tern stops reading a migration that has no transaction. Remove that, or use the plain format", ErrUnsupported)
		}
		mode = ternNoTransaction
	}
	escape := ternEscapes.Replace
	return []File{{".sql", paragraphs(escape(p.Header), mode, escape(p.Up), ternDivider, mode, escape(p.Down))}}, nil
}

const (
	plainInTransaction = "-- Apply this file in one transaction: psql -1 -v ON_ERROR_STOP=1 -f FILE"
	plainNoTransaction = `-- atlas:txmode none

-- Apply this file outside a transaction: psql -v ON_ERROR_STOP=1 -f FILE
-- Flyway needs executeInTransaction=false for it, and
-- flyway.postgresql.transactional.lock=false, or it hangs at CREATE INDEX CONCURRENTLY.`
)

func (p parts) plain() []File {
	how := plainInTransaction
	if p.NoTransaction {
		how = plainNoTransaction
	}
	return []File{{".sql", paragraphs(how, p.Header, p.Up)}}
}

// paragraphs joins the texts that are not empty, with a blank line between them.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n") + "\n"
}
