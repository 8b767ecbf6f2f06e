package suspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/flow"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
)

// A Report is what Find has found. Columns and Functions start with the likeliest.
type Report struct {
	Keys      int // how many were followed
	Columns   []Suspect
	Others    []Suspect // every other narrow column that has no foreign key
	Functions []Function
	Unread    []string // sentences on what could not be looked at
	Unknown   []string // the accepted names that no function has
}

// A Suspect is a narrow integer column, or an array of such.
type Suspect struct {
	Column        Column
	Name          string // schema.table.column, quoted as SQL needs it
	Table, Quoted string // the two parts of Name
	Type          string
	IsArray       bool
	HasForeignKey bool

	Likely   bool     // to hold a key
	Certain  bool     // a foreign key says that it does
	Settled  bool     // it is known to hold none
	Key      string   // empty if the evidence points at none in particular
	Evidence []string // sentences without their subject, which is the column
}

// A Function is a function, procedure, view, rule or policy that a key can reach as a narrow integer.
type Function struct {
	Name, Kind string
	Likely     bool
	Accepted   bool
	Trigger    string // a table whose trigger runs it, if it is likely to fail once a new key takes IDs

	Evidence  []string // sentences without their subject, which is the function; so are the next two
	Breaks    []string // why it is certain to fail after the migration
	Positions []flow.Position
}

func newReport(s *schema.Schema, routines []flow.Routine, accept []string) *Report {
	r := &Report{Keys: len(s.Keys)}
	r.addColumns(s.Columns)
	r.addFunctions(routines, accept)
	for _, cause := range slices.Sorted(maps.Keys(s.Unread)) {
		labels := slices.Compact(slices.Sorted(slices.Values(s.Unread[cause])))
		r.Unread = append(r.Unread, fmt.Sprintf("Not looked into, because %s: %s.", cause, Some(labels, 10)))
	}
	return r
}

func (r *Report) addColumns(all []*schema.Column) {
	narrow := slices.DeleteFunc(slices.Clone(all), func(c *schema.Column) bool { return !c.Narrow() })
	slices.SortFunc(narrow, func(a, b *schema.Column) int {
		return cmp.Or(cmp.Compare(b.Verdict.Grade, a.Verdict.Grade), cmp.Compare(weight(b.Verdict), weight(a.Verdict)), cmp.Compare(a.Label(), b.Label()))
	})
	for _, c := range narrow {
		s := Suspect{
			Column: Column{Table: c.Relation, Number: c.Number}, Name: c.Label(), Table: c.Table.Label, Quoted: c.Quoted,
			Type: c.Type, IsArray: c.Numeric.IsArray, HasForeignKey: len(c.Targets) > 0,
		}
		switch {
		case c.Verdict.Grade > 0 && !c.Ignored && !c.RuledOut:
			s.Likely, s.Evidence = c.Verdict.Grade >= schema.Likely, c.Verdict.Evidence
			s.Certain = c.Verdict.Grade == schema.Proof
			if c.Verdict.Key != nil {
				s.Key = c.Verdict.Key.Label()
			}
			r.Columns = append(r.Columns, s)
		case !s.HasForeignKey:
			s.Settled, s.Evidence = c.Ignored || c.RuledOut || c.Sequence != nil, []string{whyUnsuspected(c)}
			r.Others = append(r.Others, s)
		}
	}
}

// weight orders verdicts of one grade.
func weight(v schema.Verdict) int {
	if v.Key == nil {
		return len(v.Evidence)
	}
	return len(v.Evidence) + 1
}

func whyUnsuspected(c *schema.Column) string {
	switch {
	case c.Ignored:
		return "has pgsnow:ignore in its comment"
	case c.RuledOut && c.Verdict.Grade > 0:
		return "has a CHECK that rules out every ID, but " + c.Verdict.Evidence[0]
	case c.RuledOut:
		return "has a CHECK that rules out every ID"
	case c.Sequence != nil:
		return "has a sequence of its own"
	}
	return cmp.Or(c.Remark, "shows no sign of a key")
}

func (r *Report) addFunctions(routines []flow.Routine, accept []string) {
	accepted, known := map[string]bool{}, map[string]bool{}
	for _, name := range accept {
		accepted[alias(name)] = true
	}
	for _, routine := range routines {
		v := routine.Verdict
		f := Function{
			Name: routine.Label, Kind: routine.Kind, Likely: v.Grade >= schema.Likely || routine.Breaks != nil,
			Evidence: v.Evidence, Breaks: routine.Breaks, Positions: routine.Positions,
		}
		for _, name := range aliases(routine) {
			f.Accepted, known[name] = f.Accepted || accepted[name], true
		}
		if routine.Trigger != nil && v.Grade >= schema.Likely && (v.Key == nil || !v.Key.Minted) {
			f.Trigger = routine.Trigger.Label
		}
		if v.Grade > 0 || f.Breaks != nil || f.Positions != nil {
			r.Functions = append(r.Functions, f)
		}
	}
	slices.SortFunc(r.Functions, func(a, b Function) int { return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(a.Name, b.Name)) })
	r.Unknown = slices.DeleteFunc(slices.Clone(accept), func(name string) bool { return known[alias(name)] })
}

func (f Function) rank() int {
	switch {
	case len(f.Breaks) > 0:
		return 4
	case f.Trigger != "":
		return 3
	case len(f.Positions) > 0:
		return 2
	case f.Likely:
		return 1
	}
	return 0
}

var unquoter = strings.NewReplacer(`"`, "", " ", "")

// alias spells a function's name in one way, however it was quoted and spaced.
func alias(name string) string { return unquoter.Replace(strings.ToLower(name)) }

func aliases(r flow.Routine) []string {
	full := alias(r.Label)
	return []string{full, strings.TrimPrefix(full, alias(r.Schema)+"."), alias(r.Schema + "." + r.Name), alias(r.Name)}
}

// Some lists the first names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
