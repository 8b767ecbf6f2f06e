package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"go.jetify.com/typeid"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/snowflake"
)

// pageRows is how many rows one answer has.
const pageRows = 100

// uuidTypeID is a TypeID in a uuid column, which typeid-go does not scan by itself.
type uuidTypeID struct{ userTypeID }

func (k *uuidTypeID) ScanUUID(v pgtype.UUID) (err error) {
	k.userTypeID, err = typeid.FromUUIDBytes[userTypeID](v.Bytes[:])
	return err
}

// pageLoops returns two loops that scan a column into rows with a K, and write those as JSON.
// The first runs the query each time. The second scans a result that it has kept.
func pageLoops[K any](ctx context.Context, conn *pgx.Conn, name, column string) ([]loop, error) {
	query := "SELECT " + column + " FROM page"
	kept := make([][]byte, 0, pageRows)
	result, _ := conn.Query(ctx, query) // Err reports it
	var plan pgtype.ScanPlan
	for result.Next() {
		field := result.FieldDescriptions()[0]
		plan = conn.TypeMap().PlanScan(field.DataTypeOID, field.Format, new(K))
		kept = append(kept, append([]byte(nil), result.RawValues()[0]...))
	}

	page := make([]struct{ ID K }, pageRows)
	encoder := json.NewEncoder(io.Discard)
	return []loop{
		{name: name, ops: pageRows, run: func() error {
			rows, _ := conn.Query(ctx, query)
			defer rows.Close()
			for i := 0; rows.Next(); i++ {
				if err := rows.Scan(&page[i].ID); err != nil {
					return err
				}
			}
			if err := rows.Err(); err != nil {
				return err
			}
			return encoder.Encode(page)
		}},
		{name: name, ops: pageRows, run: func() error {
			for i, value := range kept {
				if err := plan.Scan(value, &page[i].ID); err != nil {
					return err
				}
			}
			return encoder.Encode(page)
		}},
	}, result.Err()
}

// measureKeyRows times what a list endpoint does with its keys.
func measureKeyRows(ctx context.Context, l *lab) (result report.Result, err error) {
	conn, err := l.connect(ctx)
	if err != nil {
		return result, err
	}
	defer conn.Close(ctx)
	const create = "CREATE TEMP TABLE page AS SELECT id, gen_random_uuid() AS uuid FROM unnest($1::bigint[]) AS id"
	if _, err := conn.Exec(ctx, create, specimens[int64]()[:pageRows]); err != nil {
		return result, err
	}
	var loops []loop
	for _, contender := range []struct {
		name, column string
		loops        func(context.Context, *pgx.Conn, string, string) ([]loop, error)
	}{
		{"`Of`", "id", pageLoops[snowflake.Of[maskedUser]]},
		{"`Key`", "id", pageLoops[snowflake.Key[maskedUser]]},
		{typeidName + ", in a `uuid` column", "uuid", pageLoops[uuidTypeID]},
	} {
		pair, err := contender.loops(ctx, conn, contender.name, contender.column)
		if err != nil {
			return result, err
		}
		loops = append(loops, pair...)
	}
	timings, err := l.race(ctx, 1, loops...)
	if err != nil {
		return result, err
	}

	table := report.Table{
		Method: fmt.Sprintf("Nanoseconds a row, to scan %d rows with pgx and write them with encoding/json. "+
			"A row is one key and nothing else, and pgsnow's are masked. %s", pageRows, l.raceMethod()),
		Header: []string{"Key", "With the query", "÷ `Of`", "Without it", "÷ `Of`"},
	}
	of, key := timings[:2], timings[2:]
	for i := 0; i < len(loops); i += 2 {
		table.Add(loops[i].name, timings[i].nanos.String(), timings[i].over(of[0]), timings[i+1].nanos.String(), timings[i+1].over(of[1]))
	}
	result.Tables = []report.Table{table}
	result.Targets = []report.Target{within("Rows of `Key` to JSON", "the time of `Of`", 1.25, key[0].nanos.Median(), of[0].nanos.Median())}
	return result, nil
}
