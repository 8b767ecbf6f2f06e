package snowflake

import (
	"database/sql/driver"

	"github.com/jackc/pgx/v5/pgtype"
)

// errNegativeKey shows no value in any form, so that pgx's two hot paths make no call.
var errNegativeKey error = &valueError{why: whyNegative}

// Value implements [driver.Valuer]. The value is the plain ID, as an int64.
func (k Of[T]) Value() (driver.Value, error) {
	v, err := k.ID.Value()
	return v, hideFor[T](err)
}

// Scan implements [database/sql.Scanner]. It accepts what [ID.Scan] does, so
// decimal text and not T's form, and also a key of the same entity.
func (k *Of[T]) Scan(src any) error {
	if id, ok := src.(int64); ok && id >= 0 {
		k.ID = ID(id)
		return nil
	}
	// After a bulk insert ent hands back its own type, which embeds a key, or a pointer to that.
	if holder, ok := src.(interface{ key() Of[T] }); ok {
		if isNilPointer(holder) {
			return errNull
		}
		src = holder.key().ID
	}
	return hideFor[T](k.ID.Scan(src))
}

func (k Of[T]) key() Of[T] { return k }

// Int64Value implements [pgtype.Int64Valuer], as [ID.Int64Value] does.
func (k Of[T]) Int64Value() (pgtype.Int8, error) {
	if k.ID < 0 {
		return pgtype.Int8{}, errNegativeKey
	}
	return pgtype.Int8{Int64: int64(k.ID), Valid: true}, nil
}

// TextValue implements [pgtype.TextValuer], as [ID.TextValue] does. The text is
// the plain ID in decimal, which SQL can cast to bigint.
func (k Of[T]) TextValue() (pgtype.Text, error) {
	v, err := k.ID.TextValue()
	return v, hideFor[T](err)
}

// ScanInt64 implements [pgtype.Int64Scanner], as [ID.ScanInt64] does.
func (k *Of[T]) ScanInt64(v pgtype.Int8) error {
	if !v.Valid {
		return errNull
	}
	if v.Int64 < 0 {
		return errNegativeKey
	}
	k.ID = ID(v.Int64)
	return nil
}

// ScanFloat64 implements [pgtype.Float64Scanner], as [ID.ScanFloat64] does.
func (k *Of[T]) ScanFloat64(v pgtype.Float8) error { return hideFor[T](k.ID.ScanFloat64(v)) }

// ScanNumeric implements [pgtype.NumericScanner], as [ID.ScanNumeric] does.
func (k *Of[T]) ScanNumeric(v pgtype.Numeric) error { return hideFor[T](k.ID.ScanNumeric(v)) }

// GormDataType gives GORM the column's type, so that a key needs no tag.
func (Of[T]) GormDataType() string { return "bigint" }

// ListOf is a PostgreSQL bigint[] of one entity's keys, as in "WHERE id = ANY($1)".
// It behaves as [IDs] does, so a nil ListOf goes to the database as the empty array.
//
// A query builder that expands a slice into "IN ($1, $2)" wants a plain []Of[T].
type ListOf[T Entity] []Of[T]

// Value implements [driver.Valuer], as [IDs.Value] does.
func (l ListOf[T]) Value() (driver.Value, error) {
	v, err := arrayLiteral(len(l), func(i int) (ID, error) { return l[i].ID, nil })
	return v, hideFor[T](err)
}

// Scan implements [database/sql.Scanner], as [IDs.Scan] does.
func (l *ListOf[T]) Scan(src any) error {
	return hideFor[T](scanArray(l, src, func(element string) (Of[T], error) {
		id, err := Parse(element)
		return Of[T]{ID: id}, err
	}))
}

// SetDimensions implements [pgtype.ArraySetter], as [IDs.SetDimensions] does.
func (l *ListOf[T]) SetDimensions(dimensions []pgtype.ArrayDimension) error {
	return setDimensions(l, dimensions)
}

// ScanIndex implements [pgtype.ArraySetter].
func (l *ListOf[T]) ScanIndex(i int) any { return &(*l)[i] }

// ScanIndexType implements [pgtype.ArraySetter].
func (l *ListOf[T]) ScanIndexType() any { return new(Of[T]) }
