package catalog

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A Relation is a table, or whatever else was named in place of one.
type Relation struct {
	OID         OID
	Name        SQL // with its schema
	Schema      SQL
	RawName     string // without schema or quotes
	Description string // such as "view public.totals"
	Owner       SQL
	Mine        bool // the connected role has the owner's rights

	IsTable     bool
	Partitioned bool
	Inherits    bool // has a parent or children, by partitioning or inheritance
	IsPartition bool
	Parents     []OID
	Children    []OID
	Typed       bool // made by CREATE TABLE OF
	Unlogged    bool
	Tuned       bool // it or an index has storage parameters, a tablespace or a cluster order
	Extension   string
	Citus       bool `db:"-"` // Citus distributes, replicates or otherwise manages it

	RowSecurity      bool
	ForceRowSecurity bool
	HidesRows        bool // row security applies to the connected role
	Readable         bool // the connected role can see every row

	PrimaryKey      []int16
	RangeKey        int16 // the one column of PARTITION BY RANGE, else 0
	ReplicaIdentity bool  // other than the default

	Publications      []string `db:"-"`
	Rules             []string
	UnvalidatedChecks []string // NOT NULL constraints too
	RowTypeUsers      []string // stored columns of the table's row type
	RowFunctions      []string // functions that return that type
	BeforeTriggers    []string

	Columns []*Column `db:"-"`
}

// A Column is one column of a Relation.
type Column struct {
	Table     *Relation `db:"-"`
	Number    int16
	Name      SQL
	RawName   string
	Type      SQL
	BaseType  SQL // Type, with domains resolved
	NotNull   bool
	Default   SQL
	Identity  SQL // ALWAYS, BY DEFAULT or empty
	Generated bool
	Sequence  OID // of an identity, or of a default that is only a nextval call

	Inherited      bool
	InPartitionKey bool
	Indexed        bool   // an index gives its lowest and highest value
	Volatility     string // of the least steady function in Default: i, s or v, or empty if it calls none
	Minted         bool   // Default calls the next_id of some ID space
}

// A ColumnID is the catalog's address of a column.
type ColumnID struct {
	Relation OID
	Number   int16
}

// ID returns the column's address.
func (c *Column) ID() ColumnID { return ColumnID{c.Table.OID, c.Number} }

// IsArray reports whether the column's type is an array.
func (c *Column) IsArray() bool { return strings.HasSuffix(string(c.BaseType), "[]") }

// WideType returns the type that widening gives the column.
func (c *Column) WideType() SQL {
	if c.IsArray() {
		return "bigint[]"
	}
	return "bigint"
}

// Limit returns the highest value of the column's type, or of its elements' type.
func (c *Column) Limit() int64 { return limit(c.BaseType) }

func limit(integerType SQL) int64 {
	switch strings.TrimSuffix(string(integerType), "[]") {
	case "smallint":
		return math.MaxInt16
	case "integer":
		return math.MaxInt32
	default:
		return math.MaxInt64
	}
}

// FullName returns the column's name after its schema's and its table's.
func (c *Column) FullName() SQL { return c.Table.Name + "." + c.Name }

// Column returns the column with the given number, which must exist.
func (t *Relation) Column(number int16) *Column {
	return t.Columns[slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Number == number })]
}

// ColumnNamed returns the column with the given unquoted name, or nil.
func (t *Relation) ColumnNamed(name string) *Column {
	for _, c := range t.Columns {
		if c.RawName == name {
			return c
		}
	}
	return nil
}

// Relation describes a relation. Equal OIDs give the same pointer.
func (r *Reader) Relation(ctx context.Context, oid OID) (*Relation, error) {
	if t, ok := r.relations[oid]; ok {
		return t, nil
	}
	t, err := one[Relation](ctx, r, "relation", oid)
	if err != nil {
		return nil, err
	}
	if t.Columns, err = collect(ctx, r, pgx.RowToAddrOfStructByName[Column], "columns", oid); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Description, err)
	}
	for _, c := range t.Columns {
		c.Table = t
	}
	t.Publications, t.Citus = r.publications[oid], r.citus[oid]
	r.relations[oid] = t
	return t, nil
}

func (r *Reader) relationsOf(ctx context.Context, oids []OID) ([]*Relation, error) {
	tables := make([]*Relation, len(oids))
	for i, oid := range oids {
		var err error
		if tables[i], err = r.Relation(ctx, oid); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// A Size is how much a table holds, without its partitions or children.
type Size struct {
	Bytes int64 // with indexes and TOAST
	Rows  int64 // as the planner estimates
}

// Size returns the size of t. It reads no row.
func (r *Reader) Size(ctx context.Context, t *Relation) (*Size, error) {
	return one[Size](ctx, r, "size", t.OID)
}

// A Setting gives a relation or column that was made anew something that the
// old one had: its owner, a grant, a comment or an option.
type Setting struct {
	Statement SQL
	Storage   bool   // it sets a column's storage or compression
	Problem   string // why Statement would not restore it faithfully
}

// Settings returns the settings of a relation and of all its columns.
func (r *Reader) Settings(ctx context.Context, relation OID) ([]Setting, error) {
	return list[Setting](ctx, r, "restore", relation, 0)
}

// ColumnSettings returns the settings of one column, without its default.
func (r *Reader) ColumnSettings(ctx context.Context, c *Column) ([]Setting, error) {
	return list[Setting](ctx, r, "restore", c.Table.OID, c.Number)
}

// Taken describes the relations, types and routines in t's schema that have one
// of the given unquoted names.
func (r *Reader) Taken(ctx context.Context, t *Relation, names []string) ([]string, error) {
	return collect(ctx, r, pgx.RowTo[string], "taken", t.OID, names)
}
