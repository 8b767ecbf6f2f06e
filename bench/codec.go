package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"

	bwmarrin "github.com/bwmarrin/snowflake"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/snowflake"
)

// specimens returns a chunk of different IDs, of 18 and 19 digits as today's are.
func specimens[T ~int64]() []T {
	random := rand.New(rand.NewPCG(1, 2))
	ids := make([]T, chunk)
	for i := range ids {
		ids[i] = T(5e17 + random.Int64N(1e18))
	}
	return ids
}

// textLoops returns pairs of loops, ours first: parsing, formatting, and JSON in and out.
func textLoops() ([]loop, error) {
	ours, theirs := specimens[snowflake.ID](), specimens[bwmarrin.ID]()
	texts, formatted := make([]string, chunk), make([]string, chunk)
	for i, id := range ours {
		texts[i] = id.String()
	}
	document, err := json.Marshal(texts)
	return []loop{
		{name: "`Parse`", ops: chunk, run: func() (err error) {
			for i, text := range texts {
				if ours[i], err = snowflake.Parse(text); err != nil {
					return err
				}
			}
			return nil
		}},
		{name: "`ParseString`", ops: chunk, run: func() (err error) {
			for i, text := range texts {
				if theirs[i], err = bwmarrin.ParseString(text); err != nil {
					return err
				}
			}
			return nil
		}},
		{name: "`String`", ops: chunk, run: func() error {
			for i, id := range ours {
				formatted[i] = id.String()
			}
			return nil
		}},
		{name: "`String`", ops: chunk, run: func() error {
			for i, id := range theirs {
				formatted[i] = id.String()
			}
			return nil
		}},
		{name: "`json.Unmarshal`", ops: chunk, run: func() error { return json.Unmarshal(document, &ours) }},
		{name: "`json.Unmarshal`", ops: chunk, run: func() error { return json.Unmarshal(document, &theirs) }},
		{name: "`json.Marshal`", ops: chunk, run: func() error { _, err := json.Marshal(ours); return err }},
		{name: "`json.Marshal`", ops: chunk, run: func() error { _, err := json.Marshal(theirs); return err }},
	}, err
}

// encodeLoop encodes as pgx does a query's argument, which it looks up anew each time.
func encodeLoop[T any](ids []T) loop {
	types, buffer := pgtype.NewMap(), make([]byte, 0, 8)
	return loop{name: "Encode", ops: chunk, run: func() error {
		for _, id := range ids {
			if _, err := types.Encode(pgtype.Int8OID, pgtype.BinaryFormatCode, id, buffer); err != nil {
				return err
			}
		}
		return nil
	}}
}

// scanLoop scans as pgx does a result's column, for which it plans once.
func scanLoop[T any]() loop {
	id := new(T)
	plan := pgtype.NewMap().PlanScan(pgtype.Int8OID, pgtype.BinaryFormatCode, id)
	wire := binary.BigEndian.AppendUint64(nil, uint64(specimens[int64]()[0]))
	return loop{name: "Scan", ops: chunk, run: func() error {
		for range chunk {
			if err := plan.Scan(wire, id); err != nil {
				return err
			}
		}
		return nil
	}}
}

func measureCodec(ctx context.Context, l *lab) (result report.Result, err error) {
	loops, err := textLoops()
	if err != nil {
		return result, err
	}
	timings, err := l.race(ctx, 1, loops...)
	if err != nil {
		return result, err
	}
	text := report.Table{
		Method: fmt.Sprintf("Nanoseconds an ID, over %d IDs of 18 and 19 digits; in JSON they are one array of strings. %s", chunk, l.raceMethod()),
		Header: []string{"Work", "pgsnow", bwmarrinName, "÷ pgsnow"},
	}
	for i := 0; i < len(loops); i += 2 {
		text.Add(loops[i].name, timings[i].nanos.String(), timings[i+1].nanos.String(), timings[i+1].over(timings[i]))
	}
	result.Targets = []report.Target{
		faster("`Parse`", bwmarrinName, 3, timings[0].nanos, timings[1].nanos),
		faster("JSON decoding", bwmarrinName, 1, timings[4].nanos, timings[5].nanos),
	}

	loops = []loop{encodeLoop(specimens[snowflake.ID]()), encodeLoop(specimens[int64]()), scanLoop[snowflake.ID](), scanLoop[int64]()}
	if timings, err = l.race(ctx, 1, loops...); err != nil {
		return result, err
	}
	driver := report.Table{
		Method: "One binary `bigint` through pgx's type map, in the same way.",
		Header: []string{"Work", "`ID`, ns", "`int64`, ns", "`ID`, allocations", "`int64`, allocations"},
	}
	for i := 0; i < len(loops); i += 2 {
		ours, plain := math.Round(timings[i].allocs.Median()), math.Round(timings[i+1].allocs.Median())
		driver.Add(loops[i].name, timings[i].nanos.String(), timings[i+1].nanos.String(), fmt.Sprint(ours), fmt.Sprint(plain))
		result.Targets = append(result.Targets, within(loops[i].name+" in pgx", "the allocations of an `int64`", 1, ours, plain))
	}
	result.Tables = []report.Table{text, driver}
	return result, nil
}
