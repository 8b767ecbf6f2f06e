package drivers

import (
	"database/sql"
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const (
	create = `CREATE TEMP TABLE t (id bigint PRIMARY KEY, pointer bigint, nullable bigint, list bigint[] NOT NULL, maybe bigint[])`
	insert = `INSERT INTO t VALUES ($1, $2, $3, $4, $5)`
	lookup = `SELECT * FROM t WHERE id = $1`

	odd snowflake.ID = 636507967185264641 // no float64 holds it
)

type record struct {
	ID       snowflake.ID
	Pointer  *snowflake.ID
	Nullable snowflake.NullID
	List     snowflake.IDs
	Maybe    *snowflake.IDs
}

func (r record) values() []any   { return []any{r.ID, r.Pointer, r.Nullable, r.List, r.Maybe} }
func (r *record) targets() []any { return []any{&r.ID, &r.Pointer, &r.Nullable, &r.List, &r.Maybe} }

var records = []record{
	{ID: 0, List: snowflake.IDs{}},
	{1, new(snowflake.ID(0)), snowflake.NullID{Valid: true}, snowflake.IDs{0}, &snowflake.IDs{}},
	{math.MaxInt64, new(odd), snowflake.NullID{ID: odd, Valid: true}, snowflake.IDs{odd, 1, math.MaxInt64}, &snowflake.IDs{odd}},
}

type row interface{ Scan(...any) error }

// client is what the tests need of one connection, whatever its driver.
type client struct {
	exec     func(query string, args ...any) error
	queryRow func(query string, args ...any) row
}

// eachMode runs f on a pgx connection in each query mode.
func eachMode(t *testing.T, url string, f func(*testing.T, *pgx.Conn)) {
	t.Helper()
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		t.Run("pgx "+mode.String(), func(t *testing.T) {
			config, err := pgx.ParseConfig(url)
			must.OK(t, err)
			config.DefaultQueryExecMode = mode
			conn, err := pgx.ConnectConfig(t.Context(), config)
			must.OK(t, err)
			defer func() { must.OK(t, conn.Close(t.Context())) }()
			f(t, conn)
		})
	}
}

func pgxClient(t *testing.T, conn *pgx.Conn) client {
	return client{
		exec: func(query string, args ...any) error {
			_, err := conn.Exec(t.Context(), query, args...)
			return err
		},
		queryRow: func(query string, args ...any) row { return conn.QueryRow(t.Context(), query, args...) },
	}
}

// eachClient runs f in each pgx mode, and on database/sql with each driver.
func eachClient(t *testing.T, url string, f func(*testing.T, client)) {
	t.Helper()
	eachMode(t, url, func(t *testing.T, conn *pgx.Conn) { f(t, pgxClient(t, conn)) })
	for _, driver := range []string{"pgx", "postgres"} {
		t.Run("sql "+driver, func(t *testing.T) {
			db, err := sql.Open(driver, url)
			must.OK(t, err)
			defer func() { must.OK(t, db.Close()) }()
			db.SetMaxOpenConns(1) // for the temporary table
			f(t, client{
				exec: func(query string, args ...any) error {
					_, err := db.ExecContext(t.Context(), query, args...)
					return err
				},
				queryRow: func(query string, args ...any) row { return db.QueryRowContext(t.Context(), query, args...) },
			})
		})
	}
}

// checkRow scans into a record that is already full, as a loop's would be.
func checkRow(t *testing.T, r row, want record) {
	t.Helper()
	got := record{9, new(snowflake.ID(9)), snowflake.NullID{ID: 9, Valid: true}, snowflake.IDs{9}, &snowflake.IDs{9}}
	must.OK(t, r.Scan(got.targets()...))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// checkTable reads the records back, and checks the server's own view of them
// so that a fault in encoding cannot hide behind its mirror in scanning.
func checkTable(t *testing.T, c client) {
	t.Helper()
	for _, want := range records {
		checkRow(t, c.queryRow(lookup, want.ID), want)
	}
	const want = `(0,,,{},) (1,0,0,{0},{}) (9223372036854775807,636507967185264641,636507967185264641,` +
		`"{636507967185264641,1,9223372036854775807}",{636507967185264641})`
	var got string
	must.OK(t, c.queryRow(`SELECT string_agg(t::text, ' ' ORDER BY id) FROM t`).Scan(&got))
	if got != want {
		t.Errorf("the server holds %s", got)
	}
}

func TestRoundTrip(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		must.OK(t, c.exec(create))
		for _, r := range records {
			must.OK(t, c.exec(insert, r.values()...))
		}
		checkTable(t, c)

		for _, q := range []struct {
			where string
			arg   any
			want  snowflake.IDs
		}{
			{`id = ANY($1)`, snowflake.IDs{1, 5, math.MaxInt64}, snowflake.IDs{1, math.MaxInt64}},
			{`id = ANY($1)`, snowflake.IDs(nil), nil},
			{`id <> ALL($1)`, snowflake.IDs(nil), snowflake.IDs{0, 1, math.MaxInt64}},
			{`id > $1`, snowflake.ID(0), snowflake.IDs{1, math.MaxInt64}},
		} {
			var got snowflake.IDs
			must.OK(t, c.queryRow(`SELECT array_agg(id ORDER BY id) FROM t WHERE `+q.where, q.arg).Scan(&got))
			if !slices.Equal(got, q.want) {
				t.Errorf("%s with %#v: got %v, want %v", q.where, q.arg, got, q.want)
			}
		}
	})
}

