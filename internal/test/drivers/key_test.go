package drivers

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

type (
	decimal  struct{}
	prefixed struct{}

	userKey  = snowflake.Key[user]
	userKeys = snowflake.Keys[user]
)

func (decimal) IDForm() snowflake.Form  { return snowflake.Form{} }
func (prefixed) IDForm() snowflake.Form { return snowflake.Prefixed("usr") }

// keyRecord is a record with keys, for the same table.
type keyRecord[T snowflake.Entity] struct {
	ID                snowflake.Key[T]
	Pointer, Nullable *snowflake.Key[T]
	List              snowflake.Keys[T]
	Maybe             *snowflake.Keys[T]
}

func (r keyRecord[T]) values() []any { return []any{r.ID, r.Pointer, r.Nullable, r.List, r.Maybe} }

// keyRecords returns the same rows as records.
func keyRecords[T snowflake.Entity]() []keyRecord[T] {
	type keys = snowflake.Keys[T]
	key := snowflake.MustKeyOf[T]
	return []keyRecord[T]{
		{ID: key(0), List: keys{}},
		{key(1), new(key(0)), new(key(0)), keys{key(0)}, &keys{}},
		{key(records[2].ID), new(key(odd)), new(key(odd)), keys{key(odd), key(1), key(records[2].ID)}, &keys{key(odd)}},
	}
}

func keyRoundTrip[T snowflake.Entity](t *testing.T, c client) {
	t.Helper()
	must.OK(t, c.exec(create))
	for _, r := range keyRecords[T]() {
		must.OK(t, c.exec(insert, r.values()...))
	}
	checkTable(t, c)
	for _, want := range keyRecords[T]() {
		got := keyRecords[T]()[2] // already full, as a loop's would be
		must.OK(t, c.queryRow(lookup, want.ID).Scan(&got.ID, &got.Pointer, &got.Nullable, &got.List, &got.Maybe))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	must.OK(t, c.exec(`DROP TABLE t`))
}

func TestKeyRoundTripInEveryForm(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		keyRoundTrip[decimal](t, c)
		keyRoundTrip[prefixed](t, c)
		keyRoundTrip[user](t, c)
	})
}

func TestKeysInCopy(t *testing.T) {
	eachMode(t, pgtest.URL(t), func(t *testing.T, conn *pgx.Conn) {
		c := pgxClient(t, conn)
		must.OK(t, c.exec(create))
		copyIn := func(rows ...keyRecord[user]) error {
			_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"id", "pointer", "nullable", "list", "maybe"},
				pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) { return rows[i].values(), nil }))
			return err
		}
		must.OK(t, copyIn(keyRecords[user]()...))
		if copyIn(keyRecord[user]{ID: snowflake.MustKeyOf[user](5), List: userKeys{"5"}}) == nil {
			t.Error("COPY takes a plain number in an array")
		}
		checkTable(t, c)
	})
}

func TestKeyInATextColumn(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		key := snowflake.MustKeyOf[user](odd)
		var plain string
		var back userKey
		var list userKeys
		must.OK(t, c.queryRow(`SELECT $1::text, $2::text, ARRAY[$2::text]`, key, string(key)).Scan(&plain, &back, &list))
		if plain != odd.String() || back != key || !slices.Equal(list, userKeys{key}) {
			t.Errorf("the key arrives as %q, and its text comes back as %q and %q", plain, back, list)
		}
	})
}

func TestBadKeysFailInEveryDriverAndAreNotRepeated(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		id := odd.String()
		var failures []error
		for _, key := range []userKey{"", userKey(id), userKey("'" + id)} {
			failures = append(failures, c.exec(`SELECT $1::bigint`, key), c.exec(`SELECT $1::bigint`, &key), c.exec(`SELECT $1::text`, key),
				c.exec(`SELECT $1::numeric`, key), c.exec(`SELECT $1::bigint[]`, userKeys{key}), c.exec(`SELECT $1::text[]`, userKeys{key}))
		}
		for _, value := range []string{id + `::float8`, id + `.5`, `-` + id, `NULL::bigint`} {
			failures = append(failures,
				c.queryRow(`SELECT `+value).Scan(new(userKey)),
				c.queryRow(`SELECT ARRAY[`+value+`]`).Scan(new(userKeys)))
		}
		failures = append(failures, c.queryRow(`SELECT `+id+`::text`).Scan(new(userKey)))
		for i, err := range failures {
			if !errors.Is(err, snowflake.ErrInvalidID) || strings.Contains(err.Error(), "365079671") {
				t.Errorf("failure %d: %v", i, err)
			}
		}
	})
}
