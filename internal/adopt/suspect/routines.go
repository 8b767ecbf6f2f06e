package suspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// A routine is a function or a procedure, whose exported fields come from
// routines.sql, or else a view, a rule or a policy.
type routine struct {
	OID          uint32
	Schema, Name string
	Kind, Label  string
	Own          bool // the user's, not the server's, an extension's or ours
	Language     string
	Source       string
	Parsed       bool // the server keeps its body parsed, and Source is empty
	Types        []uint32
	Modes, Names []string
	Defaults     int
	Returns      uint32
	Path         string // its own search_path
	Ignored      bool   // its comment says that it holds no key

	relation   *table // of a view, rule or policy
	triggers   []*trigger
	parameters []*value // all, in order
	inputs     []*value
	inputTypes []width
	variadic   bool
	result     value // a row, if it has several columns

	// What reading its body has shown.
	body                 tokens
	callees              []*routine
	verdict              verdict
	breaks, breaksOnline []string
}

type trigger struct {
	Relation, Function uint32
	Transitions        []string // the names of its transition tables
	BeforeInsert       bool     // it can change a row that is being inserted
}

func (r *routine) described() string { return r.Kind + " " + r.Label }

func (f *finder) loadRoutines(ctx context.Context) error {
	if err := f.loadStored(ctx); err != nil {
		return err
	}
	all, err := list[routine](ctx, &f.reader, "routines")
	if err != nil {
		return err
	}
	f.callable = map[string][]*routine{}
	own := map[uint32]*routine{}
	for _, r := range all {
		f.declareSignature(r)
		if f.callable[r.Name] = append(f.callable[r.Name], r); r.Own {
			f.routines, own[r.OID] = append(f.routines, r), r
		}
	}
	triggers, err := list[trigger](ctx, &f.reader, "triggers")
	if err != nil {
		return err
	}
	for _, t := range triggers {
		if r := own[t.Function]; r != nil && f.byOID[t.Relation] != nil {
			r.triggers = append(r.triggers, t)
		}
	}
	for _, r := range f.routines {
		if r.Parsed {
			if _, err := f.try(ctx, r.Label, query("definition"), []any{r.Kind, int64(r.OID)}, &r.Source); err != nil {
				return err
			}
		}
		if r.body, err = sqltext.Parse(r.Source); err != nil {
			f.skip(r.Label, "their "+err.Error())
		}
	}
	return nil
}

// loadStored loads the views, rules and policies. They come before the functions, which may read the views.
func (f *finder) loadStored(ctx context.Context) error {
	stored, err := list[struct {
		Kind, Label   string
		OID, Relation uint32
		Ignored       bool
	}](ctx, &f.reader, "stored", f.tableOIDs())
	for _, s := range stored {
		t := f.byOID[s.Relation]
		f.routines = append(f.routines, &routine{
			OID: s.OID, Kind: s.Kind, Label: s.Label, Ignored: s.Ignored, Schema: t.Schema, relation: t, Language: "sql", Own: true, Parsed: true,
		})
	}
	return err
}

// declareSignature makes places for the parameters and the result.
func (s *schema) declareSignature(r *routine) {
	var outputs []value
	for i, oid := range r.Types {
		name, mode := fmt.Sprint("$", i+1), "i"
		if i < len(r.Names) && r.Names[i] != "" {
			name = r.Names[i]
		}
		if i < len(r.Modes) {
			mode = r.Modes[i]
		}
		isOutput := mode == "o" || mode == "t"
		what := "parameter " + name
		if isOutput {
			what = "result column " + name
		}
		v := s.variableOfType(r, name, what, oid)
		r.parameters = append(r.parameters, &v)
		if !isOutput || r.Kind == "procedure" { // CALL passes the outputs too
			r.inputs, r.inputTypes = append(r.inputs, &v), append(r.inputTypes, s.types[oid].Width)
		}
		if isOutput || mode == "b" {
			outputs = append(outputs, v)
		}
		r.variadic = r.variadic || mode == "v"
	}
	switch len(outputs) {
	case 0:
		r.result = s.variableOfType(r, r.Name, "result", r.Returns)
	case 1:
		r.result = outputs[0]
	default:
		r.result = value{fields: outputs}
	}
}

func (s *schema) variableOfType(r *routine, name, what string, oid uint32) value {
	if t := s.byRowType[oid]; t != nil {
		return rowVariable(r, name, what, t)
	}
	return variable(r, name, what, s.types[oid].Width == narrow)
}

// overloads returns the functions that a call may mean.
func (s *schema) overloads(name, path []string, arguments int) []*routine {
	fitting := slices.DeleteFunc(slices.Clone(s.callable[name[len(name)-1]]), func(r *routine) bool {
		return len(name) > 1 && r.Schema != name[len(name)-2] ||
			arguments < len(r.inputs)-r.Defaults || arguments > len(r.inputs) && !r.variadic
	})
	near := slices.DeleteFunc(slices.Clone(fitting), func(r *routine) bool { return r.Schema != "pg_catalog" && !slices.Contains(path, r.Schema) })
	if len(near) > 0 {
		return near
	}
	return fitting
}

// input returns which of the inputs an argument goes to, or -1. The name is that of "name => value".
func (r *routine) input(position int, name string) int {
	if name != "" {
		return slices.IndexFunc(r.inputs, func(v *value) bool { return v.name == name })
	}
	return min(position, len(r.inputs)-1)
}
