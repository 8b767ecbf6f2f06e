package adopt

import (
	"context"
	"fmt"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// search looks for the columns and functions that may hold the keys, although nothing in the catalog says so.
func (p planner) search(ctx context.Context, c choice, r *reach, dropped []droppedSequence) (*suspect.Report, error) {
	req := suspect.Request{Keys: addresses(c.keys), Widened: addresses(r.narrow), Kept: c.keep, Accept: c.accept, NoGuess: !c.guess}
	if p.WidenOnly {
		req.Keys = addresses(c.widen)
	}
	for _, seq := range dropped {
		req.Dropped = append(req.Dropped, seq.OID)
	}
	return suspect.Find(ctx, p.reader.Tx(), req)
}

// suspectsOf searches around a choice that is not yet final, and so records no findings.
func (p planner) suspectsOf(ctx context.Context, c choice) (*suspect.Report, error) {
	r, err := p.afresh().follow(ctx, c)
	if err != nil {
		return nil, err
	}
	return p.search(ctx, c, r, nil)
}

// judgeFunctions records an obstacle for each function that stops the migration and is not accepted.
func (p planner) judgeFunctions(found []suspect.Function, adopts bool, o *online) []Function {
	var functions []Function
	for _, s := range found {
		f := Function{Name: s.Name, Kind: s.Kind, Likely: s.Likely, Accepted: s.Accepted, Evidence: s.Evidence, Breaks: s.Breaks}
		if adopts { // widening alone brings no large values
			f.Trigger = s.Trigger
		}
		for _, position := range s.Positions {
			if o != nil && (!o.inPlace[position.Table] || o.tooLarge[position.Table]) {
				f.BreaksOnline = append(f.BreaksOnline, position.Why)
			}
		}
		if len(f.Evidence)+len(f.Stops(true)) == 0 {
			continue
		}
		functions = append(functions, f)

		kind, why := Obstacle, f.Stops(false)
		if len(why) == 0 {
			kind, why = OnlineObstacle, f.Stops(true)
		}
		wayOut := "pass --accept " + shellWord(f.Name)
		if p.Saved != nil {
			wayOut = "put this in the plan: " + planfile.Line{Verb: planfile.Accept, Name: f.Name}.String()
		} else if p.Propose {
			wayOut = "accept it in the saved plan"
		}
		if len(why) > 0 && !f.Accepted {
			p.add(kind, nil, fmt.Sprintf("%s %s %s; mend it first, or %s", f.Kind, f.Name, strings.Join(why, ", and "), wayOut))
		}
	}
	return functions
}

// describeColumn turns a suspect into a plan's column.
func describeColumn(s suspect.Suspect, decision planfile.Verb) Column {
	c := Column{Name: s.Name, Type: s.Type, Decision: decision, Doubt: Possible, Key: s.Key, Evidence: s.Evidence}
	if s.Likely {
		c.Doubt = Likely
	}
	return c
}

func (p planner) columnAt(ctx context.Context, address suspect.Column) (*catalog.Column, error) {
	return p.reader.Column(ctx, catalog.ColumnID{Relation: address.Table, Number: address.Number})
}

func address(c *catalog.Column) suspect.Column {
	return suspect.Column{Table: c.Table.OID, Number: c.Number}
}

func addresses(columns []*catalog.Column) []suspect.Column {
	all := make([]suspect.Column, len(columns))
	for i, c := range columns {
		all[i] = address(c)
	}
	return all
}
