package snowflake

import (
	"database/sql/driver"

	"github.com/jackc/pgx/v5/pgtype"
)

// NullID is an [ID] that may be absent. The zero NullID is NULL in SQL, null in
// JSON and empty as text. Its methods accept what ID's do, and an error leaves
// it unchanged.
type NullID struct {
	ID    ID
	Valid bool // whether ID is set
}

// String returns the ID in decimal, or "null".
func (n NullID) String() string {
	if !n.Valid {
		return "null"
	}
	return n.ID.String()
}

// Value implements [driver.Valuer].
func (n NullID) Value() (driver.Value, error) {
	if !n.Valid {
		return nil, nil
	}
	return n.ID.Value()
}

// Scan implements [database/sql.Scanner].
func (n *NullID) Scan(src any) error {
	if src == nil {
		return n.clear()
	}
	return n.validUnless(n.ID.Scan(src))
}

// Int64Value implements [pgtype.Int64Valuer].
func (n NullID) Int64Value() (pgtype.Int8, error) {
	if !n.Valid {
		return pgtype.Int8{}, nil
	}
	return n.ID.Int64Value()
}

// TextValue implements [pgtype.TextValuer].
func (n NullID) TextValue() (pgtype.Text, error) {
	if !n.Valid {
		return pgtype.Text{}, nil
	}
	return n.ID.TextValue()
}

// ScanInt64 implements [pgtype.Int64Scanner].
func (n *NullID) ScanInt64(v pgtype.Int8) error {
	if !v.Valid {
		return n.clear()
	}
	return n.validUnless(n.ID.ScanInt64(v))
}

// ScanFloat64 implements [pgtype.Float64Scanner].
func (n *NullID) ScanFloat64(v pgtype.Float8) error {
	if !v.Valid {
		return n.clear()
	}
	return n.validUnless(n.ID.ScanFloat64(v))
}

// ScanNumeric implements [pgtype.NumericScanner].
func (n *NullID) ScanNumeric(v pgtype.Numeric) error {
	if !v.Valid {
		return n.clear()
	}
	return n.validUnless(n.ID.ScanNumeric(v))
}

// MarshalJSON implements [encoding/json.Marshaler].
func (n NullID) MarshalJSON() ([]byte, error) {
	if !n.Valid {
		return []byte("null"), nil
	}
	return n.ID.MarshalJSON()
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (n *NullID) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return n.clear()
	}
	return n.validUnless(n.ID.UnmarshalJSON(data))
}

// MarshalText implements [encoding.TextMarshaler].
func (n NullID) MarshalText() ([]byte, error) {
	if !n.Valid {
		return []byte{}, nil
	}
	return n.ID.MarshalText()
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *NullID) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return n.clear()
	}
	return n.validUnless(n.ID.UnmarshalText(text))
}

// UnmarshalParam is [NullID.UnmarshalText] for gin's paths, queries and forms.
func (n *NullID) UnmarshalParam(s string) error { return n.UnmarshalText([]byte(s)) }

func (n *NullID) clear() error {
	*n = NullID{}
	return nil
}

func (n *NullID) validUnless(err error) error {
	if err == nil {
		n.Valid = true
	}
	return err
}
