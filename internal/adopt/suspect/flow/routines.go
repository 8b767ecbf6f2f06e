package flow

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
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
	inputTypes []schema.Width
	variadic   bool
	result     value // a row, if it has several columns

	// What reading its body has shown.
	body      tokens
	tooDeep   bool
	callees   []*routine
	verdict   schema.Verdict
	breaks    []string
	positions []Position
}

type trigger struct {
	Relation, Function uint32
	Transitions        []string // the names of its transition tables
	BeforeInsert       bool     // it can change a row that is being inserted
}

func (r *routine) described() string { return r.Kind + " " + r.Label }

func (g *graph) loadRoutines(ctx context.Context) error {
	if err := g.loadStored(ctx); err != nil {
		return err
	}
	all, err := schema.List[routine](ctx, g.Reader, queries, "routines")
	if err != nil {
		return err
	}
	g.callable = map[string][]*routine{}
	own := map[uint32]*routine{}
	for _, r := range all {
		g.declareSignature(r)
		if g.callable[r.Name] = append(g.callable[r.Name], r); r.Own {
			g.routines, own[r.OID] = append(g.routines, r), r
		}
	}
	triggers, err := schema.List[trigger](ctx, g.Reader, queries, "triggers")
	if err != nil {
		return err
	}
	for _, t := range triggers {
		if r := own[t.Function]; r != nil && g.ByOID[t.Relation] != nil {
			r.triggers = append(r.triggers, t)
		}
	}
	for _, r := range g.routines {
		if r.Parsed {
			if _, err := g.Try(ctx, r.Label, schema.Query(queries, "definition"), []any{r.Kind, int64(r.OID)}, &r.Source); err != nil {
				return err
			}
		}
		r.body, err = sqltext.Parse(r.Source)
		r.tooDeep = err != nil
	}
	return nil
}

// loadStored loads the views, rules and policies. They come before the functions, which may read the views.
func (g *graph) loadStored(ctx context.Context) error {
	stored, err := schema.List[struct {
		Kind, Label   string
		OID, Relation uint32
		Ignored       bool
	}](ctx, g.Reader, queries, "stored", g.TableOIDs())
	for _, s := range stored {
		t := g.ByOID[s.Relation]
		g.routines = append(g.routines, &routine{
			OID: s.OID, Kind: s.Kind, Label: s.Label, Ignored: s.Ignored, Schema: t.Schema, relation: t, Language: "sql", Own: true, Parsed: true,
		})
	}
	return err
}

// declareSignature makes places for the parameters and the result.
func (g *graph) declareSignature(r *routine) {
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
		v := g.variableOfType(r, name, what, oid)
		r.parameters = append(r.parameters, &v)
		if !isOutput || r.Kind == "procedure" { // CALL passes the outputs too
			r.inputs, r.inputTypes = append(r.inputs, &v), append(r.inputTypes, g.Types[oid].Width)
		}
		if isOutput || mode == "b" {
			outputs = append(outputs, v)
		}
		r.variadic = r.variadic || mode == "v"
	}
	switch len(outputs) {
	case 0:
		r.result = g.variableOfType(r, r.Name, "result", r.Returns)
	case 1:
		r.result = outputs[0]
	default:
		r.result = value{fields: outputs}
	}
}

func (g *graph) variableOfType(r *routine, name, what string, oid uint32) value {
	if t := g.ByRowType[oid]; t != nil {
		return g.rowVariable(r, name, what, t)
	}
	v := variable(r, name, what, g.Types[oid].Width == schema.Narrow)
	v.slot.wide = g.Types[oid].Width == schema.Bigint
	return v
}

// overloads returns the functions that a call may mean.
func (g *graph) overloads(name, path []string, arguments int) []*routine {
	fitting := slices.DeleteFunc(slices.Clone(g.callable[name[len(name)-1]]), func(r *routine) bool {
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
