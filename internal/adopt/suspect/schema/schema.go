// Package schema holds what the search for narrow integers knows for certain: the
// tables, their columns, and which columns hold a key by a foreign key. Packages
// guess and flow add their evidence to each column's [Verdict].
package schema

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A Width says what a type does with an ID. It is empty for types that take no number.
type Width string

// The widths, as types.sql names them.
const (
	Narrow Width = "narrow" // smallint and integer
	Bigint Width = "bigint"
	Roomy  Width = "roomy" // numeric, floating-point and polymorphic types, which accept a bigint
)

// A NumericType is a type that a number can be passed as.
type NumericType struct {
	OID     uint32
	Name    string
	Width   Width
	IsArray bool
}

// A Table is any relation. The first group of fields comes from tables.sql.
type Table struct {
	OID          uint32
	Schema, Name string
	Label        string // both, quoted as SQL needs them
	Kind         string // pg_class.relkind
	RowType      uint32
	Readable     bool
	Parents      []uint32

	Columns  []*Column // an inherited one is the parent's own *Column
	Children []*Table
	Key      *Key // the key that it is named for, or that a sequence feeds
	Dropped  bool // a sequence that the migration drops
}

// Stores reports whether the table has rows of its own.
func (t *Table) Stores() bool { return t.Kind == "r" || t.Kind == "p" || t.Kind == "f" }

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

// Family returns the table with its partitions and children.
func (t *Table) Family() []*Table {
	all := []*Table{t}
	for _, child := range t.Children {
		all = append(all, child.Family()...)
	}
	return all
}

// An Address is a row of pg_attribute. An inherited one stands for its parent's.
type Address struct {
	Table  uint32
	Number int16
}

// A Column belongs to any relation. The first group of fields comes from columns.sql.
type Column struct {
	Relation     uint32
	Number       int16
	Name, Quoted string
	TypeOID      uint32
	Type         string
	IsText       bool
	Labels       []string // of an enum
	HasDefault   bool
	HasChecks    bool // that read no other column
	Ignored      bool // its comment says that it holds no key, or the request does

	Table                  *Table
	Numeric                NumericType
	Targets, Referrers     []*Column // by foreign keys
	Primary, PartlyPrimary bool
	Indexed, Minted        bool
	Sequence               *Table

	Widened  bool // by the migration
	RuledOut bool // its checks let no ID in
	Key      *Key // whose values it holds
	Verdict  Verdict
	Remark   string // what was seen of its name or values, where that is no evidence
}

// Label returns the column's name after its schema's and its table's.
func (c *Column) Label() string { return c.Table.Label + "." + c.Quoted }

// Narrow reports whether the column is too narrow for an ID, and stays so.
func (c *Column) Narrow() bool { return c.Numeric.Width == Narrow && !c.Widened }

// A Schema is what the catalog says.
type Schema struct {
	*Reader
	Types       map[uint32]NumericType
	NarrowTypes map[string]bool // by name
	Tables      []*Table
	ByOID       map[uint32]*Table
	ByRowType   map[uint32]*Table
	ByName      map[string][]*Table
	Columns     []*Column // of the tables that store rows, each once
	ByAddress   map[Address]*Column
	Keys        []*Key
}

