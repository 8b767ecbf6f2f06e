package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// smallBytes is how much the swap may rewrite or scan while it holds its locks: all
// such tables together, with their indexes. That takes a fraction of a second.
const smallBytes = 10 << 20

// SmallLimit is the size above which the file refuses to run. It is twice smallBytes, since
// the tables may grow between writing the file and applying it.
func (o *online) SmallLimit() int { return 2 * smallBytes }

// wayOut is what every refusal of the online form offers.
func (o onlinePlanner) wayOut() string {
	if o.WidenOnly {
		return "widen in place"
	}
	return "adopt in place"
}

// hindrances are why tables cannot be changed online, each in a sentence that offers a remedy.
type hindrances map[catalog.OID][]string

func (h hindrances) addf(table catalog.OID, format string, args ...any) {
	h[table] = append(h[table], fmt.Sprintf(format, args...))
}

// chooseSmall leaves to the swap each table that cannot be changed online, and refuses
// those that are too large for it. The sizes decide only whether a file is written,
// never what it holds, so that a copy without rows gives the same one.
func (o onlinePlanner) chooseSmall(ctx context.Context, functions []suspect.Function) error {
	h := hindrances{}
	for _, t := range o.Widened() {
		o.hinderTable(h, t)
	}
	o.hinderByObjects(h)
	for _, f := range functions {
		for _, position := range f.Positions {
			if !f.Accepted && h[position.Table] == nil {
				h[position.Table] = []string{} // if the table is too large, the function is the obstacle
			}
		}
	}
	for _, t := range o.Widened() {
		if h[t.OID] != nil {
			family, err := o.family(ctx, t)
			if err != nil {
				return err
			}
			for _, part := range family {
				o.inPlace[part.OID] = true
			}
			o.Rewritten = append(o.Rewritten, t)
		}
	}
	scanned, err := o.hinderForeignKeys(ctx, h)
	if err != nil {
		return err
	}
	o.Small = distinct(slices.Concat(o.Rewritten, scanned))
	return o.refuseLarge(ctx, h)
}

// isNarrowInParent reports whether t inherits a column that is widened, and so is rewritten with its parent.
func (o onlinePlanner) isNarrowInParent(t *catalog.Relation) bool {
	return slices.ContainsFunc(t.Columns, func(c *catalog.Column) bool { return c.Inherited && o.isNarrow[c] })
}

// hinderTable records why a table cannot have shadow columns, or why the backfill's UPDATE could fail or have side effects.
func (o onlinePlanner) hinderTable(h hindrances, t *catalog.Relation) {
	switch {
	case t.Partitioned:
		h.addf(t.OID, "%s is partitioned, so its indexes cannot be built concurrently; %s", t.Name, o.wayOut())
	case len(t.Children) > 0:
		h.addf(t.OID, "%s is inherited from, so its columns cannot be swapped on their own; %s", t.Name, o.wayOut())
	case o.isNarrowInParent(t):
		h.addf(t.OID, "%s is rewritten with its parent; %s", t.Name, o.wayOut())
	}
	for _, rule := range t.Rules {
		h.addf(t.OID, "rule %s on %s could rewrite the backfill; drop it, or %s", rule, t.Name, o.wayOut())
	}
	for _, check := range t.UnvalidatedChecks {
		h.addf(t.OID, "check %s on %s is NOT VALID and could stop the backfill; validate it, or %s", check, t.Name, o.wayOut())
	}
	for _, publication := range t.Publications {
		h.addf(t.OID, "publication %s would send the shadow columns of %s to its subscribers; %s", publication, t.Name, o.wayOut())
	}
	for _, trigger := range t.BeforeTriggers {
		if trigger > o.TriggerName() {
			h.addf(t.OID, "trigger %s on %s would fire after the key is copied; rename it, or %s", ident(trigger), t.Name, o.wayOut())
		}
	}
}

