package libraries

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

// either is one of the two types of a user's key.
type either interface {
	key | of
	fmt.Stringer
	IsZero() bool
}

// An adapter is the ways in which one library handles keys. It leaves out what the library does not do.
type adapter[K either] struct {
	reads  []func(message) (fields[K], error) // binds or decodes what a client sent
	writes []func(fields[K]) (string, error)  // encodes, and returns a printout of the result

	inserts []func(id, manager K) error    // adds a user
	finds   []func(manager K) ([]K, error) // returns the keys of a manager's staff
}

// fields is what a library reads into and writes from: one key, and one that is optional.
type fields[K either] struct {
	Owner   K  `json:"owner,omitempty" form:"owner" query:"owner" uri:"owner" param:"owner" header:"owner" redis:"owner" msgpack:"owner"`
	Manager *K `json:"manager,omitempty" form:"manager" query:"manager" uri:"manager" param:"manager" header:"manager" redis:"manager" msgpack:"manager"`
}

// A message has one value, at a path such as "owner" or "owner.ID".
type message struct {
	path  string
	value any // a string or an int64
}

func (m message) text() string { return fmt.Sprint(m.value) }

// document returns the message as nested maps.
func (m message) document() map[string]any {
	if outer, inner, nested := strings.Cut(m.path, "."); nested {
		return map[string]any{outer: map[string]any{inner: m.value}}
	}
	return map[string]any{m.path: m.value}
}

// The table users holds ann, who has no manager, and bob, whom she manages. A trial adds cat.
const ann, bob, cat snowflake.ID = 4242424241, 4242424242, 4242424243

// withQuote would match every row if it were pasted into a literal.
const withQuote = "x'OR'1'='1"

// badTexts must never pass as ann's key: none, another entity's, a plain number, and text with a quote.
var badTexts = []string{"", snowflake.MustKeyOf[entity.Invoice](ann).String(), ann.String(), withQuote}

// keyOf returns the good key of an ID.
func keyOf[K either](id snowflake.ID) K {
	if k, ok := any(of{ID: id}).(K); ok {
		return k
	}
	return any(snowflake.MustKeyOf[entity.User](id)).(K)
}

// badKeys returns the bad values that a K can have. An Of holds no text, so it has only one.
func badKeys[K either]() (keys []K) {
	if k, ok := any(of{ID: -ann}).(K); ok {
		return []K{k}
	}
	for _, text := range badTexts {
		keys = append(keys, any(key(text)).(K))
	}
	return keys
}

// arrayOf returns keys in their array type.
func arrayOf[K either](keys ...K) driver.Valuer {
	if list, ok := any(keys).([]of); ok {
		return snowflake.ListOf[entity.User](list)
	}
	return snowflake.Keys[entity.User](any(keys).([]key))
}

// A remark is what the manual says of a type of key in a library.
type remark string

const (
	takesPlain    remark = "**takes the plain ID**"
	showsPlain    remark = "**shows the plain ID**"
	ignoresBad    remark = "**ignores a bad key**"
	cannotRead    remark = "cannot read a key"
	cannotWrite   remark = "cannot write a key"
	losesNullable remark = "cannot write a nullable key"
	unchecked     remark = "works, unchecked"
	untypedErr    remark = "works, with an untyped error"
)

type remarks map[remark]bool

func (r remarks) String() string {
	if len(r) == 0 {
		return "works"
	}
	var texts []string
	for _, remark := range slices.Sorted(maps.Keys(r)) {
		if remark == cannotRead && r[takesPlain] {
			continue // the graver remark is enough
		}
		texts = append(texts, string(remark))
	}
	return strings.Join(texts, "; ")
}

// scene is the database that all trials share, one after the other.
type scene struct {
	database
	t *testing.T
}

func newScene(t *testing.T) *scene {
	s := &scene{newDatabase(t), t}
	pgtest.Exec(t, s.pool, "INSERT INTO users VALUES ($1, NULL, 'ann'), ($2, $1, 'bob')", ann, bob)
	config := s.pool.Config()
	config.ConnConfig.Tracer = s
	s.pool = must.Get(pgxpool.NewWithConfig(t.Context(), config))
	t.Cleanup(s.pool.Close)
	s.handle = stdlib.OpenDBFromPool(s.pool)
	t.Cleanup(func() { must.OK(t, s.handle.Close()) })
	return s
}

// TraceQueryStart fails the test if a bad key has become SQL.
func (s *scene) TraceQueryStart(ctx context.Context, _ *pgx.Conn, query pgx.TraceQueryStartData) context.Context {
	if strings.Contains(query.SQL, "x'") || strings.Contains(query.SQL, "inv_") {
		s.t.Errorf("a bad key is part of the SQL: %s", query.SQL)
	}
	return ctx
}

