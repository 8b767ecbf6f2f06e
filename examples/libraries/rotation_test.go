package libraries

import (
	"log/slog"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

var quiet = slog.New(slog.DiscardHandler)

// openRiver installs River's tables, and returns a client that only inserts jobs.
func openRiver(t *testing.T, pool *pgxpool.Pool) *river.Client[pgx.Tx] {
	t.Helper()
	migrator := must.Get(rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: quiet}))
	must.Get(migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil))
	return must.Get(river.NewClient(riverpgxv5.New(pool), &river.Config{Logger: quiet}))
}

// replicaMask is the mask of the replica that acts next.
var replicaMask *snowflake.Mask

type account struct{}

func (account) IDForm() snowflake.Form { return snowflake.Masked("acct", replicaMask) }

type reminder struct {
	Key snowflake.Key[account] `json:"key"`
	Of  snowflake.Of[account]  `json:"of"`
}

func (reminder) Kind() string { return "reminder" }

func TestRotationAcrossReplicas(t *testing.T) {
	t.Parallel()
	db, ctx := newDatabase(t), t.Context()
	queue := openRiver(t, db.pool)
	pgtest.Exec(t, db.pool, "CREATE TABLE events (payload jsonb)")

	// act is what a replica with these secrets does for an account. It returns whether it
	// queued a new job, and whether it found an event that an earlier call had stored.
	act := func(secrets string, id snowflake.ID) (queued, found bool) {
		replicaMask = must.Get(snowflake.ParseMask(secrets))
		args := reminder{snowflake.MustKeyOf[account](id), snowflake.Of[account]{ID: id}}
		job := must.Get(queue.Insert(ctx, args, &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}))
		found = pgtest.Value[bool](t, db.pool, "SELECT EXISTS (SELECT FROM events WHERE payload @> $1)", args)
		pgtest.Exec(t, db.pool, "INSERT INTO events VALUES ($1)", args)
		return !job.UniqueSkippedAsDuplicate, found
	}

	const old, fresh = "000102030405060708090a0b0c0d0e0f", "ffeeddccbbaa99887766554433221100"
	start := must.Get(db.ids.Layout().MinID(time.Now().Add(time.Hour)))
	rotated := old + "," + fresh + "@" + start.String()
	for name, c := range map[string]struct {
		first, second string
		id            snowflake.ID
		sameKey       bool
	}{
		"an old replica, then a new one":     {old, rotated, db.ids.MustNext(), true},
		"a new replica, then an old one":     {rotated, old, db.ids.MustNext(), true},
		"the last ID before the start":       {old, rotated, start - 1, true},
		"new replicas, from the start on":    {rotated, rotated, start, true},
		"a replica that missed the start":    {rotated, old, start + 1, false},
		"replacing a secret that has leaked": {old, fresh + "," + old, db.ids.MustNext(), false},
	} {
		if queued, found := act(c.first, c.id); !queued || found {
			t.Errorf("%s: the first replica queued a job: %v; it found an event: %v", name, queued, found)
		}
		if queued, found := act(c.second, c.id); queued == c.sameKey || found != c.sameKey {
			t.Errorf("%s: the second replica queued the job again: %v; it found the event: %v", name, queued, found)
		}
	}
}