func TestBatch(t *testing.T) {
	eachMode(t, pgtest.URL(t), func(t *testing.T, conn *pgx.Conn) {
		c := pgxClient(t, conn)
		must.OK(t, c.exec(create))
		var batch pgx.Batch
		for _, want := range records {
			batch.Queue(insert, want.values()...)
			batch.Queue(lookup, want.ID).QueryRow(func(r pgx.Row) error {
				checkRow(t, r, want)
				return nil
			})
		}
		must.OK(t, conn.SendBatch(t.Context(), &batch).Close())
		checkTable(t, c)
	})
}

func TestCopy(t *testing.T) {
	eachMode(t, pgtest.URL(t), func(t *testing.T, conn *pgx.Conn) {
		c := pgxClient(t, conn)
		must.OK(t, c.exec(create))
		_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"id", "pointer", "nullable", "list", "maybe"},
			pgx.CopyFromSlice(len(records), func(i int) ([]any, error) { return records[i].values(), nil }))
		must.OK(t, err)
		checkTable(t, c)
	})
}

func TestEveryDriverScansOtherTypesAlike(t *testing.T) {
	url := pgtest.URL(t)
	pgtest.Exec(t, pgtest.Connect(t, url), `CREATE DOMAIN order_id AS bigint`)
	eachClient(t, url, func(t *testing.T, c client) {
		for value, want := range map[string]snowflake.ID{
			`123::smallint`: 123, `123::integer`: 123, `123::float8`: 123, `1000000000000::float8`: 1e12,
			`1000000::numeric`: 1e6, `636507967185264641::numeric`: odd, `636507967185264641::text`: odd,
			`636507967185264641::order_id`: odd,
		} {
			var id snowflake.ID
			var null snowflake.NullID
			if err := c.queryRow(`SELECT `+value+`, `+value).Scan(&id, &null); err != nil || id != want || null.ID != want || !null.Valid {
				t.Errorf("%s: got %d, %v, %v", value, id, null, err)
			}
		}
		for value, want := range map[string]error{
			`636507967185264641::float8`: snowflake.ErrLostDigits, `'1.58292E+18'::text`: snowflake.ErrLostDigits,
			`-5::bigint`: snowflake.ErrInvalidID, `1.5::float8`: snowflake.ErrInvalidID, `1.5::numeric`: snowflake.ErrInvalidID,
			`'NaN'::numeric`: snowflake.ErrInvalidID, `9223372036854775808::numeric`: snowflake.ErrInvalidID,
		} {
			for _, target := range []any{new(snowflake.ID), new(*snowflake.ID), new(snowflake.NullID)} {
				if err := c.queryRow(`SELECT ` + value).Scan(target); !errors.Is(err, want) {
					t.Errorf("%s into %T: got %v, want %v", value, target, err, want)
				}
			}
		}
		for _, value := range []string{`NULL::bigint`, `NULL::float8`, `NULL::numeric`, `NULL::text`} {
			if err := c.queryRow(`SELECT ` + value).Scan(new(snowflake.ID)); !errors.Is(err, snowflake.ErrInvalidID) {
				t.Errorf("%s into ID: %v", value, err)
			}
			null := snowflake.NullID{ID: 9, Valid: true}
			if err := c.queryRow(`SELECT ` + value).Scan(&null); err != nil || null != (snowflake.NullID{}) {
				t.Errorf("%s into NullID: got %v, %v", value, null, err)
			}
		}
		for value, want := range map[string]snowflake.IDs{
			`'{7,8}'::integer[]`: {7, 8}, `'{7,8}'::text[]`: {7, 8}, `'[0:1]={7,8}'::bigint[]`: {7, 8}, `'{7,8}'::order_id[]`: {7, 8},
			`'{7,NULL}'::bigint[]`: nil, `'{{7},{8}}'::bigint[]`: nil, `'{-7}'::bigint[]`: nil, `'{636507967185264641}'::float8[]`: nil,
		} {
			var got snowflake.IDs
			err := c.queryRow(`SELECT ` + value).Scan(&got)
			if want == nil && !errors.Is(err, snowflake.ErrInvalidID) || want != nil && (err != nil || !slices.Equal(got, want)) {
				t.Errorf("%s: got %v, %v", value, got, err)
			}
		}
	})
}

func TestNegativeIDIsNotSent(t *testing.T) {
	eachClient(t, pgtest.URL(t), func(t *testing.T, c client) {
		if err := c.exec(`SELECT $1::bigint`, snowflake.ID(-5)); !errors.Is(err, snowflake.ErrInvalidID) {
			t.Errorf("ID: %v", err)
		}
		if err := c.exec(`SELECT $1::bigint[]`, snowflake.IDs{-5}); !errors.Is(err, snowflake.ErrInvalidID) {
			t.Errorf("IDs: %v", err)
		}
	})
}
