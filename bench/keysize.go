package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"go.jetify.com/typeid"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/idprovider"
)

// measureKeySizes loads the same table with typed keys, and with TypeIDs in both of their column types.
func measureKeySizes(ctx context.Context, l *lab) (result report.Result, err error) {
	p, err := l.provider(ctx, idprovider.Config{})
	if err != nil {
		return result, err
	}
	contenders := []key{
		{"pgsnow, in any form", "bigint", func(int) (any, error) { return idprovider.Next[maskedUser](ctx, p) }},
		{"TypeID as `uuid`", "uuid", func(int) (any, error) {
			id, err := typeid.New[userTypeID]()
			if err != nil {
				return nil, err
			}
			return pgtype.UUID{Bytes: [16]byte(id.UUIDBytes()), Valid: true}, nil
		}},
		{"TypeID as `text`", `text COLLATE "C"`, func(int) (any, error) {
			id, err := typeid.New[userTypeID]()
			return id.String(), err
		}},
	}
	rows := l.rows / 3
	table := report.Table{
		Method: fmt.Sprintf("Megabytes after one COPY of %s rows, each a key with the prefix `usr` and a `bigint`.", report.Count(int64(rows))),
		Header: []string{"Key", "Table", "Index", "Table ÷ pgsnow", "Index ÷ pgsnow"},
	}
	var ours tableSize
	for i, k := range contenders {
		size, err := l.sizeAfterCopy(ctx, k, rows)
		if err != nil {
			return result, fmt.Errorf("%s: %w", k.name, err)
		}
		if i == 0 {
			ours = size
		}
		table.Add(k.name, report.Number(size.heap/1e6), report.Number(size.index/1e6),
			report.Times(size.heap, ours.heap), report.Times(size.index, ours.index))
	}
	result.Tables = []report.Table{table}
	return result, nil
}

// tableSize is in bytes.
type tableSize struct{ heap, index float64 }

func (l *lab) sizeAfterCopy(ctx context.Context, k key, rows int) (size tableSize, err error) {
	if err := l.freshTable(ctx, k.column); err != nil {
		return size, err
	}
	conn, err := l.connect(ctx)
	if err != nil {
		return size, err
	}
	defer conn.Close(ctx)
	source := pgx.CopyFromSlice(rows, func(i int) ([]any, error) { return k.appendRow(nil, 0, i) })
	if _, err := conn.CopyFrom(ctx, pgx.Identifier{"item"}, k.columns(), source); err != nil {
		return size, err
	}
	err = conn.QueryRow(ctx, "SELECT pg_relation_size('item'), pg_indexes_size('item')").Scan(&size.heap, &size.index)
	return size, err
}
