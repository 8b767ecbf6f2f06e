package snowflake

import (
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// IDs is a PostgreSQL bigint[], as in "WHERE id = ANY($1)". Unlike a plain
// []ID it works in every pgx query mode and through database/sql.
//
// A nil IDs goes to the database as the empty array, not NULL: otherwise
// "id <> ALL($1)" with nothing to leave out would return no rows. For NULL use
// a nil *IDs.
//
// A query builder that expands a slice into "IN ($1, $2)" wants a plain []ID.
type IDs []ID

// Value implements [driver.Valuer]. The value is an array literal.
func (ids IDs) Value() (driver.Value, error) {
	return arrayLiteral(len(ids), func(i int) (ID, error) { return ids[i], nil })
}

func arrayLiteral(length int, element func(i int) (ID, error)) (driver.Value, error) {
	b := append(make([]byte, 0, 2+length*(maxDigits+1)), '{')
	for i := range length {
		if i > 0 {
			b = append(b, ',')
		}
		id, err := element(i)
		if err == nil {
			b, err = id.AppendText(b)
		}
		if err != nil {
			return noRows, fmt.Errorf("element %d: %w", i+1, err)
		}
	}
	return string(append(b, '}')), nil
}

// Scan implements [database/sql.Scanner]. It accepts a one-dimensional array
// without NULL elements; a NULL array gives nil. It never writes to the slice
// that ids held before, and an error leaves ids unchanged.
func (ids *IDs) Scan(src any) error { return scanArray(ids, src, Parse) }

func scanArray[S ~[]E, E any](list *S, src any, parse func(element string) (E, error)) error {
	switch v := src.(type) {
	case nil:
		*list = nil
		return nil
	case string:
		return scanLiteral(list, v, parse)
	case []byte:
		return scanLiteral(list, string(v), parse)
	}
	return fmt.Errorf("%w: cannot scan a %T into an array; select a bigint[]", ErrInvalidID, src)
}

func scanLiteral[S ~[]E, E any](list *S, literal string, parse func(element string) (E, error)) error {
	s := literal
	if strings.HasPrefix(s, "[") { // bounds other than the usual: [0:1]={7,8}
		_, s, _ = strings.Cut(s, "]=")
	}
	s, opened := strings.CutPrefix(s, "{")
	s, closed := strings.CutSuffix(s, "}")
	if !opened || !closed || strings.HasPrefix(s, "{") {
		return invalidID(literal, "want a one-dimensional array such as {1,2,3}")
	}
	if s == "" {
		*list = S{}
		return nil
	}
	out := make(S, 0, strings.Count(s, ",")+1)
	for element := range strings.SplitSeq(s, ",") {
		if element == "NULL" {
			return fmt.Errorf("element %d: %w: it is NULL; drop those with array_remove(..., NULL)", len(out)+1, ErrInvalidID)
		}
		// Some clients quote every element.
		if n := len(element); n >= 2 && element[0] == '"' && element[n-1] == '"' {
			element = element[1 : n-1]
		}
		value, err := parse(element)
		if err != nil {
			return fmt.Errorf("element %d: %w", len(out)+1, err)
		}
		out = append(out, value)
	}
	*list = out
	return nil
}

// SetDimensions implements [pgtype.ArraySetter]. pgx scans through that interface,
// because it would give [IDs.Scan] the array in binary form. After a failed scan
// through pgx, do not use what ids holds.
func (ids *IDs) SetDimensions(dimensions []pgtype.ArrayDimension) error {
	return setDimensions(ids, dimensions)
}

func setDimensions[S ~[]E, E any](list *S, dimensions []pgtype.ArrayDimension) error {
	switch {
	case dimensions == nil:
		*list = nil
	case len(dimensions) == 0:
		*list = S{}
	case len(dimensions) == 1 && dimensions[0].Length >= 0:
		*list = make(S, dimensions[0].Length)
	default:
		return fmt.Errorf("%w: the array has %d dimensions; want one", ErrInvalidID, len(dimensions))
	}
	return nil
}

// ScanIndex implements [pgtype.ArraySetter].
func (ids *IDs) ScanIndex(i int) any { return &(*ids)[i] }

// ScanIndexType implements [pgtype.ArraySetter].
func (ids *IDs) ScanIndexType() any { return new(ID) }
