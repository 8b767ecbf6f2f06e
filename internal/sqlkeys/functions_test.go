package sqlkeys_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/standby"
	"github.com/pgsnow/pgsnow/snowflake"
)

// randomText returns n of the characters.
func randomText(r *rand.Rand, characters string, n int) string {
	from, text := []rune(characters), make([]rune, n)
	for i := range text {
		text[i] = from[r.IntN(len(from))]
	}
	return string(text)
}

// damaged returns texts that differ from a key in every way that Go looks for.
func damaged(r *rand.Rand, key string) []string {
	const anything = "0123456789abcdefghijklmnopqrstuvwxyzAZ_- \n'\\%é\u212a"
	at, digits := r.IntN(len(key)), len(key)-26
	return []string{
		key[:at] + randomText(r, anything, 1) + key[at+1:],
		key[:at] + randomText(r, anything, 1) + key[at:],
		key[:at] + key[at+1:],
		key[:at], key[at:], key + randomText(r, anything, 1),
		key[:at] + strings.ToUpper(key[at:]),
		key[:digits] + randomText(r, "0123456789abcdefghjkmnpqrstvwxyz", 1) + key[digits+1:],
		key[:digits] + randomText(r, "01234567", 26),
	}
}

func TestSQLAgreesWithGo(t *testing.T) {
	t.Parallel()
	d, r := installed(t), rand.New(rand.NewPCG(1, 2))
	for range 6 {
		ids := []int64{0, math.MaxInt64}
		var secrets, entries []string
		var start int64
		for range 1 + r.IntN(5) {
			secrets = append(secrets, randomText(r, "0123456789abcdef", 32+16*r.IntN(3)))
			entries = append(entries, fmt.Sprint(secrets[len(secrets)-1], "@", start))
			ids = append(ids, max(start-1, 0), start, r.Int64(), r.Int64()>>r.IntN(63))
			start += r.Int64N(2) * r.Int64N(1<<60)
		}
		list := strings.Join(entries, ",")
		d.store(list)
		for _, id := range ids {
			prefix := randomText(r, "az", 1) + strings.TrimRight(randomText(r, "amz09_", r.IntN(63)), "_")
			form, plain := masked(prefix, list), snowflake.ID(id)
			key := must.Get(form.Format(plain))
			expect(t, d.owner, key, maskSQL, prefix, id)

			texts := slices.Concat(damaged(r, key), []string{key, plain.String(), must.Get(snowflake.Prefixed(prefix).Format(plain)),
				prefix + must.Get(masked("other", list).Format(plain))[len("other"):]})
			for _, secret := range append(secrets, secretA) { // in and out of its span
				texts = append(texts, must.Get(masked(prefix, secret).Format(plain)))
			}
			for _, text := range texts {
				want := "22P02"
				if got, err := form.Parse(text); err == nil {
					want = got.String()
				}
				expect(t, d.owner, want, unmaskSQL, prefix, text)
			}
		}
	}
}

func TestNullsAndMissingSecrets(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.install()
	expect(t, d.owner, "55000", maskSQL, "usr", 1)
	expect(t, d.owner, "55000", unmaskSQL, "usr", exampleKey)
	expect(t, d.owner, "55000", unmaskSQL, "usr", "junk")
	d.store(secretA)
	expectExample(t, d.owner)
	for _, call := range []string{"mask(NULL, 1)", "mask('usr', NULL)", "unmask(NULL, 'x')", "unmask('usr', NULL)"} {
		expect(t, d.owner, "NULL", "pgsnow_keys."+call)
	}
}

func TestAColumnsCollationChangesNothing(t *testing.T) {
	t.Parallel()
	d := installed(t)
	if !pgtest.Value[bool](t, d.owner, "SELECT EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i')") {
		pgtest.Missing(t, "PostgreSQL was built without ICU")
	}
	pgtest.Exec(t, d.owner, "CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	const unmask = "pgsnow_keys.unmask('usr', $1 COLLATE any_case)"
	expect(t, d.owner, exampleKey, "pgsnow_keys.mask('usr' COLLATE any_case, "+unmask+")", exampleKey)
	expect(t, d.owner, "22P02", unmask, "USR"+exampleKey[3:])
	expect(t, d.owner, "22023", "pgsnow_keys.mask('USR' COLLATE any_case, 1)")
}

func TestAnIndexServesAndWorkersMask(t *testing.T) {
	t.Parallel()
	d := installed(t)
	pgtest.Exec(t, d.owner, "CREATE TABLE users (id bigint PRIMARY KEY)")
	plan := pgtest.Value[string](t, d.owner, "EXPLAIN SELECT FROM users WHERE id = pgsnow_keys.unmask('usr', '"+exampleKey+"')")
	if !strings.Contains(plan, "Index") {
		t.Errorf("the plan is %s", plan)
	}
	pgtest.Exec(t, d.owner, `DO $$ BEGIN EXECUTE format('ALTER ROLE CURRENT_USER SET %I = on',
		(SELECT name FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query'))); END $$`)
	d.owner.Reset()
	if plan := pgtest.Value[string](t, d.owner, "EXPLAIN SELECT pgsnow_keys.mask('usr', id) FROM users"); !strings.Contains(plan, "Gather") {
		t.Errorf("the plan is %s", plan)
	}
	expectExample(t, d.owner)
}

func TestOnAStandby(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	pair := standby.NewPair(t)
	d := database{t: t, owner: pgtest.Connect(t, pair.Primary)}
	reader := pgtest.Connect(t, pair.Standby)
	d.install()
	for _, list := range []string{secretB, secretA} { // the standby's sessions follow a change
		d.store(list)
		want := must.Get(masked("usr", list).Format(1))
		must.Eventually(t, "the standby has the secrets", func() bool { return ask(t, reader, maskSQL, "usr", 1) == want })
	}
	expectExample(t, reader)
}

func TestThroughPgBouncer(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	t.Parallel()
	pool := pgtest.Connect(t, pgtest.PgBouncer(t, pgtest.URL(t)))
	pgtest.Exec(t, pool, migration().Up)
	for _, list := range []string{secretA, secretA + "," + secretB, secretA + "," + secretB + "," + secretC} {
		must.OK(t, db.StoreSecrets(t.Context(), pool, list, db.SecretsConfig{}))
		expectExample(t, pool)
	}
}

// BenchmarkSQL reports the time for a row, and its ratio to gen_random_uuid()::text in the same run.
func BenchmarkSQL(b *testing.B) {
	const rows = 10_000
	d := installed(b)
	d.store(secretC) // AES-256
	pgtest.Exec(b, d.owner, `CREATE TABLE users AS SELECT id, pgsnow_keys.mask('usr', id) AS key
		FROM generate_series(1541815603606036480, 1541815603606036480 + `+fmt.Sprint(rows-1)+`) AS id`)
	spent := func(expression string) time.Duration {
		began := time.Now()
		pgtest.Exec(b, d.owner, "SELECT count("+expression+") FROM users")
		return time.Since(began)
	}
	for _, call := range []string{"mask('usr', id)", "unmask('usr', key)"} {
		name, _, _ := strings.Cut(call, "(")
		b.Run(name, func(b *testing.B) {
			var ours, uuid time.Duration
			for b.Loop() {
				ours += spent("pgsnow_keys." + call)
				uuid += spent("gen_random_uuid()::text")
			}
			b.ReportMetric(float64(ours)/float64(b.N*rows), "ns/op")
			b.ReportMetric(float64(ours)/float64(uuid), "times-uuid")
		})
	}
}
