package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A Kind is a sort of dependent object.
type Kind string

// The kinds, as the dependents query names them.
const (
	View             Kind = "view"
	MaterializedView Kind = "materialized_view"
	Routine          Kind = "routine" // with a RETURN or BEGIN ATOMIC body
	Policy           Kind = "policy"
	Trigger          Kind = "trigger"
	ForeignKey       Kind = "foreign_key"
	Statistics       Kind = "statistics"
	Check            Kind = "check"
	Index            Kind = "index"          // with its constraint, if it has one
	RestatedIndex    Kind = "restated_index" // of a partitioned table or a materialized view; the query calls it an index
	NotNull          Kind = "not_null"
	OwnedSequence    Kind = "owned_sequence"
	Other            Kind = "other" // cannot be dropped and restored
)

// An Object is something that depends on a table or a column.
type Object struct {
	Kind        Kind
	OID         OID
	Description string
	OnView      bool // it is a view or a routine, or depends on a view

	Name      SQL
	RawName   string
	Table     OID // the relation that it is or belongs to
	Target    OID // the table that a foreign key refers to
	Drop      SQL
	Before    []SQL `db:"-"` // restores its parts on partitions, for Create to attach
	Create    SQL
	After     []SQL   // restores the rest after Create
	Problem   string  // why it cannot be restored
	Valid     bool    // of a constraint or index
	Keys      []int16 // the columns of a constraint or index
	LocalOnly bool    // a partitioned table cannot have it

	// What it depends on directly, among the columns given to Dependents and the objects found from them.
	onColumns []*Column
	onObjects []*Object

	State *State `db:"-"` // nil for a kind that has none

	// Of a view, materialized or not.
	Settings  []SQL `db:"-"`
	Populated bool
	Retyped   []TypedName `db:"-"` // the columns whose type changes, once it has been probed

	// Of a routine.
	Owner           SQL
	Mine            bool // the connected role has the owner's rights
	Head, Body      SQL
	NamedParameters SQL // as a select list of nulls
	ParameterTypes  []SQL
	Tried           bool `db:"-"` // Probe could try all of its body
	failsProbe      bool

	// Of an index.
	Definition  SQL
	Options     SQL
	Tablespace  SQL
	Restated    bool // its kind is RestatedIndex
	Constraint  SQL  // PRIMARY KEY, UNIQUE, EXCLUDE or empty
	Unique      bool
	Deferrable  bool
	NarrowClass string // an operator class that was chosen for a narrow integer
	Marks       []SQL  // makes it the table's replica identity or cluster order
}

// IsView reports whether the object is a view, materialized or not.
func (o *Object) IsView() bool { return o.Kind == View || o.Kind == MaterializedView }

// Dependents returns what depends on the columns, directly or not, in an order
// in which it can be dropped. It can be restored in the reverse order.
func (r *Reader) Dependents(ctx context.Context, columns []*Column) ([]*Object, error) {
	w := walk{reader: r, seen: map[objectKey]*Object{}}
	for _, c := range columns {
		if err := w.visit(ctx, c.Table.OID, c, nil); err != nil {
			return nil, err
		}
	}
	return w.sorted(), nil
}

// TableDependents is Dependents for a whole table and its row type.
func (r *Reader) TableDependents(ctx context.Context, t *Relation) ([]*Object, error) {
	w := walk{reader: r, seen: map[objectKey]*Object{}}
	if err := w.visit(ctx, t.OID, nil, nil); err != nil {
		return nil, err
	}
	return w.sorted(), nil
}

type objectKey struct {
	kind        Kind
	oid         OID
	description string
}

// A walk lists each object after everything that depends on it.
type walk struct {
	reader *Reader
	seen   map[objectKey]*Object
	order  []*Object
}

// visit lists what depends on a column, or else on a whole relation, which may be the object "on".
func (w *walk) visit(ctx context.Context, relation OID, column *Column, on *Object) error {
	var number int16
	if column != nil {
		number = column.Number
	}
	isView := on != nil && on.IsView()
	found, err := list[Object](ctx, w.reader, "dependents", relation, number)
	if err != nil {
		return err
	}
	for _, f := range found {
		key := objectKey{f.Kind, f.OID, f.Description}
		if o, ok := w.seen[key]; ok {
			o.OnView = o.OnView || isView
			o.dependOn(column, on)
			continue
		}
		o, err := w.reader.describe(ctx, f)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Description, err)
		}
		o.OnView = isView || o.IsView() || o.Kind == Routine
		w.seen[key] = o
		o.dependOn(column, on)
		if o.IsView() || f.Kind == Index {
			if err := w.visit(ctx, o.OID, nil, o); err != nil {
				return err
			}
		}
		w.order = append(w.order, o)
	}
	return nil
}

