package pgstore

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// Exact is a [rolling.Store] that keeps a row for each ID in each scope, and
// writes 5,000 in a statement. A count reads an index entry for each ID that it
// finds. In a global scope, every call reads the entries of all its namespaces.
type Exact struct{ base }

// NewExact returns a store on pool, which stays the caller's to close.
// It does not contact the server; see [Up].
func NewExact(pool *pgxpool.Pool, cfg Config) (*Exact, error) {
	e := new(Exact)
	if err := e.init(e, pool, cfg, "rolling_id"); err != nil {
		return nil, err
	}
	e.store.Backend = remote.Backend{
		Write: e.write, MaxEntries: batchSize, MaxScopes: batchSize, Count: e.count, Latest: e.latest, Forget: e.forget,
	}
	return e, nil
}

func (e *Exact) write(ctx context.Context, _ rule.Moment, batches []remote.Batch) error {
	return e.writeScopes(ctx, batches, func(ctx context.Context, tx pgx.Tx, batches []remote.Batch) error {
		var scopes scopeColumns
		var positions, ids []int64
		var times []time.Time
		for i, b := range batches {
			scopes.add(b.Scope)
			for _, entry := range b.Entries {
				positions, ids, times = append(positions, int64(i+1)), append(ids, int64(entry.Key)), append(times, rule.Time(entry.Time))
			}
		}
		_, err := tx.Exec(ctx, e.sql["addIDs"], unprepared(scopes.apps, scopes.groups, scopes.namespaces, positions, ids, times)...)
		return err
	})
}

func (e *Exact) count(ctx context.Context, s scope.Scope, w rule.Window) (rolling.Result, error) {
	query := "countIDs"
	if s.IsGlobal() {
		query = "countGlobalIDs"
	}
	var n int64
	err := e.read(ctx, query, scoped(s, rule.Time(w.Start)), func(row pgx.Rows) error { return row.Scan(&n) })
	return w.Result(n, rolling.Exact, 0), err
}

// Seen implements [rolling.Presence].
func (e *Exact) Seen(ctx context.Context, s scope.Scope, key rolling.Key, window time.Duration) (bool, error) {
	return rule.One(e.SeenMany(ctx, s, []rolling.Key{key}, window))
}

// SeenMany implements [rolling.Presence].
func (e *Exact) SeenMany(ctx context.Context, s scope.Scope, keys []rolling.Key, window time.Duration) ([]bool, error) {
	return e.store.SeenMany(ctx, s, keys, window)
}

func (e *Exact) latest(ctx context.Context, s scope.Scope, w rule.Window, keys []rolling.Key) ([]rule.Entry, error) {
	var found []rule.Entry
	err := e.read(ctx, "findIDs", scoped(s, signed(keys)), func(row pgx.Rows) error {
		var id int64
		var at time.Time
		err := row.Scan(&id, &at)
		if at.UnixMicro() > w.Start {
			found = append(found, rule.Entry{Key: rolling.Key(id), Time: at.UnixMicro()})
		}
		return err
	})
	return found, err
}

// Forget implements [rolling.Forgetter], by deleting the keys' rows.
func (e *Exact) Forget(ctx context.Context, s scope.Scope, keys ...rolling.Key) error {
	return e.store.Forget(ctx, s, keys)
}

func (e *Exact) forget(ctx context.Context, s scope.Scope, _ rule.Moment, keys []rolling.Key) error {
	_, err := e.exec(ctx, "forgetIDs", scoped(s, signed(keys)))
	return err
}

// signed returns keys as the table holds them.
func signed(keys []rolling.Key) []int64 {
	ids := make([]int64, len(keys))
	for i, key := range keys {
		ids[i] = int64(key)
	}
	return ids
}

// Prune deletes the IDs that no counter's retention covers, in every scope of the
// schema, and returns how many. It works in short transactions and passes over
// rows that are being written.
func (e *Exact) Prune(ctx context.Context) (int64, error) {
	m, err := e.store.Moment(ctx)
	var total int64
	var done, last struct{ app, group, namespace string }
	for err == nil {
		var n int64
		err = e.transact(ctx, begin, func(ctx context.Context, tx pgx.Tx) error {
			args := unprepared(done.app, done.group, done.namespace, rule.Time(m.Expired), batchSize)
			return tx.QueryRow(ctx, e.sql["pruneIDs"], args...).Scan(&n, &last.app, &last.group, &last.namespace)
		})
		if err == nil {
			total += n
		}
		if n < batchSize {
			done = last
		}
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return total, nil
	}
	return total, e.store.Explain(err, "prune")
}
