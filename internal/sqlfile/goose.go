package sqlfile

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"github.com/pgsnow/pgsnow/db"
)

// Every migration is written for goose first. These lines give it its parts.
const (
	gooseUp            = "-- +goose Up\n"
	gooseDown          = "-- +goose Down\n"
	gooseNoTransaction = "-- +goose NO TRANSACTION\n"
)

var gooseAnnotation = regexp.MustCompile(`(?m)^-- \+goose .*\n`)

//go:embed goose_only.sql
var gooseOnlySQL string

// gooseOnly is the statement that fails under any tool but goose.
func gooseOnly() string { return unixLines(gooseOnlySQL) + "\n" }

// GuardDown puts gooseOnly at the start of a file's Down. To other tools the
// annotations are comments, so they would apply the Up, undo it, and report
// success. The Up alone stays valid SQL for whatever cuts it out, as sqlc does.
func GuardDown(file string) string {
	up, down, _ := strings.Cut(file, "\n"+gooseDown)
	if !hasSQL(down) {
		return file
	}
	return up + "\n" + gooseDown + gooseOnly() + down
}

// Parts is a migration without any tool's annotations.
type Parts struct {
	Header, Up, Down string
	NoTransaction    bool // each statement must be sent on its own
}

// ParseGoose takes apart a file that this package wrote.
func ParseGoose(file string) (Parts, error) {
	header, body, ok := strings.Cut("\n"+unixLines(file)+"\n", "\n"+gooseUp)
	if !ok {
		return Parts{}, fmt.Errorf("%w: the migration has no line %q; give the text that one of sqlgen's functions returned",
			db.ErrInvalidConfig, strings.TrimSpace(gooseUp))
	}
	up, down, _ := strings.Cut(body, "\n"+gooseDown)
	return Parts{
		Header:        withoutAnnotations(header),
		Up:            withoutAnnotations(up),
		Down:          withoutAnnotations(strings.Replace(down, gooseOnly(), "", 1)),
		NoTransaction: strings.Contains(header+"\n"+body, "\n"+gooseNoTransaction),
	}, nil
}

func withoutAnnotations(text string) string {
	return strings.TrimSpace(gooseAnnotation.ReplaceAllString(text+"\n", ""))
}

// hasSQL reports whether text holds more than comments.
func hasSQL(text string) bool {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			return true
		}
	}
	return false
}

// unixLines undoes what a checkout on Windows may have done to the line ends.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
