package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/idprovider"
)

// measureBurst shows what a provider's first IDs cost, before it has grown.
func measureBurst(ctx context.Context, l *lab) (result report.Result, err error) {
	classic, err := bwmarrinLoop()
	if err != nil {
		return result, err
	}
	sizes := []int{l.burst / 100, l.burst / 10, l.burst}
	// burst returns the milliseconds after which each of the sizes was reached.
	burst := func(c loop) (reached []float64, err error) {
		began, minted := time.Now(), 0
		for _, size := range sizes {
			for ; minted < size; minted += c.ops {
				if err := c.run(); err != nil {
					return nil, err
				}
			}
			reached = append(reached, millis(time.Since(began)))
		}
		return reached, nil
	}
	fresh := func(cfg idprovider.Config) func() ([]float64, error) {
		return func() ([]float64, error) {
			p, err := idprovider.New(ctx, l.pool, cfg)
			if err != nil {
				return nil, err
			}
			reached, err := burst(nextLoop(ctx, "", p))
			return reached, errors.Join(err, p.Close())
		}
	}
	names := []string{"pgsnow, default config", "pgsnow, `Workers: 16`", bwmarrinName}
	contenders := []func() ([]float64, error){
		fresh(idprovider.Config{}), fresh(idprovider.Config{Workers: 16}), func() ([]float64, error) { return burst(classic) },
	}
	samples, err := interleave(ctx, l.rounds, contenders, func(sample func() ([]float64, error)) ([]float64, error) { return sample() })
	if err != nil {
		return result, err
	}

	table := report.Table{
		Method: fmt.Sprintf("Milliseconds until one goroutine has this many IDs from a new generator. %d rounds.", l.rounds),
		Header: []string{"Generator"},
	}
	for _, size := range sizes {
		table.Header = append(table.Header, report.Count(int64(size)))
	}
	for i, name := range names {
		row := []string{name}
		for j := range sizes {
			row = append(row, figure(samples[i], func(reached []float64) float64 { return reached[j] }).String())
		}
		table.Add(row...)
	}
	return report.Result{Tables: []report.Table{table}}, nil
}
