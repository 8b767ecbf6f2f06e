package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/pgsnow/pgsnow/bench/internal/report"
)

// insertFromSessions returns the microseconds a row that some sessions take together,
// each inserting single rows flat out.
func (l *lab) insertFromSessions(ctx context.Context, k key, conns []*pgx.Conn, persistence string) (float64, error) {
	if err := l.freshTable(ctx, k.column); err != nil {
		return 0, err
	}
	if _, err := l.pool.Exec(ctx, "ALTER TABLE item SET "+persistence); err != nil {
		return 0, err
	}
	var rows atomic.Int64
	var stop atomic.Bool
	var sessions errgroup.Group
	for _, conn := range conns {
		sessions.Go(func() error {
			for !stop.Load() {
				if _, err := conn.Exec(ctx, "INSERT INTO item (payload) VALUES ($1)", 1); err != nil {
					return fmt.Errorf("%s: %w", k.name, err)
				}
				rows.Add(1)
			}
			return nil
		})
	}
	time.Sleep(3 * l.warmUp) // every session plans the statement anew
	before, began := rows.Load(), time.Now()
	time.Sleep(3 * l.sample)
	inserted, elapsed := rows.Load()-before, time.Since(began)
	stop.Store(true)
	return micros(elapsed) / float64(max(inserted, 1)), sessions.Wait()
}

func measureSessions(ctx context.Context, l *lab) (result report.Result, err error) {
	const most = 64
	table := report.Table{
		Method: fmt.Sprintf("Microseconds a row, all sessions together, at one row a commit. %d rounds of %s each.", l.rounds, 3*l.sample),
		Header: []string{"Sessions", "Table", "`next_id()`", "`nextval`", "Ratio"},
	}
	var conns []*pgx.Conn
	for _, row := range []struct {
		sessions    int
		persistence string
	}{{1, "logged"}, {many, "logged"}, {most, "logged"}, {most, "unlogged"}} {
		for len(conns) < row.sessions {
			conn, err := l.connect(ctx)
			if err != nil {
				return result, err
			}
			defer conn.Close(ctx)
			conns = append(conns, conn)
		}
		samples, err := interleave(ctx, l.rounds, defaults()[:sequenceDefault+1], func(k key) (float64, error) {
			return l.insertFromSessions(ctx, k, conns, row.persistence)
		})
		if err != nil {
			return result, err
		}
		ours, theirs := report.Series(samples[ourDefault]), report.Series(samples[sequenceDefault])
		table.Add(fmt.Sprint(row.sessions), row.persistence, ours.String(), theirs.String(), report.Times(ours.Median(), theirs.Median()))
		if row.sessions == most {
			work := fmt.Sprintf("`next_id()`, single rows from %d sessions, %s", most, row.persistence)
			result.Targets = append(result.Targets, within(work, "the insert time of `nextval`", 1.15, ours.Median(), theirs.Median()))
		}
	}
	result.Tables = []report.Table{table}
	return result, nil
}
