package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/internal/localpg"
)

// serviceBuffers is small, so that a shop which loads in seconds is many times as large.
const serviceBuffers = "32MB"

// mix has the kinds of request in their proportions.
var mix = []int{placeRequest, lookupRequest, lookupRequest, historyRequest}

// served is the outcome of one round.
type served struct {
	perSecond float64
	micros    [requestKinds]float64 // the median of each kind
}

// round has all clients make their share of some requests. The same seed gives the same requests.
func (s *shop) round(ctx context.Context, seed, requests int) (result served, err error) {
	times := make([][requestKinds]report.Series, many)
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for client := range many {
		group.Go(func() error {
			random := rand.New(rand.NewPCG(uint64(seed), uint64(client)))
			for range requests / many {
				kind, asked := mix[random.IntN(len(mix))], time.Now()
				if err := s.serve(ctx, client, kind, random); err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
				times[client][kind] = append(times[client][kind], micros(time.Since(asked)))
			}
			return nil
		})
	}
	err = group.Wait()
	result.perSecond = float64(requests/many*many) / time.Since(began).Seconds()
	for kind := range requestKinds {
		var all report.Series
		for _, client := range times {
			all = append(all, client[kind]...)
		}
		result.micros[kind] = all.Median()
	}
	return result, err
}

// measureService runs a shop with each kind of key, on a server of its own.
func measureService(ctx context.Context, l *lab) (result report.Result, err error) {
	keys, err := l.keys(ctx, many)
	if err != nil {
		return result, err
	}
	own := settings()
	own["shared_buffers"] = serviceBuffers
	server, err := localpg.Start(ctx, localpg.Options{Settings: own})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	var shops []*shop
	for i, k := range keys[:uuid4Key] {
		s, err := openShop(ctx, server.URL(), fmt.Sprint("shop", i), k, l.orders)
		defer func() { _ = s.close(ctx) }() // the server is about to stop
		if err != nil {
			return result, fmt.Errorf("loading with %s: %w", k.name, err)
		}
		shops = append(shops, s)
	}
	if _, err := shops[0].conns[0].Exec(ctx, "CHECKPOINT"); err != nil {
		return result, err
	}

	seeds := map[*shop]int{}
	samples, err := interleave(ctx, l.rounds, shops, func(s *shop) (served, error) {
		seeds[s] += 2
		// The warm-up takes the buffers over from the shop before.
		if _, err := s.round(ctx, seeds[s]-1, l.requests/8); err != nil {
			return served{}, err
		}
		return s.round(ctx, seeds[s], l.requests)
	})
	if err != nil {
		return result, err
	}
	sizes, err := shopSizes(ctx, shops)
	speed := report.Table{
		Method: fmt.Sprintf("%d connections make %s requests in each of %d rounds, with %s of `shared_buffers`. The last three columns are a request's median time.",
			many, report.Count(int64(l.requests)), l.rounds, serviceBuffers),
		Header: []string{"Key", "Requests a second", "÷ UUID v7", "Insert, µs", "Lookup, µs", "Join, µs"},
	}
	perSecond := func(i int) report.Series { return figure(samples[i], func(s served) float64 { return s.perSecond }) }
	for i, s := range shops {
		row := []string{s.name, perSecond(i).String(), report.Times(perSecond(i).Median(), perSecond(uuid7Key).Median())}
		for kind := range requestKinds {
			row = append(row, figure(samples[i], func(s served) float64 { return s.micros[kind] }).String())
		}
		speed.Add(row...)
	}
	return report.Result{Tables: []report.Table{sizes, speed}}, err
}

// shopSizes compares the room that the shops take, which must hold equally many rows.
func shopSizes(ctx context.Context, shops []*shop) (table report.Table, err error) {
	type room struct {
		tables, indexes float64
		orders, items   int64
	}
	rooms := make([]room, len(shops))
	for i, s := range shops {
		r := &rooms[i]
		if err := s.conns[0].QueryRow(ctx, shopSQL("size")).Scan(&r.tables, &r.indexes, &r.orders, &r.items); err != nil {
			return table, err
		}
	}
	ours, uuid := rooms[ourKey], rooms[uuid7Key]
	if slices.ContainsFunc(rooms, func(r room) bool { return r.orders != ours.orders || r.items != ours.items }) {
		return table, fmt.Errorf("the shops hold different rows: %+v", rooms)
	}
	table = report.Table{
		Method: fmt.Sprintf("Megabytes at the end of the run, with %s customers, %s products, %s orders and %s items.",
			report.Count(int64(len(shops[0].customers))), report.Count(int64(len(shops[0].products))), report.Count(ours.orders), report.Count(ours.items)),
		Header: []string{"Key", "Tables", "Indexes", "In all", "÷ UUID v7"},
	}
	for i, r := range rooms {
		table.Add(shops[i].name, report.Number(r.tables/1e6), report.Number(r.indexes/1e6), report.Number((r.tables+r.indexes)/1e6),
			report.Times(r.tables+r.indexes, uuid.tables+uuid.indexes))
	}
	return table, nil
}
