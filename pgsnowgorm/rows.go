package pgsnowgorm

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/pgsnow/pgsnow/snowflake"
)

// keyField returns the primary key that the plugin looks after, or nil.
func keyField(model *schema.Schema) *schema.Field {
	if model == nil || model.PrioritizedPrimaryField == nil || !isKey(model.PrioritizedPrimaryField.IndirectFieldType) {
		return nil
	}
	for _, owner := range model.Relationships.BelongsTo {
		for _, reference := range owner.References {
			if reference.ForeignKey == model.PrioritizedPrimaryField {
				return nil
			}
		}
	}
	return model.PrioritizedPrimaryField
}

// isKey reports whether t is an ID, a Key, an Of, or a struct that embeds one.
func isKey(t reflect.Type) bool {
	type textKey interface {
		sql.Scanner
		ID() (snowflake.ID, error)
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[textKey]()) {
		return true
	}
	if t.Kind() == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[sql.Scanner]()) {
		field, _ := t.FieldByName("ID")
		t = field.Type
	}
	return t == reflect.TypeFor[snowflake.ID]()
}

// omitted reports whether Omit or a tag keeps the key out of the INSERT.
func omitted(stmt *gorm.Statement, key *schema.Field) bool {
	columns, _ := stmt.SelectAndOmitColumns(true, false)
	selected, named := columns[key.DBName]
	return named && !selected
}

// row is one of the values that were given to Create.
type row interface {
	// get returns a field's value, or nil if that is zero.
	get(*schema.Field) any
	// set takes a value of the field's own type.
	set(*schema.Field, reflect.Value) error
}

// rowsOf returns a statement's rows. It returns none if one is neither the
// model nor a map, which is GORM's to report.
func rowsOf(stmt *gorm.Statement) []row {
	values := []reflect.Value{stmt.ReflectValue}
	if kind := stmt.ReflectValue.Kind(); kind == reflect.Slice || kind == reflect.Array {
		values = make([]reflect.Value, stmt.ReflectValue.Len())
		for i := range values {
			values[i] = stmt.ReflectValue.Index(i)
		}
	}
	rows := make([]row, len(values))
	for i, v := range values {
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		switch {
		case v.IsValid() && v.Type() == stmt.Schema.ModelType:
			rows[i] = structRow{stmt.Context, v}
		case v.IsValid() && v.Type() == reflect.TypeFor[map[string]any]() && !v.IsNil():
			rows[i] = mapRow(v.Interface().(map[string]any))
		default:
			return nil
		}
	}
	return rows
}

type structRow struct {
	ctx   context.Context
	value reflect.Value
}

func (r structRow) get(field *schema.Field) any {
	if value, zero := field.ValueOf(r.ctx, r.value); !zero {
		return value
	}
	return nil
}

func (r structRow) set(field *schema.Field, value reflect.Value) error {
	if !r.value.CanAddr() {
		return gorm.ErrInvalidValue
	}
	field.ReflectValueOf(r.ctx, r.value).Set(value)
	return nil
}

// mapRow names each field as Go does, or as the table does.
type mapRow map[string]any

func (r mapRow) get(field *schema.Field) any {
	if value := r[r.name(field)]; value != nil && !reflect.ValueOf(value).IsZero() {
		return value
	}
	return nil
}

func (r mapRow) set(field *schema.Field, value reflect.Value) error {
	r[r.name(field)] = value.Interface()
	return nil
}

func (r mapRow) name(field *schema.Field) string {
	if _, ok := r[field.Name]; ok {
		return field.Name
	}
	return field.DBName
}

// getKey returns a row's plain ID, or zero if it holds none.
func getKey(r row, key *schema.Field) (id snowflake.ID) {
	if value, err := driver.DefaultParameterConverter.ConvertValue(r.get(key)); err == nil {
		_ = id.Scan(value) // an error leaves id zero
	}
	return id
}

func setKey(r row, key *schema.Field, id snowflake.ID) error {
	value := reflect.New(key.IndirectFieldType)
	if err := value.Interface().(sql.Scanner).Scan(id.Int64()); err != nil {
		return err
	}
	if key.FieldType.Kind() != reflect.Pointer {
		value = value.Elem()
	}
	return r.set(key, value)
}
