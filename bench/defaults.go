package main

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/bench/internal/report"
)

//go:embed sql/instagram.sql
var instagramSQL string

// workload is a way to insert rows whose keys come from a column default.
type workload struct {
	name       string
	bound      float64 // the target for the ratio of the times, if there is one
	statements int
	rows       int           // a statement
	pause      time.Duration // before each statement
	noFlush    bool          // commits do not wait for the disk
	byCopy     bool          // a statement is a COPY
}

// rowCost is what one row of a workload cost.
type rowCost struct{ micros, wal float64 }

// insertDefaults runs a workload on a fresh table. The time is the median statement's.
func (l *lab) insertDefaults(ctx context.Context, k key, w workload) (rowCost, error) {
	if err := l.freshTable(ctx, k.column); err != nil {
		return rowCost{}, err
	}
	conn, err := l.connect(ctx)
	if err != nil {
		return rowCost{}, err
	}
	defer conn.Close(ctx)
	if w.noFlush {
		if _, err := conn.Exec(ctx, "SET synchronous_commit = off"); err != nil {
			return rowCost{}, err
		}
	}
	statement := "INSERT INTO item (payload) VALUES ($1)"
	if w.rows > 1 {
		statement = "INSERT INTO item (payload) SELECT generate_series(1, $1::bigint)"
	}
	// PostgreSQL settles on a plan after five runs, and a connection compiles functions on first use.
	for range 8 {
		if _, err := conn.Exec(ctx, statement, 1); err != nil {
			return rowCost{}, err
		}
	}
	var took report.Series
	wal, err := l.walDuring(ctx, func() error {
		for range w.statements {
			time.Sleep(w.pause)
			began := time.Now()
			if err := w.insert(ctx, conn, statement); err != nil {
				return fmt.Errorf("%s: %w", k.name, err)
			}
			took = append(took, micros(time.Since(began)))
		}
		return nil
	})
	return rowCost{took.Median() / float64(w.rows), wal / float64(w.rows*w.statements)}, err
}

func (w workload) insert(ctx context.Context, conn *pgx.Conn, statement string) (err error) {
	if w.byCopy {
		row := []any{int64(1)}
		_, err = conn.CopyFrom(ctx, pgx.Identifier{"item"}, []string{"payload"}, pgx.CopyFromSlice(w.rows, func(int) ([]any, error) { return row, nil }))
	} else {
		_, err = conn.Exec(ctx, statement, w.rows)
	}
	return err
}

func (l *lab) workloads() []workload {
	// next_id() lets its counter lag 10 ms, so after the longer pause every call takes the slow path.
	const short, long = 2 * time.Millisecond, 20 * time.Millisecond
	slow := func(pause time.Duration) workload {
		return workload{name: fmt.Sprintf("single rows, %s apart", pause), bound: 1.25, statements: int(l.slowSpan / pause), rows: 1, pause: pause}
	}
	unflushed := slow(long)
	unflushed.name, unflushed.bound, unflushed.noFlush = "the same, `synchronous_commit` off", 0, true
	rows := report.Count(int64(l.bulkRows)) + " rows"
	return []workload{
		{name: rows + " in one statement", bound: 1.2, statements: 1, rows: l.bulkRows},
		{name: rows + " by COPY", statements: 1, rows: l.bulkRows, byCopy: true},
		slow(short), slow(long), unflushed,
	}
}

// The places in the result of defaults.
const (
	ourDefault = iota
	sequenceDefault
	uuidDefault
	instagramDefault
)

// defaults returns the keys that the server makes.
func defaults() []key {
	return []key{
		ourDefault:       {name: "`next_id()`", column: "bigint DEFAULT pgsnow.next_id()"},
		sequenceDefault:  {name: "`nextval`", column: "bigserial"},
		uuidDefault:      {name: "`gen_random_uuid()`", column: "uuid DEFAULT gen_random_uuid()"},
		instagramDefault: {name: "Instagram-style", column: "bigint DEFAULT instagram_id()"},
	}
}

func measureDefaults(ctx context.Context, l *lab) (result report.Result, err error) {
	if _, err := l.pool.Exec(ctx, instagramSQL); err != nil {
		return result, err
	}
	keys := defaults()
	table := report.Table{
		Method: fmt.Sprintf("Inserts on one connection into an empty table. The ratios are to `nextval`. %d rounds.", l.rounds),
		Header: []string{"Work", "`nextval`, µs a row", keys[ourDefault].name, "Its WAL", keys[uuidDefault].name, keys[instagramDefault].name},
	}
	for _, w := range l.workloads() {
		samples, err := interleave(ctx, l.rounds, keys, func(k key) (rowCost, error) { return l.insertDefaults(ctx, k, w) })
		if err != nil {
			return result, err
		}
		took := func(i int) report.Series { return figure(samples[i], func(c rowCost) float64 { return c.micros }) }
		wal := func(i int) float64 { return figure(samples[i], func(c rowCost) float64 { return c.wal }).Median() }
		ratio := func(i int) string { return report.Times(took(i).Median(), took(sequenceDefault).Median()) }
		table.Add(w.name, took(sequenceDefault).String(), ratio(ourDefault), report.Times(wal(ourDefault), wal(sequenceDefault)), ratio(uuidDefault), ratio(instagramDefault))
		if w.bound != 0 {
			result.Targets = append(result.Targets,
				within("`next_id()`, "+w.name, "the insert time of `nextval`", w.bound, took(ourDefault).Median(), took(sequenceDefault).Median()))
		}
	}
	result.Tables = []report.Table{table}
	return result, nil
}
