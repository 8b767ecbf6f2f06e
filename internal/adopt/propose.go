package adopt

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// A proposal is a choice that is made for the user to review. It widens every doubtful
// column, since a wrong widening costs four bytes a row and a miss costs an outage.
type proposal struct {
	choice
	wanted   []*catalog.Column // the keys that were asked for, blocked or not
	unread   []string
	doubtful map[*catalog.Column]Column // the columns that it widens by a guess
	others   []suspect.Suspect          // those that showed no sign of a key
}

// setbacks are what obstacles have taken out of a proposal.
type setbacks struct {
	keys     map[*catalog.Column]string // with the first obstacle to each
	columns  map[*catalog.Column]Column
	blockers []Finding
}

// propose plans what the request names, with every doubtful column. As long as an
// obstacle blocks some keys, it leaves those out and plans again.
func (p planner) propose(ctx context.Context, n names) (*Plan, error) {
	asked := p.afresh()
	wanted, alone, err := asked.choose(ctx, n)
	if err != nil {
		return nil, err
	}
	out := setbacks{keys: map[*catalog.Column]string{}, columns: map[*catalog.Column]Column{}}
	for {
		p = p.afresh()
		c, err := p.guess(ctx, wanted, out)
		if err != nil {
			return nil, err
		}
		d, err := p.draft(ctx, c.choice)
		if err != nil {
			return nil, err
		}
		if out.learn(p, c, d.reach) {
			continue
		}
		if d.idle() && len(out.blockers)+len(texts(asked.all, Obstacle)) == 0 {
			p.refuseIdle(n, c.choice)
		}
		found, err := p.search(ctx, c.choice, d.reach, d.Sequences)
		if err != nil {
			return nil, err
		}
		plan, err := p.finish(ctx, d, found)
		if err != nil {
			return nil, err
		}
		plan.Subject, plan.LeftAlone = p.subject(n), alone
		plan.Findings = slices.Concat(asked.all, out.blockers, plan.Findings)
		plan.Unread = distinct(slices.Concat(c.unread, plan.Unread))
		plan.noteEmptyCopy()
		return plan, p.listDecisions(ctx, plan, c, d.reach, out)
	}
}

// guess adds the doubtful columns to what is wanted. Functions can pass their values
// on to more columns, so it asks again until there are no more.
func (p planner) guess(ctx context.Context, wanted choice, out setbacks) (proposal, error) {
	c := proposal{choice: wanted, wanted: wanted.keys, doubtful: map[*catalog.Column]Column{}}
	c.keys = slices.DeleteFunc(slices.Clone(c.keys), func(k *catalog.Column) bool { return out.keys[k] != "" })
	c.widen = slices.Clone(c.widen)
	c.keep = addresses(slices.Collect(maps.Keys(out.columns)))
	for ; ; c.guess = false {
		found, err := p.suspectsOf(ctx, c.choice)
		if err != nil {
			return c, err
		}
		if c.guess {
			c.others, c.unread = found.Others, found.Unread
		}
		before := len(c.doubtful)
		for _, s := range found.Columns {
			column, err := p.columnAt(ctx, s.Column)
			if err != nil {
				return c, err
			}
			// A column with a foreign key waits for the second round. If its target is widened
			// by then, it is widened with it and needs no decision of its own.
			if _, seen := c.doubtful[column]; seen || s.Certain || c.guess && s.HasForeignKey {
				continue
			}
			s.Likely = s.Likely && c.guess // a later round builds on columns that may hold no key, so it finds nothing likely
			c.doubtful[column], c.widen = describeColumn(s, planfile.Widen), append(c.widen, column)
		}
		if !c.guess && len(c.doubtful) == before {
			return c, nil
		}
	}
}

// learn records each key and column that runs into an obstacle, so that the next proposal leaves
// it out, and reports whether there was a new one. If a column that is likely to hold a key cannot
// be widened, that key is left out too, because the column could not store its IDs.
func (out *setbacks) learn(p planner, c proposal, r *reach) bool {
	before := len(out.keys) + len(out.columns)
	moving := map[string]*catalog.Column{}
	for _, k := range r.Keys {
		moving[string(k.FullName())] = k.Column
	}
	for _, f := range p.all {
		for _, root := range r.roots(f.columns) {
			guessed, isGuess := c.doubtful[root]
			k := moving[string(root.FullName())]
			if k == nil && isGuess && guessed.Doubt == Likely {
				k = moving[guessed.Key]
			}
			if k != nil {
				out.keys[k], f.Blocks = cmp.Or(out.keys[k], f.Text), append(f.Blocks, string(k.FullName()))
			} else if isGuess {
				guessed.Decision, guessed.Evidence = planfile.Keep, slices.Concat(guessed.Evidence, []string{"cannot be widened: " + f.Text})
				out.columns[root] = guessed
			}
		}
		if len(f.Blocks) > 0 {
			out.blockers = append(out.blockers, Finding{Kind: Blocker, Text: f.Text, Blocks: distinct(f.Blocks)})
		}
	}
	return len(out.keys)+len(out.columns) > before
}

// listDecisions adds every key that was not chosen, and every narrow column that no foreign key settles.
func (p planner) listDecisions(ctx context.Context, plan *Plan, c proposal, r *reach, out setbacks) error {
	listed := map[string]bool{}
	for _, k := range plan.Keys {
		listed[k.Column] = true
	}
	add := func(column Column) {
		if !listed[column.Name] {
			listed[column.Name], plan.Columns = true, append(plan.Columns, column)
		}
	}
	for _, column := range c.widen {
		if guessed, ok := c.doubtful[column]; ok {
			add(guessed)
		} else {
			add(Column{Name: string(column.FullName()), Type: string(column.Type), Decision: planfile.Widen, Doubt: Chosen, Evidence: []string{"was named for widening"}})
		}
	}
	for _, column := range slices.SortedFunc(maps.Values(out.columns), func(a, b Column) int { return cmp.Compare(a.Name, b.Name) }) {
		add(column)
	}

	all, err := p.afresh().inventory(ctx)
	if err != nil {
		return err
	}
	for _, column := range distinct(slices.Concat(c.wanted, all.keys)) {
		if k := p.describeKey(&key{Column: column}); !listed[k.Column] {
			k.Decision, k.Why, k.Blocked = planfile.Keep, cmp.Or(out.keys[column], "was not asked for; to adopt it, save a new plan, which looks for its columns"), out.keys[column] != ""
			if r.isNarrow[column] { // it shares its type with a key that moves
				k.Decision = planfile.Widen
			}
			listed[k.Column], plan.Keys = true, append(plan.Keys, k)
		}
	}
	for _, s := range c.others {
		column, err := p.columnAt(ctx, s.Column)
		if err != nil {
			return err
		}
		if other := describeColumn(s, planfile.Keep); all.tables[s.Column.Table] && !r.holds[column] {
			if other.Doubt = NoSign; s.Settled {
				other.Doubt = Settled
			}
			add(other)
		}
	}
	slices.SortStableFunc(plan.Columns, func(a, b Column) int { return cmp.Compare(a.Doubt, b.Doubt) })
	return nil
}
