package snowflake_test

import (
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgsnow/pgsnow/snowflake"
)

func TestAllocations(t *testing.T) {
	var (
		id    snowflake.ID
		text      = sample.String()
		raw       = []byte(text)
		json      = []byte(strconv.Quote(text))
		buf       = make([]byte, 0, 64)
		l         = snowflake.DefaultLayout()
		at        = l.Time(sample)
		boxed any = int64(sample)
	)
	free := map[string]func() error{
		"Parse":         func() error { return errorOf(snowflake.Parse(text)) },
		"UnmarshalText": func() error { return id.UnmarshalText(raw) },
		"UnmarshalJSON": func() error { return id.UnmarshalJSON(json) },
		"JSON number":   func() error { return id.UnmarshalJSON(raw) },
		"AppendText":    func() error { return errorOf(sample.AppendText(buf)) },
		"Scan":          func() error { return id.Scan(boxed) },
		"Compose":       func() error { return errorOf(l.Compose(at, l.Worker(sample), l.Sequence(sample))) },
	}
	for _, c := range encodings {
		free[c.name] = func() error {
			buf = c.encoding.Append(buf[:0], sample)
			return errorOf(c.encoding.Parse(c.sample))
		}
	}
	for name, f := range free {
		if n := allocations(t, f); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func TestNoFormAllocates(t *testing.T) {
	t.Run("decimal", formAllocatesNothing[event])
	t.Run("prefixed", formAllocatesNothing[team])
	t.Run("masked", formAllocatesNothing[user])
}

func formAllocatesNothing[T snowflake.Entity](t *testing.T) {
	var (
		key   = snowflake.Of[T]{ID: sample}
		text  = key.String()
		raw   = []byte(text)
		json  = []byte(strconv.Quote(text))
		buf   = make([]byte, 0, 64)
		boxed = any(int64(sample))
	)
	for name, f := range map[string]func() error{
		"AppendText":    func() error { return errorOf(key.AppendText(buf)) },
		"ParseOf":       func() error { return errorOf(snowflake.ParseOf[T](text)) },
		"UnmarshalText": func() error { return key.UnmarshalText(raw) },
		"UnmarshalJSON": func() error { return key.UnmarshalJSON(json) },
		"Scan":          func() error { return key.Scan(boxed) },
	} {
		if n := allocations(t, f); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func TestPgxAllocatesAsForInt64(t *testing.T) {
	m := pgtype.NewMap()
	for _, format := range []int16{pgtype.BinaryFormatCode, pgtype.TextFormatCode} {
		wire, err := m.Encode(pgtype.Int8OID, format, int64(sample), nil)
		if err != nil {
			t.Fatal(err)
		}
		buf := make([]byte, 0, 64)
		cost := func(value, target any) [2]float64 {
			return [2]float64{
				allocations(t, func() error { return errorOf(m.Encode(pgtype.Int8OID, format, value, buf)) }),
				allocations(t, func() error { return m.Scan(pgtype.Int8OID, format, wire, target) }),
			}
		}
		plain := cost(int64(sample), new(int64))
		if format == pgtype.TextFormatCode {
			plain[0]++ // the string of TextValue, which pgx prefers for text
		}
		id := cost(sample, new(snowflake.ID))
		null := cost(snowflake.NullID{ID: sample, Valid: true}, new(snowflake.NullID))
		key := cost(userID{ID: sample}, new(userID))
		if id != plain || null != plain || key != plain {
			t.Errorf("format %d, allocations to encode and scan: want %v; ID %v, NullID %v, Of %v", format, plain, id, null, key)
		}
	}
}

func allocations(t *testing.T, f func() error) float64 {
	t.Helper()
	return testing.AllocsPerRun(100, func() {
		if err := f(); err != nil {
			t.Fatal(err)
		}
	})
}
