package snowflake

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"

	"github.com/jackc/pgx/v5/pgtype"
)

// bun pastes an error of Value into its SQL, so these hold no part of the key, and no quote.
var (
	errEmptyKey error = &valueError{why: "the key is empty; for NULL use a nil *Key"}
	errBadKey   error = &valueError{why: "the text is not a key of this entity; ParseKey tells why"}
)

// idForSQL is [Key.ID] with errors that are safe on their way to the database.
func (k Key[T]) idForSQL() (ID, error) {
	id, err := k.ID()
	switch {
	case !errors.Is(err, ErrInvalidID):
		return id, err
	case k == "":
		return 0, errEmptyKey
	}
	return 0, errBadKey
}

// Value implements [driver.Valuer]. The value is the plain ID, as an int64. An empty
// or wrong key is an [ErrInvalidID], which repeats no part of the key.
//
// With an error the value is -1, which no row has. GORM drops the error, and would
// turn nil into IS NULL.
func (k Key[T]) Value() (driver.Value, error) {
	id, err := k.idForSQL()
	if err != nil {
		return noRow, err
	}
	return int64(id), nil
}

// Int64Value implements [pgtype.Int64Valuer], pgx's fast path for [Key.Value].
func (k Key[T]) Int64Value() (pgtype.Int8, error) {
	id, err := k.idForSQL()
	if err != nil {
		return pgtype.Int8{}, err
	}
	return id.Int64Value()
}

// TextValue implements [pgtype.TextValuer]. As a text parameter too a key is its
// plain ID, in decimal. To send the public text, pass string(key).
func (k Key[T]) TextValue() (pgtype.Text, error) {
	id, err := k.idForSQL()
	if err != nil {
		return pgtype.Text{}, err
	}
	return id.TextValue()
}

// Scan implements [database/sql.Scanner]. It accepts an int64, which is how drivers
// give a bigint, and text as [Key.UnmarshalText] does. So a masked key takes no decimal
// text: copiers and binders call Scan too, with what a client sent.
//
// NULL is an error. An error leaves k unchanged.
func (k *Key[T]) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		return errNull
	case int64:
		return k.ScanInt64(pgtype.Int8{Int64: src, Valid: true})
	case string:
		return k.UnmarshalParam(src)
	case []byte:
		return k.UnmarshalText(src)
	case interface{ key() Key[T] }: // a key, a struct that embeds one as ent needs, or a pointer to either
		if isNilPointer(src) {
			return errNull
		}
		return k.UnmarshalParam(string(src.key()))
	}
	return fmt.Errorf("%w: cannot scan a %T into a key; select a bigint", ErrInvalidID, src)
}

func (k Key[T]) key() Key[T] { return k }

func isNilPointer(v any) bool {
	value := reflect.ValueOf(v)
	return value.Kind() == reflect.Pointer && value.IsNil()
}

// ScanInt64 implements [pgtype.Int64Scanner], pgx's fast path for [Key.Scan].
func (k *Key[T]) ScanInt64(v pgtype.Int8) error {
	if !v.Valid {
		return errNull
	}
	text, err := formOf[T]().Format(ID(v.Int64)) // as in KeyOf, with fewer calls for each row
	if err == nil {
		*k = Key[T](text)
	}
	return err
}

// ScanFloat64 implements [pgtype.Float64Scanner], as [ID.ScanFloat64] does.
func (k *Key[T]) ScanFloat64(v pgtype.Float8) error {
	var id ID
	err := id.ScanFloat64(v)
	return k.set(id, hideFor[T](err))
}

// ScanNumeric implements [pgtype.NumericScanner], as [ID.ScanNumeric] does.
func (k *Key[T]) ScanNumeric(v pgtype.Numeric) error {
	var id ID
	err := id.ScanNumeric(v)
	return k.set(id, hideFor[T](err))
}

// GormDataType gives GORM the column's type, so that a key needs no tag.
func (Key[T]) GormDataType() string { return "bigint" }

// Keys is a PostgreSQL bigint[] of one entity's keys, as in "WHERE id = ANY($1)".
// It behaves as [IDs] does, so a nil Keys goes to the database as the empty array.
//
// A query builder that expands a slice into "IN ($1, $2)" wants a plain []Key[T].
type Keys[T Entity] []Key[T]

// Value implements [driver.Valuer]. The value is an array literal of the plain IDs.
// One bad key is an error, and the value is then {-1}, for the reason that [Key.Value] gives.
func (l Keys[T]) Value() (driver.Value, error) {
	return arrayLiteral(len(l), func(i int) (ID, error) { return l[i].idForSQL() })
}

// Scan implements [database/sql.Scanner], as [IDs.Scan] does. It also accepts a text[] of keys.
//
// Drivers give a bigint[] as text, so unlike [Key.Scan] it has to take plain IDs in
// text such as {1,2}. Never call it with what a client sent.
func (l *Keys[T]) Scan(src any) error {
	return hideFor[T](scanArray(l, src, func(element string) (Key[T], error) {
		if id, ok := fastDecimal(element); ok {
			return KeyOf[T](id)
		}
		return ParseKey[T](element)
	}))
}

// GormDataType gives GORM the column's type, so that an array needs no tag.
func (Keys[T]) GormDataType() string { return "bigint[]" }

// SetDimensions implements [pgtype.ArraySetter], as [IDs.SetDimensions] does.
func (l *Keys[T]) SetDimensions(dimensions []pgtype.ArrayDimension) error {
	return setDimensions(l, dimensions)
}

// ScanIndex implements [pgtype.ArraySetter].
func (l *Keys[T]) ScanIndex(i int) any { return &(*l)[i] }

// ScanIndexType implements [pgtype.ArraySetter].
func (l *Keys[T]) ScanIndexType() any { return new(Key[T]) }
