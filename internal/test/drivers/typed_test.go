package drivers

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

var mask = must.Get(snowflake.NewMask([]byte("sixteen byte key")))

type user struct{}

func (user) IDForm() snowflake.Form { return snowflake.Masked("usr", mask) }

type (
	userID  = snowflake.Of[user]
	userIDs = snowflake.ListOf[user]
)

// typedRecord is a record with masked keys, for the same table.
type typedRecord struct {
	ID                userID
	Pointer, Nullable *userID
	List              userIDs
	Maybe             *userIDs
}

func (r typedRecord) values() []any { return []any{r.ID, r.Pointer, r.Nullable, r.List, r.Maybe} }

// typedRecords are the same rows as records.
var typedRecords = []typedRecord{
	{List: userIDs{}},
	{userID{ID: 1}, &userID{}, &userID{}, userIDs{{}}, &userIDs{}},
	{userID{ID: records[2].ID}, &userID{ID: odd}, &userID{ID: odd}, userIDs{{ID: odd}, {ID: 1}, {ID: records[2].ID}}, &userIDs{{ID: odd}}},
}

// checkTypedTable checks that the server holds plain IDs, and that they come back as keys.
func checkTypedTable(t *testing.T, c client) {
	t.Helper()
	checkTable(t, c)
	for _, want := range typedRecords {
		got := typedRecord{userID{ID: 9}, &userID{ID: 9}, &userID{ID: 9}, userIDs{{ID: 9}}, &userIDs{{ID: 9}}}
		must.OK(t, c.queryRow(lookup, want.ID).Scan(&got.ID, &got.Pointer, &got.Nullable, &got.List, &got.Maybe))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestTypedRoundTrip(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		must.OK(t, c.exec(create))
		for _, r := range typedRecords {
			must.OK(t, c.exec(insert, r.values()...))
		}
		checkTypedTable(t, c)

		var some, none userIDs
		must.OK(t, c.queryRow(`SELECT array_agg(id) FILTER (WHERE id = ANY($1)), array_agg(id) FILTER (WHERE NOT id <> ALL($2)) FROM t`,
			userIDs{{ID: 1}, {ID: 5}}, userIDs(nil)).Scan(&some, &none))
		if len(some) != 1 || some[0].ID != 1 || none != nil {
			t.Errorf("got %v and %v", some, none)
		}
	})
}

func TestTypedCopy(t *testing.T) {
	eachMode(t, pgtest.URL(t), func(t *testing.T, conn *pgx.Conn) {
		c := pgxClient(t, conn)
		must.OK(t, c.exec(create))
		_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"id", "pointer", "nullable", "list", "maybe"},
			pgx.CopyFromSlice(len(typedRecords), func(i int) ([]any, error) { return typedRecords[i].values(), nil }))
		must.OK(t, err)
		checkTypedTable(t, c)
	})
}

func TestKeyAsTextParameter(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		for _, key := range []any{odd, new(odd), snowflake.NullID{ID: odd, Valid: true}, userID{ID: odd}, &userID{ID: odd}} {
			var setting, varchar string
			must.OK(t, c.queryRow(`SELECT set_config('app.tenant', $1, true), $2::varchar`, key, key).Scan(&setting, &varchar))
			if setting != odd.String() || varchar != setting {
				t.Errorf("%T arrives as %q and %q", key, setting, varchar)
			}
			must.OK(t, c.exec(`SELECT pg_notify('users', $1)`, key))
		}
		for _, key := range []any{(*snowflake.ID)(nil), snowflake.NullID{}, (*userID)(nil)} {
			var null bool
			if err := c.queryRow(`SELECT $1::text IS NULL`, key).Scan(&null); err != nil || !null {
				t.Errorf("an absent %T: NULL is %v, %v", key, null, err)
			}
		}
		if err := c.exec(`SELECT $1::text`, snowflake.ID(-5)); !errors.Is(err, snowflake.ErrInvalidID) {
			t.Errorf("a negative ID: %v", err)
		}
	})
}

func TestNoDriverErrorShowsAMaskedID(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		failures := []error{c.exec(`SELECT $1::bigint`, userID{ID: -odd}), c.exec(`SELECT $1::bigint[]`, userIDs{{ID: odd}, {ID: -odd}})}
		id := odd.String()
		for _, value := range []string{id + `::float8`, id + `.5`, `-` + id, `' ` + id + `'::text`, `NULL::bigint`} {
			failures = append(failures,
				c.queryRow(`SELECT `+value).Scan(new(userID)),
				c.queryRow(`SELECT ARRAY[`+value+`]`).Scan(new(userIDs)))
		}
		failures = append(failures, c.queryRow(`SELECT '{{`+id+`}}'::bigint[]`).Scan(new(userIDs)))
		for i, err := range failures {
			if !errors.Is(err, snowflake.ErrInvalidID) || strings.Contains(err.Error(), "365079671") {
				t.Errorf("failure %d: %v", i, err)
			}
		}
	})
}
