package pgsnowgorm

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/pgsnow/pgsnow/snowflake"
)

// insertAndSettle runs GORM's own insert, and leaves no row with another's key or
// with a minted key that was not stored.
//
// GORM hands out the rows of RETURNING by position, which goes wrong as soon as
// ON CONFLICT leaves one out. So here they are read apart, and then matched.
func insertAndSettle(tx *gorm.DB, insert func(*gorm.DB)) {
	stmt := tx.Statement
	key := keyField(stmt.Schema)
	if key == nil {
		insert(tx)
		return
	}
	rows := rowsOf(stmt)
	if tx.Error != nil || len(rows) == 0 || !needsMatching(stmt, key, rows[0]) {
		if insert(tx); tx.Error != nil {
			forget(tx, key, rows)
		}
		return
	}
	fields := askFor(stmt, key)
	stored := insertApart(tx, insert)
	switch {
	case tx.Error != nil:
		forget(tx, key, rows)
	case tx.DryRun:
	case len(stored) == len(rows): // none was left out, so position is right
		for i, r := range rows {
			copyFields(tx, fields, stored[i], r)
		}
	default:
		forget(tx, key, matchByKey(tx, key, fields, stored, rows))
	}
}

// needsMatching reports whether GORM cannot be left to read the keys back.
func needsMatching(stmt *gorm.Statement, key *schema.Field, first row) bool {
	if r, isStruct := first.(structRow); isStruct && !r.value.CanAddr() {
		return false // nothing can be written to it
	}
	_, isMap := first.(mapRow) // GORM would append the returned rows to a slice of maps
	_, conflicts := stmt.Clauses["ON CONFLICT"]
	return conflicts || isMap || omitted(stmt, key) && key.Readable
}

// askFor makes the statement return the key, beside what it would return anyway.
// It returns the fields of those columns.
func askFor(stmt *gorm.Statement, key *schema.Field) (fields []*schema.Field) {
	asked, given := stmt.Clauses["RETURNING"].Expression.(clause.Returning)
	columns := slices.Clone(asked.Columns)
	if !given {
		for _, field := range stmt.Schema.FieldsWithDefaultDBValue {
			if field.Readable {
				columns = append(columns, clause.Column{Name: field.DBName})
			}
		}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(columns, func(c clause.Column) bool { return c.Name == name })
	}
	all := given && len(columns) == 0 || has("*")
	if !all && !has(key.DBName) {
		columns = append(columns, clause.Column{Name: key.DBName})
	}
	delete(stmt.Clauses, "RETURNING")
	stmt.AddClause(clause.Returning{Columns: columns})

	for _, name := range stmt.Schema.DBNames {
		if field := stmt.Schema.FieldsByDBName[name]; field.Readable && (all || has(name)) {
			fields = append(fields, field)
		}
	}
	return fields
}

// insertApart runs the insert, and returns what it returned in new structs.
func insertApart(tx *gorm.DB, insert func(*gorm.DB)) []structRow {
	// A dry run builds the SQL from the caller's rows. The real one finds it built.
	config, dry := tx.Config, *tx.Config
	dry.DryRun = true
	tx.Config = &dry
	insert(tx)
	tx.Config = config

	stmt := tx.Statement
	dest, value := stmt.Dest, stmt.ReflectValue
	defer func() { stmt.Dest, stmt.ReflectValue = dest, value }()
	returned := reflect.New(reflect.SliceOf(stmt.Schema.ModelType))
	stmt.Dest, stmt.ReflectValue = returned.Interface(), returned.Elem()
	insert(tx)

	stored := make([]structRow, returned.Elem().Len())
	for i := range stored {
		stored[i] = structRow{stmt.Context, returned.Elem().Index(i)}
	}
	return stored
}

// matchByKey copies each stored row to the row with its key, and returns the rows that got none.
func matchByKey(tx *gorm.DB, key *schema.Field, fields []*schema.Field, stored []structRow, rows []row) (unmatched []row) {
	byKey, holders := map[snowflake.ID]structRow{}, map[snowflake.ID]int{}
	for _, s := range stored {
		byKey[getKey(s, key)] = s
	}
	for _, r := range rows {
		holders[getKey(r, key)]++
	}
	for _, r := range rows {
		id := getKey(r, key)
		if s, found := byKey[id]; !found {
			unmatched = append(unmatched, r)
		} else if holders[id] == 1 { // parts of a composite key can repeat
			copyFields(tx, fields, s, r)
		}
	}
	return unmatched
}

func copyFields(tx *gorm.DB, fields []*schema.Field, from structRow, to row) {
	for _, field := range fields {
		_ = tx.AddError(to.set(field, field.ReflectValueOf(from.ctx, from.value)))
	}
}

// forget zeroes the keys that this statement minted for rows.
func forget(tx *gorm.DB, key *schema.Field, rows []row) {
	setting, _ := tx.InstanceGet(mintedSetting)
	minted, _ := setting.(map[snowflake.ID]bool)
	for _, r := range rows {
		if minted[getKey(r, key)] {
			_ = r.set(key, reflect.Zero(key.FieldType)) // it was set once, so it can be again
		}
	}
}
