package check

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

var (
	//go:embed sql/begin_catalog.sql
	beginCatalogSQL string
	//go:embed sql/types.sql
	typesSQL string
	//go:embed sql/columns.sql
	columnsSQL string
	//go:embed sql/functions.sql
	functionsSQL string
)

// A width says whether a type can hold a key.
type width string

const (
	narrow width = "narrow" // smallint or integer
	float  width = "float"  // it rounds a key
	bigint width = "bigint"
)

type dataType struct {
	OID   uint32
	Name  string
	Width width
}

func (t dataType) losesKeys() bool { return t.Width == narrow || t.Width == float }

// A role says what is known of a column's values.
type role string

const (
	key         role = "key"
	otherBigint role = "bigint"
	narrowKey   role = "narrow key" // of a table that has not been adopted
)

type columnID struct {
	Relation uint32
	Number   int
}

type column struct {
	columnID
	Schema, Table, Name string
	Role                role
	Minted              bool // its default is next_id()

	values value // shared by all queries
	used   bool  // by some query
}

func (c *column) String() string { return string(sqltext.Ident(c.Schema, c.Table, c.Name)) }

// A function is a row of functions.sql.
type function struct {
	OID                      uint32
	Name                     string
	Casts, Adds, TakesNarrow bool
	Alike                    []int
	ReturnsAlike             bool
}

// A catalog is what the trees refer to by number.
type catalog struct {
	types       map[uint32]dataType
	functions   map[uint32]function
	takesNarrow map[string]bool // by a function's name
	columns     []*column
	byID        map[columnID]*column
}

func readCatalog(ctx context.Context, conn *pgx.Conn, schema string) (*catalog, error) {
	c := &catalog{types: map[uint32]dataType{}, functions: map[uint32]function{}, takesNarrow: map[string]bool{}, byID: map[columnID]*column{}}
	return c, pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: beginCatalogSQL}, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, typesSQL) // CollectRows reports the error
		types, err := pgx.CollectRows(rows, pgx.RowToStructByPos[dataType])
		if err != nil {
			return err
		}
		oids := map[width][]uint32{}
		for _, t := range types {
			c.types[t.OID], oids[t.Width] = t, append(oids[t.Width], t.OID)
		}
		rows, _ = tx.Query(ctx, functionsSQL, oids[narrow])
		functions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[function])
		if err != nil {
			return err
		}
		for _, f := range functions {
			c.functions[f.OID], c.takesNarrow[f.Name] = f, c.takesNarrow[f.Name] || f.TakesNarrow
		}
		rows, _ = tx.Query(ctx, columnsSQL, oids[bigint], oids[narrow], schema)
		c.columns, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*column, error) {
			col := &column{}
			col.values.column = col
			err := row.Scan(&col.Relation, &col.Number, &col.Schema, &col.Table, &col.Name, &col.Role, &col.Minted)
			c.byID[col.columnID] = col
			return col, err
		})
		if err != nil {
			return err
		}
		// These are the columns that the plan would follow a key into, such as those that a trigger fills.
		holders, err := suspect.Holders(ctx, tx)
		for holder := range holders {
			if col := c.byID[columnID{holder.Table, int(holder.Number)}]; col != nil && col.Role == otherBigint {
				col.Role = key
			}
		}
		return err
	})
}

// addKeys marks the columns that the user has named as keys. A name without a schema counts in every schema.
func (c *catalog) addKeys(names []string) error {
	for _, name := range names {
		parts, err := sqltext.ParseName(name, 2, 3, "notes.author")
		if err != nil {
			return err
		}
		found, last := false, len(parts)-1
		for _, col := range c.columns {
			if col.Role != narrowKey && col.Name == parts[last] && col.Table == parts[last-1] && (last == 1 || col.Schema == parts[0]) {
				col.Role, found = key, true
			}
		}
		if !found {
			return fmt.Errorf("%w: this database has no bigint column %s", pg.ErrInvalidConfig, name)
		}
	}
	return nil
}

func (c *catalog) withRole(r role) (columns []*column) {
	for _, col := range c.columns {
		if col.Role == r {
			columns = append(columns, col)
		}
	}
	return columns
}
