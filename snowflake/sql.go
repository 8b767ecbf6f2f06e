package snowflake

import (
	"database/sql/driver"
	"fmt"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"
)

var errNull = fmt.Errorf("%w: the value is NULL; scan into a *Key, *Of or *ID variable, or a NullID", ErrInvalidID)

// Value returns these with an error, and never nil: GORM drops the error, and would write IS NULL.
const (
	noRow  = int64(-1)
	noRows = "{-1}"
)

// Value implements [driver.Valuer]. The value is an int64, for zero too.
func (id ID) Value() (driver.Value, error) {
	if err := id.check(); err != nil {
		return noRow, err
	}
	return int64(id), nil
}

// Scan implements [database/sql.Scanner]. It accepts an integer, decimal text,
// and a float64 that is whole and below 2^53. NULL is an error. An error leaves
// id unchanged.
func (id *ID) Scan(src any) error {
	switch v := src.(type) {
	case int64:
		return id.set(ID(v), ID(v).check())
	case []byte:
		return id.set(parseDecimal(v))
	case string:
		return id.set(Parse(v))
	case float64:
		return id.set(fromFloat(v))
	case ID:
		return id.set(v, v.check())
	case *ID: // ent hands an ID back this way after a bulk insert
		if v == nil {
			return errNull
		}
		return id.set(*v, v.check())
	case int:
		return id.set(ID(v), ID(v).check())
	case int32:
		return id.set(ID(v), ID(v).check())
	case uint64:
		return id.set(Parse(strconv.FormatUint(v, 10)))
	case nil:
		return errNull
	}
	return fmt.Errorf("%w: cannot scan a %T; select a bigint", ErrInvalidID, src)
}

func fromFloat(f float64) (ID, error) {
	if f >= 0 && f < exactFloats && f == math.Trunc(f) {
		return ID(f), nil
	}
	text := strconv.FormatFloat(f, 'g', -1, 64)
	switch {
	case f < 0:
		return 0, invalidID(text, whyNegative)
	case f >= exactFloats:
		return 0, lostDigits(text)
	}
	return 0, invalidID(text, "it is not a whole number")
}

// Int64Value implements [pgtype.Int64Valuer], pgx's fast path for [ID.Value].
func (id ID) Int64Value() (pgtype.Int8, error) {
	if err := id.check(); err != nil {
		return pgtype.Int8{}, err
	}
	return pgtype.Int8{Int64: int64(id), Valid: true}, nil
}

// TextValue implements [pgtype.TextValuer], so that an ID can be a text
// parameter, as in set_config('app.tenant', $1, true). The text is decimal.
func (id ID) TextValue() (pgtype.Text, error) {
	if err := id.check(); err != nil {
		return pgtype.Text{}, err
	}
	return pgtype.Text{String: id.String(), Valid: true}, nil
}

// ScanInt64 implements [pgtype.Int64Scanner], pgx's fast path for [ID.Scan].
func (id *ID) ScanInt64(v pgtype.Int8) error {
	if !v.Valid {
		return errNull
	}
	return id.set(ID(v.Int64), ID(v.Int64).check())
}

// ScanFloat64 implements [pgtype.Float64Scanner]. Without it pgx would pass a
// rounded double precision value to [ID.ScanInt64] as if it were exact.
func (id *ID) ScanFloat64(v pgtype.Float8) error {
	if !v.Valid {
		return errNull
	}
	return id.set(fromFloat(v.Float64))
}

// ScanNumeric implements [pgtype.NumericScanner]. Without it pgx would round a
// numeric value on its way to [ID.ScanFloat64].
func (id *ID) ScanNumeric(v pgtype.Numeric) error {
	src, err := v.Value()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidID, err)
	}
	return id.Scan(src)
}