// Load reads the catalog. It changes settings until tx ends.
func Load(ctx context.Context, tx pgx.Tx) (*Schema, error) {
	s := &Schema{Reader: &Reader{tx: tx, Unread: map[string][]string{}}}
	if _, err := tx.Exec(ctx, Query(queries, "settings")); err != nil {
		return nil, err
	}
	for _, load := range []func(context.Context) error{s.loadTypes, s.loadTables, s.loadColumns, s.loadFacts} {
		if err := load(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Schema) loadTypes(ctx context.Context) error {
	types, err := List[NumericType](ctx, s.Reader, queries, "types")
	s.Types, s.NarrowTypes = map[uint32]NumericType{}, map[string]bool{"int": true, "integer": true, "smallint": true, "serial": true}
	for _, t := range types {
		if s.Types[t.OID] = *t; t.Width == Narrow {
			s.NarrowTypes[t.Name] = true
		}
	}
	return err
}

func (s *Schema) loadTables(ctx context.Context) (err error) {
	s.Tables, err = List[Table](ctx, s.Reader, queries, "tables")
	s.ByOID, s.ByRowType, s.ByName = map[uint32]*Table{}, map[uint32]*Table{}, map[string][]*Table{}
	for _, t := range s.Tables {
		s.ByOID[t.OID], s.ByRowType[t.RowType], s.ByName[t.Name] = t, t, append(s.ByName[t.Name], t)
	}
	return err
}

// TableOIDs lists the tables, for a query.
func (s *Schema) TableOIDs() []uint32 {
	oids := make([]uint32, len(s.Tables))
	for i, t := range s.Tables {
		oids[i] = t.OID
	}
	return oids
}

func (s *Schema) loadColumns(ctx context.Context) error {
	columns, err := List[Column](ctx, s.Reader, queries, "columns", s.TableOIDs())
	if err != nil {
		return err
	}
	for _, c := range columns {
		c.Table, c.Numeric = s.ByOID[c.Relation], s.Types[c.TypeOID]
		c.Table.Columns = append(c.Table.Columns, c)
	}
	s.ByAddress = map[Address]*Column{}
	for _, t := range s.Tables {
		for i, c := range t.Columns {
			t.Columns[i] = s.origin(t, c.Name)
			s.ByAddress[Address{t.OID, c.Number}] = t.Columns[i]
			if t.Columns[i] == c && t.Stores() {
				s.Columns = append(s.Columns, c)
			}
		}
		for _, oid := range t.Parents {
			if parent := s.ByOID[oid]; parent != nil {
				parent.Children = append(parent.Children, t)
			}
		}
	}
	return nil
}

// origin returns the column as the highest table that has it declares it. Only that one can be altered.
func (s *Schema) origin(t *Table, name string) *Column {
	for _, oid := range t.Parents {
		if parent := s.ByOID[oid]; parent != nil && parent.Column(name) != nil {
			return s.origin(parent, name)
		}
	}
	return t.Column(name)
}

func (s *Schema) loadFacts(ctx context.Context) error {
	facts, err := List[struct {
		Fact                string
		Relation, Other     uint32
		Number, OtherNumber int16
	}](ctx, s.Reader, queries, "facts")
	for _, fact := range facts {
		c := s.ByAddress[Address{fact.Relation, fact.Number}]
		if c == nil {
			continue
		}
		switch fact.Fact {
		case "refers":
			if target := s.ByAddress[Address{fact.Other, fact.OtherNumber}]; target != nil && target != c {
				c.Targets, target.Referrers = append(c.Targets, target), append(target.Referrers, c)
			}
		case "primary":
			c.Primary = true
		case "partly primary":
			c.PartlyPrimary = true
		case "indexed":
			c.Indexed = c.Indexed || fact.Relation == c.Table.OID
		case "sequence":
			c.Sequence = s.ByOID[fact.Other]
		case "minted":
			c.Minted = true
		}
	}
	return err
}

// Nearest narrows namesakes down to those in the first schema of the path that has any.
func Nearest[T any](namesakes []T, schemaOf func(T) string, path []string) []T {
	for _, schema := range path {
		var found []T
		for _, candidate := range namesakes {
			if schemaOf(candidate) == schema {
				found = append(found, candidate)
			}
		}
		if found != nil {
			return found
		}
	}
	return namesakes
}

// OfTable returns the name of the schema that t is in.
func OfTable(t *Table) string { return t.Schema }

// TableNamed finds the relation that a function's text names. It returns nil if there is none, or no telling which.
func (s *Schema) TableNamed(name, path []string) *Table {
	if len(name) == 0 {
		return nil
	}
	if len(name) > 1 {
		path = name[len(name)-2 : len(name)-1]
	}
	found := Nearest(s.ByName[name[len(name)-1]], OfTable, path)
	if len(found) != 1 || len(name) > 1 && found[0].Schema != path[0] {
		return nil
	}
	return found[0]
}
