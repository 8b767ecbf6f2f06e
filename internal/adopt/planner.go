package adopt

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/snowflake"
)

// A planner makes plans from one snapshot of the catalog.
type planner struct {
	Request
	*findings // of the plan that is being made
	reader    *catalog.Reader
	space     catalog.SQL
	layout    snowflake.Layout
	installed bool
}

// nextID returns the keys' new default.
func (p planner) nextID() catalog.SQL { return p.space + ".next_id()" }

// afresh returns a planner that has found nothing yet.
func (p planner) afresh() planner {
	p.findings = &findings{}
	return p
}

// A choice is the keys to adopt and the columns to widen or keep. The rest of a plan follows from it.
type choice struct {
	keys  []*catalog.Column // to adopt, or adopted already
	widen []*catalog.Column
	keep  []suspect.Column // known to hold no key
	guess bool             // look for other columns that may hold one

	accept   []string
	recorded *recorded // nil unless the choice is a saved plan's
}

// A change is the statements of a migration that works in place. The templates print its exported fields and methods.
type change struct {
	*reach
	generators
	Space, NextID    catalog.SQL
	LockTimeout      time.Duration
	Frame, DownFrame frame
	Notes            []string // set when the file is rendered
}

// idle reports whether the migration would change nothing.
func (c *change) idle() bool { return len(c.Keys) == 0 && len(c.narrow) == 0 && len(c.SetNew) == 0 }

// A draft is a choice, and what the catalog says of it.
type draft struct {
	*change
	dependents dependents
}

// draft follows a choice through the catalog, and records what stands in its way.
func (p planner) draft(ctx context.Context, c choice) (draft, error) {
	r, err := p.follow(ctx, c)
	if err != nil {
		return draft{}, err
	}
	g, err := p.planGenerators(ctx, r, c.recorded)
	if err != nil {
		return draft{}, err
	}
	d, err := p.findDependents(ctx, r, g.dropped, c.recorded)
	if err != nil {
		return draft{}, err
	}
	if g, err = p.liftNotNull(ctx, g, d); err != nil {
		return draft{}, err
	}
	up, down, err := p.planFrames(ctx, r, d)
	if err != nil {
		return draft{}, err
	}
	change := &change{
		reach: r, generators: g, Frame: up, DownFrame: down,
		Space: p.space, NextID: p.nextID(), LockTimeout: cmp.Or(p.LockTimeout, defaultLockTimeout),
	}
	return draft{change, d}, p.findObstacles(ctx, r, d)
}

// finish makes a Plan of a draft. The caller adds the columns, and the keys that were not chosen.
func (p planner) finish(ctx context.Context, d draft, found *suspect.Report) (_ *Plan, err error) {
	plan := &Plan{Layout: p.layout, Installed: p.installed, Unread: found.Unread, change: d.change}
	if plan.Made, err = p.reader.Now(ctx); err != nil {
		return nil, err
	}
	if (p.Online || p.Survey) && len(d.Changed()) > 0 {
		if plan.online, err = p.planOnline(ctx, d, found.Functions); err != nil {
			return nil, err
		}
	}
	for _, k := range slices.Concat(d.Keys, d.settled) {
		plan.Keys = append(plan.Keys, p.describeKey(k))
	}
	plan.Functions = p.judgeFunctions(found.Functions, len(d.Keys) > 0, plan.online)
	if p.Survey {
		if plan.Rewrites, err = p.measure(ctx, d.reach); err != nil {
			return nil, err
		}
		if plan.FilledViews, err = p.reader.FilledViews(ctx); err != nil {
			return nil, err
		}
	}
	for _, f := range p.all {
		for _, root := range d.roots(f.columns) {
			if d.keyOf[root] != nil && root.Default != p.nextID() {
				f.Blocks = append(f.Blocks, string(root.FullName()))
			}
		}
		plan.Findings = append(plan.Findings, f)
	}
	return plan, nil
}

func (p planner) describeKey(k *key) Key {
	described := Key{
		Column: string(k.FullName()), Table: string(k.Table.Name), Type: string(k.Type), Generator: k.Generator(),
		Decision: planfile.Adopt, Adopted: k.Default == p.nextID(), Highest: k.highest, Limit: k.Limit(), Known: k.read,
	}
	if k.sequence != nil {
		described.Position = k.sequence.Last
	}
	if seq := k.sequence; seq != nil && !seq.Descending() {
		described.Limit = min(described.Limit, seq.Max)
		described.Known = described.Known || seq.Readable
		if seq.Last != nil {
			described.Highest = max(described.Highest, *seq.Last)
		}
	}
	return described
}

// measure returns the tables that would be rewritten.
func (p planner) measure(ctx context.Context, r *reach) ([]Rewrite, error) {
	var rewrites []Rewrite
	for _, t := range r.Widened() {
		size, err := p.size(ctx, t)
		if err != nil {
			return nil, err
		}
		rewrite := Rewrite{Table: string(t.Name), Bytes: size.Bytes, Rows: size.Rows}
		for _, c := range r.NarrowIn(t) {
			rewrite.Columns = append(rewrite.Columns, string(c.Name))
		}
		rewrites = append(rewrites, rewrite)
	}
	return rewrites, nil
}

// size returns the size of a table with its partitions and children.
func (p planner) size(ctx context.Context, t *catalog.Relation) (total catalog.Size, _ error) {
	family, err := p.family(ctx, t)
	if err != nil {
		return total, err
	}
	for _, part := range family {
		size, err := p.reader.Size(ctx, part)
		if err != nil {
			return total, err
		}
		total.Bytes, total.Rows = total.Bytes+size.Bytes, total.Rows+size.Rows
	}
	return total, nil
}

// family returns a table with its partitions and children.
func (p planner) family(ctx context.Context, t *catalog.Relation) ([]*catalog.Relation, error) {
	descendants, err := p.reader.Descendants(ctx, t.Columns[0])
	return tablesOf(append(descendants, t.Columns[0])), err
}
