package suspect

import (
	"context"
	"slices"
)

// A width says what a type does with an ID. It is empty for types that take no number.
type width string

const (
	narrow width = "narrow" // smallint and integer
	bigint width = "bigint"
	roomy  width = "roomy" // numeric, floating-point and polymorphic types, which accept a bigint
)

type numericType struct {
	OID     uint32
	Name    string
	Width   width
	IsArray bool
}

// A table is any relation. Its exported fields come from tables.sql.
type table struct {
	OID          uint32
	Schema, Name string
	Label        string // both, quoted as SQL needs them
	Kind         string // pg_class.relkind
	RowType      uint32
	Readable     bool
	Parents      []uint32

	columns  []*column // an inherited one is the parent's own *column
	children []*table
	key      *key // the key that it is named for, or that a sequence feeds
	dropped  bool // a sequence that the migration drops
}

func (t *table) stores() bool { return t.Kind == "r" || t.Kind == "p" || t.Kind == "f" }

func (t *table) column(name string) *column {
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return c.Name == name }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

// family returns the table with its partitions and children.
func (t *table) family() []*table {
	all := []*table{t}
	for _, child := range t.children {
		all = append(all, child.family()...)
	}
	return all
}

// A column's exported fields come from columns.sql.
type column struct {
	Relation     uint32
	Number       int16
	Name, Quoted string
	TypeOID      uint32
	Type         string
	IsText       bool
	Labels       []string // of an enum
	HasDefault   bool
	Ignored      bool // its comment says that it holds no key

	table                  *table
	numeric                numericType
	targets, referrers     []*column // by foreign keys
	primary, partlyPrimary bool
	indexed, minted        bool
	sequence               *table

	widened bool // by the migration
	place   place
	verdict verdict
}

func (c *column) label() string { return c.table.Label + "." + c.Quoted }

// schema is what the catalog says.
type schema struct {
	types       map[uint32]numericType
	narrowTypes map[string]bool // by name
	tables      []*table
	byOID       map[uint32]*table
	byRowType   map[uint32]*table
	byName      map[string][]*table
	columns     []*column // of the tables that store rows, each once
	byNumber    map[Column]*column
	routines    []*routine // the user's own
	callable    map[string][]*routine
}

func (f *finder) loadTables(ctx context.Context) error {
	if _, err := f.tx.Exec(ctx, query("settings")); err != nil {
		return err
	}
	types, err := list[numericType](ctx, &f.reader, "types")
	if err != nil {
		return err
	}
	f.types, f.narrowTypes = map[uint32]numericType{}, map[string]bool{"int": true, "integer": true, "smallint": true, "serial": true}
	for _, t := range types {
		if f.types[t.OID] = *t; t.Width == narrow {
			f.narrowTypes[t.Name] = true
		}
	}

	if f.tables, err = list[table](ctx, &f.reader, "tables"); err != nil {
		return err
	}
	f.byOID, f.byRowType, f.byName = map[uint32]*table{}, map[uint32]*table{}, map[string][]*table{}
	for _, t := range f.tables {
		f.byOID[t.OID], f.byRowType[t.RowType], f.byName[t.Name] = t, t, append(f.byName[t.Name], t)
	}
	if err := f.loadColumns(ctx); err != nil {
		return err
	}
	return f.loadFacts(ctx)
}

func (s *schema) tableOIDs() []uint32 {
	oids := make([]uint32, len(s.tables))
	for i, t := range s.tables {
		oids[i] = t.OID
	}
	return oids
}

func (f *finder) loadColumns(ctx context.Context) error {
	columns, err := list[column](ctx, &f.reader, "columns", f.tableOIDs())
	if err != nil {
		return err
	}
	for _, c := range columns {
		c.table, c.numeric = f.byOID[c.Relation], f.types[c.TypeOID]
		c.place = place{column: c, narrow: c.numeric.Width == narrow}
		c.table.columns = append(c.table.columns, c)
	}
	f.byNumber = map[Column]*column{}
	for _, t := range f.tables {
		for i, c := range t.columns {
			t.columns[i] = f.origin(t, c.Name)
			f.byNumber[Column{t.OID, c.Number}] = t.columns[i]
			if t.columns[i] == c && t.stores() {
				f.columns = append(f.columns, c)
			}
		}
		for _, oid := range t.Parents {
			if parent := f.byOID[oid]; parent != nil {
				parent.children = append(parent.children, t)
			}
		}
	}
	return nil
}

// origin returns the column as the highest table that has it declares it. Only that one can be altered.
func (s *schema) origin(t *table, name string) *column {
	for _, oid := range t.Parents {
		if parent := s.byOID[oid]; parent != nil && parent.column(name) != nil {
			return s.origin(parent, name)
		}
	}
	return t.column(name)
}

func (f *finder) loadFacts(ctx context.Context) error {
	facts, err := list[struct {
		Fact                string
		Relation, Other     uint32
		Number, OtherNumber int16
	}](ctx, &f.reader, "facts")
	for _, fact := range facts {
		c := f.byNumber[Column{fact.Relation, fact.Number}]
		if c == nil {
			continue
		}
		switch fact.Fact {
		case "refers":
			if target := f.byNumber[Column{fact.Other, fact.OtherNumber}]; target != nil && target != c {
				c.targets, target.referrers = append(c.targets, target), append(target.referrers, c)
			}
		case "primary":
			c.primary = true
		case "partly primary":
			c.partlyPrimary = true
		case "indexed":
			c.indexed = c.indexed || fact.Relation == c.table.OID
		case "sequence":
			c.sequence = f.byOID[fact.Other]
		case "minted":
			c.minted = true
		}
	}
	return err
}

// nearest narrows namesakes down to those in the first schema of the path that has any.
func nearest[T any](namesakes []T, schemaOf func(T) string, path []string) []T {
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

func schemaOfTable(t *table) string { return t.Schema }

// tableNamed finds the relation that a function's text names. It returns nil if there is none, or no telling which.
func (s *schema) tableNamed(name, path []string) *table {
	if len(name) == 0 {
		return nil
	}
	if len(name) > 1 {
		path = name[len(name)-2 : len(name)-1]
	}
	found := nearest(s.byName[name[len(name)-1]], schemaOfTable, path)
	if len(found) != 1 || len(name) > 1 && found[0].Schema != path[0] {
		return nil
	}
	return found[0]
}
