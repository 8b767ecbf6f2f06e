package adopt

import (
	"context"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// inPlace is the way out that every refusal of the online form offers.
func (o *online) inPlace() string {
	if o.widenOnly {
		return "widen in place"
	}
	return "adopt in place"
}

// check refuses what the online form could not do, or only under a long lock.
func (o *online) check(ctx context.Context) error {
	withExpressions := slices.DeleteFunc(slices.Clone(o.objects), func(object *catalog.Object) bool {
		return object.State == nil || object.State.Query == ""
	})
	for _, t := range o.Tables {
		o.checkColumns(t)
		o.checkBackfill(t.Relation)
		for _, object := range withExpressions {
			if object.ReliesOnOrder(t.Relation) {
				o.refuse("%s relies on the order of the columns of %s, which changes; drop it before the migration, or %s", object.Description, t.Name, o.inPlace())
			}
		}
	}
	if len(o.Tables) > 0 {
		o.note("Each widened column becomes the last of its table, and until the swap SELECT * returns its shadow too. " +
			"Queries that rely on the number or order of columns, such as INSERT without a list of columns, must name them first.")
	}
	for _, t := range o.Locked {
		if t.HidesRows {
			o.refuse("row security hides rows of %s from this role; connect as one with BYPASSRLS, or %s", t.Name, o.inPlace())
		}
	}
	for _, object := range o.objects {
		if err := o.checkObject(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (o *online) checkColumns(t *shadowTable) {
	switch {
	case t.Partitioned:
		o.refuse("%s is partitioned, so its indexes cannot be built concurrently; %s", t.Name, o.inPlace())
	case len(t.Children) > 0:
		o.refuse("%s is inherited from, so its columns cannot be swapped on their own; %s", t.Name, o.inPlace())
	}
	for _, c := range t.Shadows {
		if t.ColumnNamed(c.RawShadow()) != nil {
			o.refuse("%s.%s exists already; finish or abandon the migration that added it, or rename it", t.Name, c.Shadow)
		}
	}
}

// checkBackfill refuses a table on which an UPDATE of every row would fail or
// do more than fill the shadows.
func (o *online) checkBackfill(t *catalog.Relation) {
	for _, rule := range t.Rules {
		o.refuse("rule %s on %s could rewrite the backfill; drop it, or %s", rule, t.Name, o.inPlace())
	}
	for _, check := range t.UnvalidatedChecks {
		o.refuse("check %s on %s is NOT VALID and could stop the backfill; validate it, or %s", check, t.Name, o.inPlace())
	}
	for _, publication := range t.Publications {
		o.refuse("publication %s would send the shadow columns of %s to its subscribers; %s", publication, t.Name, o.inPlace())
	}
	for _, trigger := range t.BeforeTriggers {
		if trigger > o.TriggerName() {
			o.refuse("trigger %s on %s would fire after the key is copied; rename it, or %s", ident(trigger), t.Name, o.inPlace())
		}
	}
}

func (o *online) checkObject(ctx context.Context, object *catalog.Object) error {
	switch kind := object.Kind; {
	case kind == catalog.MaterializedView:
		o.refuse("%s would be filled while the swap holds its locks; drop it before the migration and create it again after, or %s", object.Description, o.inPlace())
	case kind == catalog.Routine && !object.Tried && object.Problem == "":
		o.refuse("%s has a statement that cannot be tried with a bigint, and could stop the swap; give it a body in quotes, or %s", object.Description, o.inPlace())
	case kind == catalog.Index && (object.LocalOnly || object.Deferrable):
		o.refuse("%s backs an exclusion, WITHOUT OVERLAPS or deferrable constraint, which cannot be built online; %s", object.Description, o.inPlace())
	case kind == catalog.ForeignKey:
		for _, oid := range []catalog.OID{object.Table, object.Target} {
			t, err := o.reader.Relation(ctx, oid)
			if err != nil {
				return err
			}
			if t.Partitioned {
				o.refuse("%s is partitioned, so its foreign keys cannot be restored without a long lock; %s", t.Name, o.inPlace())
			}
		}
	}
	return nil
}
