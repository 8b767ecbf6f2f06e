package pgstore

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/hll"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// A transaction merges up to sketchesAtOnce sketches of up to smallSketch bytes,
// or one of any size. That bounds its memory.
const (
	sketchesAtOnce = 1000
	smallSketch    = 8192
)

// Sketch is a [rolling.Store] that keeps a sliding HyperLogLog for each scope,
// in one row of under 1 MB. Its standard error is 0.81%.
//
// Every Add rewrites that row, and a scope's writers take turns. So add in large
// batches, as package buffer does. A global count reads every namespace's row.
//
// A damaged row gives [rolling.ErrDamaged] and is left as it is.
type Sketch struct{ base }

// NewSketch returns a store on pool, which stays the caller's to close.
// It does not contact the server; see [Up].
func NewSketch(pool *pgxpool.Pool, cfg Config) (*Sketch, error) {
	k := new(Sketch)
	if err := k.init(k, pool, cfg, "rolling_sketch"); err != nil {
		return nil, err
	}
	k.store.Backend = remote.Backend{Write: k.write, MaxEntries: math.MaxInt, MaxScopes: sketchesAtOnce, Count: k.count}
	return k, nil
}

func (k *Sketch) write(ctx context.Context, m rule.Moment, batches []remote.Batch) error {
	var large []*remote.Batch
	err := k.writeScopes(ctx, batches, func(ctx context.Context, tx pgx.Tx, batches []remote.Batch) error {
		left, err := k.merge(ctx, tx, m, batches)
		large = append(large, left...)
		return err
	})
	for _, b := range large {
		if err == nil {
			alone := []remote.Batch{*b}
			err = k.write(ctx, m, alone)
			b.Err = alone[0].Err
		}
	}
	return err
}

// merge merges batches into their rows. Of several, it leaves out and returns those whose rows are large.
func (k *Sketch) merge(ctx context.Context, tx pgx.Tx, m rule.Moment, batches []remote.Batch) (large []*remote.Batch, err error) {
	var added, merged sketchColumns
	sketches := make([]hll.Sketch, len(batches))
	for i, b := range batches {
		for _, entry := range b.Entries {
			sketches[i].Add(entry.Key, entry.Time)
		}
		added.add(b.Scope, sketches[i].Latest(), sketches[i].Encode())
	}
	limit := smallSketch
	if len(batches) == 1 {
		limit = math.MaxInt32
	}
	rows, _ := tx.Query(ctx, k.sql["lockSketches"], append(added.args(), limit)...) // ForEachRow reports the error
	stored := make(map[string][]byte, len(batches))
	var name string
	var encoded []byte
	if _, err := pgx.ForEachRow(rows, []any{&name, &encoded}, func() error { stored[name] = encoded; return nil }); err != nil {
		return nil, err
	}

	for i := range batches {
		b := &batches[i]
		old := stored[b.Scope.String()]
		if old == nil {
			large = append(large, b)
			continue
		}
		if bytes.Equal(old, added.sketches[i]) { // as in a row that was just created
			continue
		}
		sketch, err := k.decode(added.namespaces[i], old)
		if err != nil {
			b.Fail(err)
			continue
		}
		sketch.Merge(&sketches[i])
		sketch.Expire(m.Expired)
		if encoded := sketch.Encode(); !bytes.Equal(encoded, old) {
			merged.add(b.Scope, sketch.Latest(), encoded)
		}
	}
	if len(merged.sketches) > 0 {
		_, err = tx.Exec(ctx, k.sql["saveSketches"], merged.args()...)
	}
	return large, err
}

// sketchColumns is rows of rolling_sketch, as an array for each column.
type sketchColumns struct {
	scopeColumns
	times    []time.Time
	sketches [][]byte
}

func (c *sketchColumns) add(s scope.Scope, latest int64, sketch []byte) {
	c.scopeColumns.add(s)
	c.times, c.sketches = append(c.times, rule.Time(latest)), append(c.sketches, sketch)
}

func (c *sketchColumns) args() []any {
	return unprepared(c.apps, c.groups, c.namespaces, c.times, c.sketches)
}

func (k *Sketch) count(ctx context.Context, s scope.Scope, w rule.Window) (rolling.Result, error) {
	var union hll.Sketch
	err := k.read(ctx, "readSketches", scoped(s, rule.Time(w.Start)), func(row pgx.Rows) error {
		var namespace string
		var stored []byte
		if err := row.Scan(&namespace, &stored); err != nil {
			return err
		}
		sketch, err := k.decode(namespace, stored)
		if err == nil {
			union.Merge(sketch)
		}
		return err
	})
	return w.Result(union.Count(w.Start), rolling.Estimated, hll.StandardError), err
}

func (k *Sketch) decode(namespace string, stored []byte) (*hll.Sketch, error) {
	sketch, err := hll.Decode(stored)
	if err != nil {
		return nil, fmt.Errorf("the row of namespace %s in %s.rolling_sketch: %w, or delete the row to count afresh",
			namespace, k.schema, err)
	}
	return sketch, nil
}

// Prune deletes the sketches of scopes that have been idle for every counter's
// retention, and returns how many. It passes over rows that are being written.
func (k *Sketch) Prune(ctx context.Context) (total int64, err error) {
	m, err := k.store.Moment(ctx)
	for n := int64(batchSize); err == nil && n == batchSize; total += n {
		n, err = k.exec(ctx, "pruneSketches", unprepared(rule.Time(m.Expired), batchSize))
	}
	return total, k.store.Explain(err, "prune")
}
