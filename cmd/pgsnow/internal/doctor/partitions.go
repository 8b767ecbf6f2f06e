package doctor

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/snowflake"
)

//go:embed partitions.sql
var partitionsSQL string

// partitioned is a row of partitions.sql.
type partitioned struct {
	Name   string
	Minted bool   // the column defaults to next_id()
	Adder  string // the function that makes more partitions, if there is one
	Ahead  int    // how many it keeps ready
	Bounds []string
}

// An idRange is what one partition takes: from, and up to but not including to.
type idRange struct{ from, to int64 }

var rangeBounds = regexp.MustCompile(`FROM \('?([^')]+)'?\) TO \('?([^')]+)'?\)`)

func (p partitioned) ranges() []idRange {
	bound := func(text string, open int64) int64 {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
		return open
	}
	var all []idRange
	for _, text := range p.Bounds {
		if m := rangeBounds.FindStringSubmatch(text); m != nil {
			all = append(all, idRange{bound(m[1], math.MinInt64), bound(m[2], math.MaxInt64)})
		}
	}
	slices.SortFunc(all, func(a, b idRange) int { return cmp.Compare(a.from, b.from) })
	return all
}

// takesIDs reports whether the table is partitioned by IDs. Where Go mints them, a bound from min_id() shows it.
func (p partitioned) takesIDs(l snowflake.Layout) bool {
	return p.Minted || p.Adder != "" || slices.ContainsFunc(p.ranges(), func(r idRange) bool {
		at := l.Time(snowflake.ID(r.to))
		first, err := l.MinID(at)
		return err == nil && int64(first) == r.to && at.Sub(l.Epoch()) > 24*time.Hour
	})
}

// margin is how long before the end of the last range the table is reported: a
// third of what is kept ready, but at least one partition's span and at most a week.
func (p partitioned) margin(l snowflake.Layout, last idRange) time.Duration {
	const week = 7 * 24 * time.Hour
	span := 24 * time.Hour
	if last.from > 0 {
		span = min(l.Time(snowflake.ID(last.to)).Sub(l.Time(snowflake.ID(last.from))), week)
	}
	return min(span*time.Duration(max(1, p.Ahead/3)), week)
}

// reach returns the last of the ranges that follow on from current without a gap.
func (p partitioned) reach(current snowflake.ID) idRange {
	last := idRange{to: int64(current)}
	for _, r := range p.ranges() {
		if r.from <= last.to && last.to < r.to {
			last = r
		}
	}
	return last
}

// advice says how the table gets the partition that it needs next.
func (p partitioned) advice(current snowflake.ID) string {
	end := p.reach(current).to
	for _, r := range p.ranges() {
		if r.from > end { // the adder goes on from the highest bound, and so leaves this gap
			return fmt.Sprintf("Later partitions exist. Fill the gap with a partition FOR VALUES FROM (%d) TO (%d).", end, r.from)
		}
	}
	if p.Adder != "" {
		return fmt.Sprintf("Have a job run this as the table's owner, every day or hour: SELECT %s();", p.Adder)
	}
	return "Create the next partitions, with bounds from min_id(), and have a job keep doing so."
}

// shortfall says how the table's partitions are running out, or returns "".
func (p partitioned) shortfall(l snowflake.Layout, now time.Time, current snowflake.ID) string {
	last := p.reach(current)
	if last.to == int64(current) {
		return p.Name + " has no partition for today's IDs, so inserts fail"
	}
	if end := l.Time(snowflake.ID(last.to)); last.to != math.MaxInt64 && end.Sub(now) < p.margin(l, last) {
		return fmt.Sprintf("the partitions of %s run out in %v, at %s", p.Name, end.Sub(now).Round(time.Minute), end.UTC().Format(time.RFC3339))
	}
	return ""
}

func (e *exam) partitions(ctx context.Context) ([]Finding, error) {
	l, now := e.space.Layout, e.space.Now
	current, err := l.MinID(now)
	if err != nil {
		return skipped("the present is outside the layout"), nil
	}
	tables, err := query(ctx, e.pool, pgx.RowToStructByName[partitioned], partitionsSQL, e.schema)
	if err != nil {
		return nil, err
	}
	tables = slices.DeleteFunc(tables, func(p partitioned) bool { return !p.takesIDs(l) })
	var findings []Finding
	for _, p := range tables {
		if detail := p.shortfall(l, now, current); detail != "" {
			findings = append(findings, problem(detail, p.advice(current))...)
		}
	}
	switch {
	case findings != nil:
		return findings, nil
	case len(tables) == 0:
		return ok("no table needs partitions for new IDs"), nil
	}
	return ok("every table that is partitioned by IDs has partitions ahead"), nil
}
