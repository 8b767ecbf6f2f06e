package snowflake

import (
	"cmp"
	"encoding/json"
	"strconv"
)

// ID is a Snowflake ID: a non-negative int64 that sorts by time.
//
// The zero ID is an ordinary value and goes to the database as 0, not NULL, so
// that "WHERE id > $1" with a zero cursor returns the first page. For NULL use
// *ID or [NullID].
//
// A negative ID can only come from a conversion. Marshalling one, or sending
// it to a database, is an [ErrInvalidID].
//
// Do not declare "type UserID snowflake.ID". That type has none of ID's methods,
// so in JSON it is a number, which JavaScript rounds. Use a [Key].
type ID int64

// maxDigits is the length of the largest ID in decimal.
const maxDigits = 19

// Int64 returns id as an int64.
func (id ID) Int64() int64 { return int64(id) }

// String returns id in decimal.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// Compare returns -1, 0 or 1, in the order of the IDs.
func (id ID) Compare(other ID) int { return cmp.Compare(id, other) }

func (id ID) check() error {
	if id < 0 {
		return invalidID(id.String(), whyNegative)
	}
	return nil
}

// AppendText implements [encoding.TextAppender]. The text is decimal.
func (id ID) AppendText(b []byte) ([]byte, error) {
	if err := id.check(); err != nil {
		return b, err
	}
	return strconv.AppendInt(b, int64(id), 10), nil
}

// MarshalText implements [encoding.TextMarshaler]. The text is decimal.
func (id ID) MarshalText() ([]byte, error) {
	return id.AppendText(make([]byte, 0, maxDigits))
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It accepts what [Parse]
// accepts, and leaves id unchanged on an error.
func (id *ID) UnmarshalText(text []byte) error {
	return id.set(parseDecimal(text))
}

// UnmarshalParam is [ID.UnmarshalText] for gin's paths, queries and forms.
// Without it gin would read an ID as any integer, and accept "-5" and "".
func (id *ID) UnmarshalParam(s string) error { return id.set(Parse(s)) }

// MarshalJSON implements [json.Marshaler]. The result is a string, because
// JavaScript rounds numbers above 2^53.
func (id ID) MarshalJSON() ([]byte, error) {
	b, err := id.AppendText(append(make([]byte, 0, maxDigits+2), '"'))
	if err != nil {
		return nil, err
	}
	return append(b, '"'), nil
}

// UnmarshalJSON implements [json.Unmarshaler]. It accepts a string that [Parse]
// accepts, or a number in plain digits. Null and errors leave id unchanged.
func (id *ID) UnmarshalJSON(data []byte) error {
	if n := len(data); n >= 2 && data[0] == '"' && data[n-1] == '"' {
		if v, ok := fastDecimal(data[1 : n-1]); ok {
			*id = v
			return nil
		}
		var text string // may hold escapes
		if json.Unmarshal(data, &text) != nil {
			return invalidID(string(data), "it is not valid JSON")
		}
		return id.set(Parse(text))
	}
	if string(data) == "null" {
		return nil
	}
	return id.set(parseDecimal(data))
}

// set stores v unless err is set, and returns err.
func (id *ID) set(v ID, err error) error {
	if err == nil {
		*id = v
	}
	return err
}