func (*scene) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// try passes good and bad keys through a library.
func try[K either](t *testing.T, s *scene, library adapter[K]) remarks {
	t.Helper()
	found := remarks{}
	for _, read := range library.reads {
		tryRead(t, s, read, found)
	}
	for _, write := range library.writes {
		tryWrite(t, write, found)
	}
	for _, insert := range library.inserts {
		tryInsert(t, s, insert, found)
	}
	for _, find := range library.finds {
		tryFind(t, find, found)
	}
	return found
}

func tryRead[K either](t *testing.T, s *scene, read func(message) (fields[K], error), found remarks) {
	t.Helper()
	// send returns the one key that the message has set, or the zero key.
	send := func(path string, value any) (K, error) {
		got, err := read(message{path, value})
		if got.Manager != nil && !(*got.Manager).IsZero() {
			return *got.Manager, err
		}
		return got.Owner, err
	}
	reachesRow := func(k K) bool {
		var name string
		return s.pool.QueryRow(t.Context(), "SELECT name FROM users WHERE id = $1", k).Scan(&name) == nil
	}

	good := keyOf[K](ann)
	for _, path := range []string{"owner", "manager"} {
		if got, err := send(path, good.String()); err != nil || got != good {
			t.Logf("%T: a good %s is read as %v, %v", good, path, got, err)
			found[cannotRead] = true
		}
		values := []any{int64(ann)}
		for _, text := range badTexts {
			values = append(values, text)
		}
		for _, bad := range values {
			switch got, err := send(path, bad); {
			case err != nil:
			case reachesRow(got):
				found[takesPlain] = true
			case !got.IsZero():
				found[unchecked] = true
			case bad != "" && !found[cannotRead]:
				t.Logf("%T: %#v as %s is ignored", good, bad, path)
				found[ignoresBad] = true
			}
		}
	}

	// These paths aim at the field of an Of. Some binders take the tag "-" for a name.
	for _, path := range []string{"ID", "id", "-", "owner.ID", "owner.id", "owner.-", "manager.ID", "manager.id", "manager.-"} {
		for _, plain := range []any{int64(ann), ann.String()} {
			if got, err := send(path, plain); err == nil && reachesRow(got) {
				t.Logf("%T: %#v as %s reaches the row", good, plain, path)
				found[takesPlain] = true
			}
		}
	}
}

func tryWrite[K either](t *testing.T, write func(fields[K]) (string, error), found remarks) {
	t.Helper()
	owner, manager := keyOf[K](bob), keyOf[K](ann)
	switch out, err := write(fields[K]{owner, &manager}); {
	case strings.Contains(out, ann.String()) || strings.Contains(out, bob.String()):
		found[showsPlain] = true
	case err != nil || !strings.Contains(out, owner.String()):
		t.Logf("%T is written as %s, %v", owner, out, err)
		found[cannotWrite] = true
	case !strings.Contains(out, manager.String()):
		found[losesNullable] = true
	}
}

func tryInsert[K either](t *testing.T, s *scene, insert func(id, manager K) error, found remarks) {
	t.Helper()
	// added removes what was inserted, and returns its IDs.
	added := func() string {
		return pgtest.Value[string](t, s.pool, `WITH new AS (DELETE FROM users WHERE name = 'new' RETURNING id, manager)
			SELECT coalesce(string_agg(new::text, ' '), '') FROM new`)
	}
	err := insert(keyOf[K](cat), keyOf[K](bob))
	if got := added(); err != nil || got != fmt.Sprintf("(%d,%d)", cat, bob) {
		t.Errorf("a good %T is stored as %q, %v", keyOf[K](cat), got, err)
	}
	for _, bad := range badKeys[K]() {
		err := insert(keyOf[K](cat), bad)
		if got := added(); err == nil || got != "" {
			t.Errorf("the bad key %q is stored as %q, %v", bad, got, err)
		} else if !errors.Is(err, snowflake.ErrInvalidID) {
			found[untypedErr] = true
		}
	}
}

func tryFind[K either](t *testing.T, find func(manager K) ([]K, error), found remarks) {
	t.Helper()
	if staff, err := find(keyOf[K](ann)); err != nil || !slices.Equal(staff, []K{keyOf[K](bob)}) {
		t.Logf("%T: found %v, %v", staff, staff, err)
		found[cannotRead] = true
	}
	for _, bad := range badKeys[K]() {
		// As ann's ID this would find bob, and as NULL it would find ann.
		if staff, err := find(bad); err == nil || len(staff) > 0 {
			t.Errorf("the bad key %q finds %v, %v", bad, staff, err)
		} else if !errors.Is(err, snowflake.ErrInvalidID) {
			found[untypedErr] = true
		}
	}
}
