package adopt

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// planSwap plans the one transaction that blocks the tables. That transaction
// reads no rows, except those of the tables in Small.
func (o onlinePlanner) planSwap(ctx context.Context) error {
	var locks []string
	for _, view := range o.d.of(catalog.View) {
		locks = append(locks, literal(view.Name))
	}
	for _, t := range o.d.Locked {
		locks = append(locks, literal(t.Name))
	}
	o.Swap.Locks = strings.Join(locks, ", ")

	notNull := map[catalog.ColumnID]*catalog.Object{}
	for _, constraint := range o.d.of(catalog.NotNull) {
		notNull[catalog.ColumnID{Relation: constraint.Table, Number: constraint.Keys[0]}] = constraint
	}
	// The change of type takes care of some objects on the tables that are rewritten.
	var restated, left dependents
	for _, object := range o.d.objects {
		if o.inPlace[object.Table] && slices.Contains(rebuilt, object.Kind) {
			left.objects = append(left.objects, object)
		} else {
			restated.objects = append(restated.objects, object)
		}
	}
	o.Swap.States = restated.states()
	// A NOT NULL constraint goes with its column: an identity cannot lose it earlier.
	o.Swap.Drop = slices.Concat(restated.dropViews(), restated.drop(catalog.NotNull), o.DropOld)
	for _, t := range o.Tables {
		o.Swap.Drop.addf("DROP TRIGGER %s ON %s", o.Trigger, t.Name)
		o.Swap.Drop.addf("ALTER TABLE %s DROP CONSTRAINT %s", t.Name, t.Check)
		for _, c := range t.Shadows {
			if err := o.swapColumn(ctx, c, notNull[c.ID()]); err != nil {
				return err
			}
		}
	}
	for _, t := range o.Rewritten {
		o.Swap.Rename.addf("ALTER TABLE %s %s", t.Name, join(o.NarrowIn(t), func(c *catalog.Column) string {
			return fmt.Sprintf("ALTER COLUMN %s TYPE %s", c.Name, c.WideType())
		}))
	}
	o.Swap.Rename = append(o.Swap.Rename, o.SetNew...)

	if err := o.restoreObjects(ctx, restated); err != nil {
		return err
	}
	rewritten := slices.DeleteFunc(slices.Clone(o.narrow), func(c *catalog.Column) bool { return !o.inPlace[c.Table.OID] })
	forgotten, err := o.forgotten(ctx, rewritten, left)
	o.Swap.Create = append(o.Swap.Create, forgotten...)
	return err
}

// restoreObjects makes the objects anew. Where it can, it leaves the validation of a constraint for after the swap.
func (o onlinePlanner) restoreObjects(ctx context.Context, d dependents) error {
	shadows := map[*catalog.Object]*shadowIndex{}
	for _, index := range o.Indexes {
		shadows[index.Object] = index
	}
	s := &o.Swap.Create
	for _, object := range slices.Backward(d.objects) {
		s.add(object.Before...)
		switch kind := object.Kind; {
		case kind == catalog.NotNull: // restored with its column
		case kind == catalog.Index:
			o.swapIndex(shadows[object])
		case (kind == catalog.ForeignKey || kind == catalog.Check) && object.Valid:
			t, partitioned, err := o.ends(ctx, object)
			if err != nil {
				return err
			}
			if partitioned != nil {
				s.add(object.Create)
				break
			}
			s.add(object.Create + " NOT VALID")
			o.Validations = append(o.Validations, validation{t.Name, object.Name})
		default:
			s.add(object.Create)
		}
		s.add(object.After...)
	}
	*s = append(*s, d.dressViews()...)
	return nil
}

// swapColumn replaces a column by its shadow. From PostgreSQL 18 on, its NOT NULL is a named constraint.
func (o onlinePlanner) swapColumn(ctx context.Context, c shadowColumn, named *catalog.Object) error {
	state, err := o.reader.ColumnState(ctx, c.Column)
	if err != nil {
		return err
	}
	o.Swap.States = append(o.Swap.States, state)

	isKey := o.keyOf[c.Column] != nil
	var identity script
	if c.Identity != "" && !isKey {
		if identity, err = o.moveIdentity(ctx, c.Column); err != nil {
			return err
		}
	}

	s, table := &o.Swap.Rename, c.Table.Name
	s.addf("ALTER TABLE %s DROP COLUMN %s", table, c.Name)
	s.addf("ALTER TABLE %s RENAME COLUMN %s TO %s", table, c.Shadow, c.Name)
	if c.NotNull {
		// The validated check spares either statement its scan.
		if named != nil {
			s.add(named.Create)
		} else {
			s.addf("ALTER TABLE %s ALTER COLUMN %s SET NOT NULL", table, c.Name)
		}
		s.addf("ALTER TABLE %s DROP CONSTRAINT %s", table, c.NotNullCheck)
	}
	*s = append(*s, identity...)
	if c.Default != "" && !isKey {
		s.addf("ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s", table, c.Name, c.Default)
	}
	settings, err := o.reader.ColumnSettings(ctx, c.Column)
	*s = append(*s, o.restore(c.FullName(), settings)...)
	return err
}

func (o onlinePlanner) swapIndex(index *shadowIndex) {
	s := &o.Swap.Create
	s.addf("ALTER INDEX %s RENAME TO %s", index.FullShadow(), index.Name)
	if index.Constraint != "" {
		s.addf("ALTER TABLE %s ADD CONSTRAINT %s %s USING INDEX %[2]s", index.On.Name, index.Name, index.Constraint)
	}
	s.add(index.Marks...)
}

// moveIdentity takes the identity off a column that keeps it, and returns the
// statements that put it on the new column. A spare sequence carries its position over.
func (o onlinePlanner) moveIdentity(ctx context.Context, c *catalog.Column) (script, error) {
	seq, err := o.reader.Sequence(ctx, c.Sequence)
	if err != nil {
		return nil, err
	}
	for _, user := range seq.Users {
		o.refuse("%s uses %s, which the swap makes anew; give it a sequence of its own, or %s", user.Description, seq.Name, o.wayOut())
	}
	spare := o.helper("position")
	o.Swap.Rename.addf("ALTER SEQUENCE %s AS bigint", seq.Name) // also keeps nextval out from here on
	o.Swap.Rename.addf("CREATE SEQUENCE %s MINVALUE %d", spare, int64(math.MinInt64))
	o.Swap.Rename.addf("SELECT setval(%s, last_value, is_called) FROM %s", literal(spare), seq.Name)

	var s script
	s.addf("ALTER TABLE %s ALTER COLUMN %s ADD GENERATED %s AS IDENTITY\n    (SEQUENCE NAME %s %s)",
		c.Table.Name, c.Name, c.Identity, seq.Name, seq.Widened().Options())
	settings, err := o.reader.Settings(ctx, seq.OID)
	s = append(s, plainRights(seq.Name))
	s.addf("SELECT setval(%s, last_value, is_called) FROM %s", literal(seq.Name), spare)
	s.addf("DROP SEQUENCE %s", spare)
	return append(s, o.restore(seq.Name, settings)...), err
}
