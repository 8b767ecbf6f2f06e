package main

import "time"

// size says how much work each section does.
type size struct {
	rounds     int           // of samples that take under a second
	longRounds int           // of those that take longer
	warmUp     time.Duration // untimed, before each timed sample
	sample     time.Duration

	horizon time.Duration // of the latency section's ID space
	starts  int
	burst   int // IDs from a new provider
	ids     int // minted while watching memory

	rows      int           // of one COPY
	loadLimit time.Duration // after which a COPY is sent no more rows
	bulkRows  int           // of one INSERT ... SELECT
	slowSpan  time.Duration // of one sample of inserts at a low rate

	orders   int // loaded into each shop
	requests int // made of a shop in one round

	caveat string // for the footnotes
}

func fullSize() size {
	return size{
		rounds: 7, longRounds: 3, warmUp: 100 * time.Millisecond, sample: 250 * time.Millisecond,
		horizon: 30 * time.Second, starts: 51, burst: 1_000_000, ids: 1_000_000_000,
		rows: 3_000_000, loadLimit: 150 * time.Second, bulkRows: 1_000_000, slowSpan: 300 * time.Millisecond,
		orders: 400_000, requests: 16_000,
	}
}

func quickSize() size {
	return size{
		rounds: 1, longRounds: 1, warmUp: 5 * time.Millisecond, sample: 10 * time.Millisecond,
		horizon: time.Second, starts: 3, burst: 30_000, ids: 2_000_000,
		rows: 3_000, loadLimit: time.Minute, bulkRows: 2_000, slowSpan: 40 * time.Millisecond,
		orders: 400, requests: 160,
		caveat: "A quick trial: do not trust these figures. ",
	}
}
