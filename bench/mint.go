package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	bwmarrin "github.com/bwmarrin/snowflake"
	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/sony/sonyflake"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

const bwmarrinName = "bwmarrin/snowflake"

func nextLoop(ctx context.Context, name string, p *idprovider.Provider) loop {
	return loop{name: name, ops: chunk, run: func() error {
		for range chunk {
			if _, err := p.Next(ctx); err != nil {
				return err
			}
		}
		return nil
	}}
}

func bwmarrinLoop() (loop, error) {
	node, err := bwmarrin.NewNode(1)
	return loop{name: bwmarrinName, ops: chunk, run: func() error {
		for range chunk {
			node.Generate()
		}
		return nil
	}}, err
}

func sonyflakeLoop() (loop, error) {
	flake, err := sonyflake.New(sonyflake.Settings{MachineID: func() (uint16, error) { return 1, nil }})
	return loop{name: "sonyflake", ops: chunk, run: func() error {
		for range chunk {
			if _, err := flake.NextID(); err != nil {
				return err
			}
		}
		return nil
	}}, err
}

func uuidLoop() loop {
	return loop{name: "UUID v7", ops: chunk, run: func() error {
		for range chunk {
			if _, err := uuid.NewV7(); err != nil {
				return err
			}
		}
		return nil
	}}
}

// pooledUUIDLoop is uuidLoop with buffered randomness, which the library offers as a global switch.
func pooledUUIDLoop() loop {
	c := uuidLoop()
	c.name += ", `EnableRandPool`"
	c.prepare = func() func() {
		uuid.EnableRandPool()
		return uuid.DisableRandPool
	}
	return c
}

func xidLoop() loop {
	return loop{name: "xid", ops: chunk, run: func() error {
		for range chunk {
			xid.New()
		}
		return nil
	}}
}

func ulidLoop() loop {
	return loop{name: "ULID", ops: chunk, run: func() error {
		for range chunk {
			ulid.Make()
		}
		return nil
	}}
}

func clockLoop() loop {
	began := time.Now()
	return loop{name: "One monotonic clock read", ops: chunk, run: func() error {
		for range chunk {
			_ = time.Since(began)
		}
		return nil
	}}
}

func measureMint(ctx context.Context, l *lab) (result report.Result, err error) {
	p, err := l.provider(ctx, idprovider.Config{})
	if err != nil {
		return result, err
	}
	classic, err := bwmarrinLoop()
	if err != nil {
		return result, err
	}
	sony, err := sonyflakeLoop()
	if err != nil {
		return result, err
	}
	const ours, xids, uuids, classics, clock = 0, 1, 4, 5, 7
	loops := []loop{nextLoop(ctx, "pgsnow `Next`", p), xidLoop(), ulidLoop(), pooledUUIDLoop(), uuidLoop(), classic, sony, clockLoop()}
	generators := loops[:clock]

	alone, err := l.race(ctx, 1, loops...)
	if err != nil {
		return result, err
	}
	shared, err := l.race(ctx, many, generators...)
	if err != nil {
		return result, err
	}

	crowd := fmt.Sprintf("%d goroutines", many)
	table := report.Table{
		Method: "Nanoseconds an ID, all goroutines together, from one shared generator. " + l.raceMethod(),
		Header: []string{"Generator", "One goroutine", "÷ pgsnow", crowd, "÷ pgsnow"},
	}
	result.Chart = &report.Chart{Title: "Millions of IDs a second (more is better)"}
	for i, c := range generators {
		table.Add(c.name, alone[i].nanos.String(), alone[i].over(alone[ours]), shared[i].nanos.String(), shared[i].over(shared[ours]))
		result.Chart.Labels = append(result.Chart.Labels, strings.ReplaceAll(c.name, "`", ""))
	}
	table.Add(loops[clock].name, alone[clock].nanos.String(), alone[clock].over(alone[ours]), "", "")
	result.Tables = []report.Table{table}

	for i, timings := range [][]timing{alone[:clock], shared} {
		callers := []string{"one goroutine", crowd}[i]
		work, next := "`Next`, "+callers, timings[ours].nanos
		result.Targets = append(result.Targets,
			faster(work, bwmarrinName, []float64{12, 6}[i], next, timings[classics].nanos),
			faster(work, "xid", []float64{3, 2}[i], next, timings[xids].nanos),
			faster(work, "UUID v7", 4, next, timings[uuids].nanos))
		result.Chart.Panels = append(result.Chart.Panels, report.Panel{
			Title:  "From " + callers,
			Values: figure(timings, func(t timing) float64 { return 1e3 / t.nanos.Median() }),
		})
	}
	result.Targets = append(result.Targets,
		within("`Next`, one goroutine", "the time of one clock read", 1, alone[ours].nanos.Median(), alone[clock].nanos.Median()))
	return result, nil
}