func (o onlinePlanner) hinderByObjects(h hindrances) {
	users := map[*catalog.Relation][]*catalog.Object{} // of each table's widened columns
	var withExpressions []*catalog.Object
	for _, object := range o.d.objects {
		if object.Kind == catalog.Index && (object.LocalOnly || object.Deferrable) {
			h.addf(object.Table, "%s backs an exclusion, WITHOUT OVERLAPS or deferrable constraint, which cannot be built online; %s", object.Description, o.wayOut())
		}
		if object.State != nil && object.State.Query != "" {
			withExpressions = append(withExpressions, object)
		}
	}
	named := map[string]*catalog.Relation{}
	for _, t := range o.Widened() {
		if named[string(t.Name)] = t; len(t.RowFunctions) > 0 {
			users[t] = withExpressions
		}
	}
	for _, object := range withExpressions {
		pieces := object.State.Query.Pieces()
		for i := range len(pieces) - 2 {
			if t := named[pieces[i]+pieces[i+1]+pieces[i+2]]; t != nil && len(t.RowFunctions) == 0 {
				users[t] = append(users[t], object)
			}
		}
	}
	for t, objects := range users {
		for _, object := range distinct(objects) {
			if object.ReliesOnOrder(t) {
				h.addf(t.OID, "%s relies on the order of the columns of %s, which changes; drop it before the migration, or %s", object.Description, t.Name, o.wayOut())
			}
		}
	}
}

// hinderForeignKeys returns the tables whose foreign keys the swap must validate at once.
func (o onlinePlanner) hinderForeignKeys(ctx context.Context, h hindrances) (scanned tables, _ error) {
	for _, object := range o.d.of(catalog.ForeignKey) {
		own, partitioned, err := o.ends(ctx, object)
		if err != nil {
			return nil, err
		}
		if partitioned != nil {
			h.addf(own.OID, "%s is partitioned, so its foreign keys cannot be restored without a long lock; %s", partitioned.Name, o.wayOut())
			scanned = append(scanned, own)
		}
	}
	return scanned, nil
}

// ends returns a constraint's table, and a partitioned table at either end of it, if there is one.
func (o onlinePlanner) ends(ctx context.Context, object *catalog.Object) (own, partitioned *catalog.Relation, err error) {
	if own, err = o.reader.Relation(ctx, object.Table); err != nil || own.Partitioned {
		return own, own, err
	}
	target, err := o.reader.Relation(ctx, cmp.Or(object.Target, object.Table))
	if err != nil || !target.Partitioned {
		return own, nil, err
	}
	return own, target, nil
}

// refuseLarge refuses the largest of the tables that are left to the swap, until the rest are small together.
func (o onlinePlanner) refuseLarge(ctx context.Context, h hindrances) error {
	bytes := map[*catalog.Relation]int64{}
	for _, t := range o.Small {
		size, err := o.size(ctx, t)
		if err != nil {
			return err
		}
		bytes[t] = size.Bytes
	}
	var total int64
	for _, t := range slices.SortedStableFunc(slices.Values(o.Small), func(a, b *catalog.Relation) int { return cmp.Compare(bytes[a], bytes[b]) }) {
		if total += bytes[t]; total > smallBytes {
			o.tooLarge[t.OID] = true
			for _, why := range h[t.OID] {
				o.refuse("%s", why)
			}
		}
	}
	if len(o.Rewritten) > 0 {
		o.note("The swap rewrites these small tables while it holds its locks, because they cannot be changed online: %s.", o.Rewritten)
	}
	return nil
}

// check refuses what the online form could not do, however small the tables are.
func (o onlinePlanner) check(context.Context) error {
	for _, t := range o.Tables {
		for _, c := range t.Shadows {
			if t.ColumnNamed(c.RawShadow()) != nil {
				o.refuse("%s.%s exists already; finish or abandon the migration that added it, or rename it", t.Name, c.Shadow)
			}
		}
	}
	if len(o.Tables) > 0 {
		o.note("Each widened column becomes the last of its table, and until the swap SELECT * returns its shadow too. " +
			"Queries that rely on the number or order of columns, such as INSERT without a list of columns, must name them first.")
	}
	for _, t := range o.d.Locked {
		if t.HidesRows {
			o.refuse("row security hides rows of %s from this role; connect as one with BYPASSRLS, or %s", t.Name, o.wayOut())
		}
	}
	for _, object := range o.d.objects {
		switch kind := object.Kind; {
		case kind == catalog.MaterializedView:
			o.refuse("%s would be filled while the swap holds its locks; drop it before the migration and create it again after, or %s", object.Description, o.wayOut())
		case kind == catalog.Routine && !object.Tried && object.Problem == "":
			o.refuse("%s has a statement that cannot be tried with a bigint, and could stop the swap; give it a body in quotes, or %s", object.Description, o.wayOut())
		}
	}
	return nil
}
