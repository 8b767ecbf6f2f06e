package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// A Kind says what a Finding means for the migration.
type Kind int

// The kinds.
const (
	Obstacle       Kind = iota // no file is written
	OnlineObstacle             // no online file is written
	Blocker                    // an obstacle that a proposal has got around, by leaving out keys
	Note                       // for whoever applies the file
	InPlaceNote                // a Note that only the file which works in place gets
	OnlineNote                 // a Note that only the online file gets
)

// A Finding is something that a look at the catalog has turned up.
type Finding struct {
	Kind   Kind
	Text   string   // names an object, and says what to do
	Blocks []string // the keys that an obstacle stands in the way of

	columns []*catalog.Column // whose change runs into the obstacle
}

// Described returns the text, and names the keys that are blocked.
func (f Finding) Described() string {
	if len(f.Blocks) == 0 {
		return f.Text
	}
	return fmt.Sprintf("%s (this blocks %s)", f.Text, suspect.Some(f.Blocks, 5))
}

func texts(all []Finding, kinds ...Kind) []string {
	found := []string{}
	for _, f := range all {
		if slices.Contains(kinds, f.Kind) {
			found = append(found, f.Described())
		}
	}
	return found
}

// findings collects them, each text once.
type findings struct {
	all   []Finding
	index map[string]int // by text
}

func (f *findings) add(kind Kind, columns []*catalog.Column, text string) {
	if i, ok := f.index[text]; ok {
		f.all[i].columns = append(f.all[i].columns, columns...)
		return
	}
	if f.index == nil {
		f.index = map[string]int{}
	}
	f.index[text], f.all = len(f.all), append(f.all, Finding{Kind: kind, Text: text, columns: slices.Clone(columns)})
}

// refuse records an obstacle that no choice of keys gets around.
func (f *findings) refuse(format string, args ...any) { f.refuseAll(nil, format, args...) }

// refuseAt records an obstacle to changing a column.
func (f *findings) refuseAt(c *catalog.Column, format string, args ...any) {
	f.refuseAll([]*catalog.Column{c}, format, args...)
}

// refuseAll records an obstacle to changing any one of the columns.
func (f *findings) refuseAll(columns []*catalog.Column, format string, args ...any) {
	f.add(Obstacle, columns, fmt.Sprintf(format, args...))
}

func (f *findings) note(format string, args ...any) { f.add(Note, nil, fmt.Sprintf(format, args...)) }

// restore returns the settings' statements. If one has a problem, that is an obstacle to changing the columns.
func (f *findings) restore(what catalog.SQL, settings []catalog.Setting, columns ...*catalog.Column) []string {
	var statements []string
	for _, s := range settings {
		if s.Problem != "" {
			f.refuseAll(columns, "%s %s", what, s.Problem)
		}
		statements = append(statements, s.Statement.String())
	}
	return statements
}

// refusal returns an error that lists the obstacles, if there are any.
func refusal(subject string, obstacles []string) error {
	if len(obstacles) == 0 {
		return nil
	}
	return fmt.Errorf("%w for %s:\n  - %s", ErrUnsupported, subject, strings.Join(obstacles, "\n  - "))
}

// distinct returns the items without repeats, in their order.
func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