func (o *Object) dependOn(c *Column, other *Object) {
	if c != nil {
		o.onColumns = append(o.onColumns, c)
	}
	if other != nil {
		o.onObjects = append(o.onObjects, other)
	}
}

// Columns returns the columns that o depends on, directly or not, of those that Dependents was asked about.
func (o *Object) Columns() []*Column {
	_, columns := o.ancestry()
	return columns
}

// ancestry returns o and all that it depends on, each after what it depends on, and the columns at the bottom.
func (o *Object) ancestry() (objects []*Object, columns []*Column) {
	seen := map[*Object]bool{}
	var climb func(*Object)
	climb = func(o *Object) {
		if seen[o] {
			return
		}
		seen[o] = true
		for _, other := range o.onObjects {
			climb(other)
		}
		objects, columns = append(objects, o), append(columns, o.onColumns...)
	}
	climb(o)
	return objects, columns
}

// sorted puts views first, in the walk's order, and groups the rest by kind.
func (w *walk) sorted() []*Object {
	kinds := []Kind{Policy, Trigger, ForeignKey, Statistics, Check, Index, RestatedIndex, NotNull, OwnedSequence, Other}
	rank := func(o *Object) int {
		if o.OnView {
			return -1
		}
		return slices.Index(kinds, o.Kind)
	}
	slices.SortStableFunc(w.order, func(a, b *Object) int { return cmp.Compare(rank(a), rank(b)) })
	return w.order
}

// describe fills in an object of which only the identity is known.
func (r *Reader) describe(ctx context.Context, id Object) (*Object, error) {
	if id.Kind == Other {
		return &id, nil
	}
	query := string(id.Kind)
	if id.Kind == ForeignKey || id.Kind == Check || id.Kind == NotNull {
		query = "constraint"
	}
	o, err := one[Object](ctx, r, query, id.OID)
	if err != nil {
		return nil, err
	}
	o.Kind, o.OID, o.Description = id.Kind, id.OID, id.Description
	switch {
	case o.Kind == Routine:
		o.planRoutine()
	case o.Restated:
		err = r.restateIndex(ctx, o)
	case o.Kind == ForeignKey:
		err = r.keepCopies(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	if o.State, err = r.objectState(ctx, o); err != nil {
		return nil, err
	}
	if !o.IsView() {
		return o, nil
	}
	settings, err := r.Settings(ctx, o.OID)
	for _, s := range settings {
		o.Settings = append(o.Settings, s.Statement)
		o.Problem = cmp.Or(o.Problem, s.Problem)
	}
	return o, err
}

// Restate makes a RestatedIndex of an Index.
func (o *Object) Restate() {
	o.Kind, o.Create, o.After = RestatedIndex, o.WholeIndex(), slices.Concat(o.After, o.Marks)
}

// restateIndex plans to drop an index and make it again. A materialized view's index needs
// that because it is dropped with the view. The server would rebuild a partitioned index by
// itself, but would forget the names and settings of its parts.
func (r *Reader) restateIndex(ctx context.Context, o *Object) error {
	o.Restate()
	parts, err := collect(ctx, r, pgx.RowTo[OID], "partition_indexes", o.OID)
	if err != nil {
		return err
	}
	for _, oid := range parts {
		part, err := one[Object](ctx, r, "index", oid)
		if err != nil {
			return err
		}
		o.Before = slices.Concat(o.Before, []SQL{part.WholeIndex()}, part.After, part.Marks)
	}
	return nil
}

// keepCopies plans to restore those copies of a foreign key on partitions that are the user's own.
func (r *Reader) keepCopies(ctx context.Context, o *Object) error {
	copies, err := collect(ctx, r, pgx.RowTo[OID], "partition_foreign_keys", o.OID)
	if err != nil {
		return err
	}
	for _, oid := range copies {
		c, err := one[Object](ctx, r, "constraint", oid)
		if err != nil {
			return err
		}
		o.Before = append(append(o.Before, c.Create), c.After...)
	}
	return nil
}

// RepeatedBelow reports whether a partition or child declares a NotNull again, under another name.
func (r *Reader) RepeatedBelow(ctx context.Context, notNull *Object) (bool, error) {
	repeated, err := collect(ctx, r, pgx.RowTo[bool], "own_not_null", notNull.OID)
	return slices.Contains(repeated, true), err
}