func measureFill(ctx context.Context, l *lab) (result report.Result, err error) {
	const batch = 4096
	classic, err := bwmarrinLoop()
	if err != nil {
		return result, err
	}
	loops := []loop{classic}
	dst := make([]snowflake.ID, batch)
	for _, workers := range []int{0, 64} {
		p, err := l.provider(ctx, idprovider.Config{Workers: workers})
		if err != nil {
			return result, err
		}
		name := "pgsnow `Fill`, default config"
		if workers > 0 {
			name = fmt.Sprintf("pgsnow `Fill`, `Workers: %d`", workers)
		}
		loops = append(loops, loop{name: name, ops: batch, run: func() error { return p.Fill(ctx, dst) }})
	}
	timings, err := l.race(ctx, 1, loops...)
	if err != nil {
		return result, err
	}
	table := report.Table{
		Method: fmt.Sprintf("One goroutine fills a slice of %s IDs. %s", report.Count(batch), l.raceMethod()),
		Header: []string{"Generator", "ns an ID", "Speed ÷ bwmarrin's"},
	}
	for i, c := range loops {
		table.Add(c.name, timings[i].nanos.String(), timings[0].over(timings[i]))
	}
	result.Tables = []report.Table{table}
	result.Targets = []report.Target{faster("`Fill` on 64 workers", bwmarrinName, 55, timings[2].nanos, timings[0].nanos)}
	return result, nil
}

// measureOneWorker shows how near each generator comes to one worker's ceiling, and the CPU
// that it uses while it waits there.
func measureOneWorker(ctx context.Context, l *lab) (result report.Result, err error) {
	p, err := l.provider(ctx, idprovider.Config{MaxWorkers: 1})
	if err != nil {
		return result, err
	}
	classic, err := bwmarrinLoop()
	if err != nil {
		return result, err
	}
	self, err := process.NewProcessWithContext(ctx, int32(os.Getpid()))
	if err != nil {
		return result, err
	}
	dst := make([]snowflake.ID, chunk)
	loops := []loop{
		nextLoop(ctx, "pgsnow `Next`, `MaxWorkers: 1`", p),
		{name: "pgsnow `Fill`, `MaxWorkers: 1`", ops: chunk, run: func() error { return p.Fill(ctx, dst) }},
		classic,
	}

	type usage struct{ perSecond, cores float64 }
	span := 4 * l.sample // systems count CPU time in coarse ticks
	samples, err := interleave(ctx, l.longRounds, loops, func(c loop) (usage, error) {
		before, err := self.TimesWithContext(ctx)
		if err != nil {
			return usage{}, err
		}
		ids, elapsed, err := c.spin(1, span)
		if err != nil {
			return usage{}, err
		}
		after, err := self.TimesWithContext(ctx)
		if err != nil {
			return usage{}, err
		}
		return usage{ids / elapsed.Seconds(), (after.User + after.System - before.User - before.System) / elapsed.Seconds()}, nil
	})
	if err != nil {
		return result, err
	}

	ceiling := float64(p.Layout().MaxSequence()+1) * 1000
	table := report.Table{
		Method: fmt.Sprintf("One goroutine asks for IDs flat out. CPU is the whole process's, user and system. %d rounds of %s each.", l.longRounds, span),
		Header: []string{"Generator", "Million IDs a second", "Of the ceiling", "CPU, of one core"},
	}
	for i, c := range loops {
		millions := figure(samples[i], func(u usage) float64 { return u.perSecond / 1e6 })
		cores := figure(samples[i], func(u usage) float64 { return u.cores })
		table.Add(c.name, millions.String(), fmt.Sprintf("%.1f%%", 100*millions.Median()*1e6/ceiling), fmt.Sprintf("%.0f%%", 100*cores.Median()))
	}
	return report.Result{Tables: []report.Table{table}}, nil
}
