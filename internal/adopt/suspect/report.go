package suspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reminder says what no look at the database can find.
const Reminder = "Only the database was searched, by names, samples and the text of functions, so this is no all-clear. " +
	"Search the application for these keys in 32 bits: int32 fields, and ::int, ::integer or CAST(... AS integer) in its own SQL."

// A Report is what Find has found. Each list starts with the likeliest.
type Report struct {
	Keys      int // how many were followed
	Columns   []Suspect
	Functions []Function
	Unread    []string // sentences on what could not be looked at
}

// A Suspect is a narrow integer column, or an array of such, that may hold a key.
type Suspect struct {
	Column   Column   `json:"-"`
	Name     string   `json:"column"` // schema.table.column, quoted as SQL needs it
	Type     string   `json:"type"`
	Likely   bool     `json:"likely"`
	Key      string   `json:"key,omitempty"` // empty if the evidence points at none in particular
	Evidence []string `json:"evidence"`      // each goes on from the column's name

	Table, Quoted string `json:"-"` // the two parts of Name
	IsArray       bool   `json:"-"`
}

// A Function is a function, procedure, view, rule or policy that a key can reach as a narrow integer.
type Function struct {
	Name         string   `json:"name"`
	Kind         string   `json:"kind"`
	Likely       bool     `json:"likely"`
	Evidence     []string `json:"evidence"`      // each goes on from its name, as do the next two
	Breaks       []string `json:"breaks"`        // why it is certain to fail after the migration
	BreaksOnline []string `json:"breaks_online"` // and why after the online form alone

	aliases []string // what it can be accepted as
}

func (f *finder) report() *Report {
	r := &Report{Keys: len(f.keys), Columns: []Suspect{}, Functions: []Function{}, Unread: []string{}}
	accused := slices.DeleteFunc(slices.Clone(f.columns), func(c *column) bool {
		return c.verdict.grade == 0 || c.Ignored
	})
	slices.SortFunc(accused, func(a, b *column) int { return cmp.Or(a.verdict.compare(b.verdict), cmp.Compare(a.label(), b.label())) })
	for _, c := range accused {
		s := Suspect{
			Column: Column{c.Relation, c.Number}, Name: c.label(), Type: c.Type, Likely: c.verdict.grade >= likely,
			Evidence: c.verdict.evidence, Table: c.table.Label, Quoted: c.Quoted, IsArray: c.numeric.IsArray,
		}
		if c.verdict.key != nil {
			s.Key = c.verdict.key.label()
		}
		r.Columns = append(r.Columns, s)
	}

	for _, routine := range f.routines {
		if routine.verdict.grade == 0 && routine.breaks == nil && routine.breaksOnline == nil {
			continue
		}
		r.Functions = append(r.Functions, Function{
			Name: routine.Label, Kind: routine.Kind, Likely: routine.verdict.grade >= likely || routine.breaks != nil,
			Evidence: append([]string{}, routine.verdict.evidence...),
			Breaks:   append([]string{}, routine.breaks...), BreaksOnline: append([]string{}, routine.breaksOnline...),
			aliases: routine.aliases(),
		})
	}
	slices.SortFunc(r.Functions, func(a, b Function) int { return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(a.Name, b.Name)) })

	for _, cause := range slices.Sorted(maps.Keys(f.unread)) {
		labels := slices.Compact(slices.Sorted(slices.Values(f.unread[cause])))
		r.Unread = append(r.Unread, fmt.Sprintf("Not looked into, because %s: %s.", cause, Some(labels, 10)))
	}
	return r
}

// compare puts the stronger verdict first.
func (v verdict) compare(other verdict) int {
	weight := func(v verdict) int {
		if v.key == nil {
			return len(v.evidence)
		}
		return len(v.evidence) + 1
	}
	return cmp.Or(cmp.Compare(other.grade, v.grade), cmp.Compare(weight(other), weight(v)))
}

func (f Function) rank() int {
	switch {
	case len(f.Breaks) > 0:
		return 3
	case len(f.BreaksOnline) > 0:
		return 2
	case f.Likely:
		return 1
	}
	return 0
}

// Some lists the first names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Likely returns the columns that are likely to hold a key.
func (r *Report) Likely() []Column {
	var columns []Column
	for _, s := range r.Columns {
		if s.Likely {
			columns = append(columns, s.Column)
		}
	}
	return columns
}

func (f Function) breaks(online bool) []string {
	if online {
		return slices.Concat(f.Breaks, f.BreaksOnline)
	}
	return f.Breaks
}

// Refusals describes what the migration is certain to break, unless it is accepted
// by name: with or without its schema, and with or without its parameters.
func (r *Report) Refusals(online bool, accepted []string) []string {
	names := map[string]bool{}
	for _, name := range accepted {
		names[alias(name)] = true
	}
	var refusals []string
	for _, f := range r.Functions {
		if why := f.breaks(online); len(why) > 0 && !slices.ContainsFunc(f.aliases, func(name string) bool { return names[name] }) {
			refusals = append(refusals, fmt.Sprintf("%s %s %s; mend it first, or pass --accept %s", f.Kind, f.Name, strings.Join(why, ", and "), shellWord(f.Name)))
		}
	}
	return refusals
}

// alias spells a function's name in one way, however it was quoted and spaced.
func alias(name string) string {
	return strings.NewReplacer(`"`, "", " ", "").Replace(strings.ToLower(name))
}

func (r *routine) aliases() []string {
	full := alias(r.Label)
	return []string{full, strings.TrimPrefix(full, alias(r.Schema)+"."), alias(r.Schema + "." + r.Name), alias(r.Name)}
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Notes returns the report as sentences, for the top of a migration's file.
func (r *Report) Notes(online bool) []string {
	var notes []string
	for _, s := range r.Columns {
		advice := "It may hold these keys: if so,"
		if s.Likely {
			advice = "It is likely to hold these keys: if so,"
		}
		notes = append(notes, fmt.Sprintf("%s is %s and is not widened, but %s. %s write this file again with --widen %[1]s.",
			s.Name, s.Type, strings.Join(s.Evidence, ", and "), advice))
	}
	for _, f := range r.Functions {
		if why := f.breaks(online); len(why) > 0 {
			notes = append(notes, fmt.Sprintf("The %s %s WILL BREAK: it %s.", f.Kind, f.Name, strings.Join(why, ", and ")))
		}
		if len(f.Evidence) > 0 {
			notes = append(notes, fmt.Sprintf("The %s %s %s. Where that holds a key, change it to bigint.", f.Kind, f.Name, strings.Join(f.Evidence, ", and ")))
		}
	}
	return append(append(notes, r.Unread...), Reminder)
}
