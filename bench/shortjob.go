package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/idprovider"
)

// measureShortJob times all that a program which needs one ID spends in pgsnow.
func measureShortJob(ctx context.Context, l *lab) (result report.Result, err error) {
	oneID := func() error {
		p, err := idprovider.Open(ctx, l.server.URL(), idprovider.Config{})
		if err != nil {
			return err
		}
		_, err = p.Next(ctx)
		return errors.Join(err, p.Close())
	}
	oneQuery := func() error {
		conn, err := pgx.Connect(ctx, l.server.URL())
		if err != nil {
			return err
		}
		var one int
		return errors.Join(conn.QueryRow(ctx, "SELECT 1").Scan(&one), conn.Close(ctx))
	}
	samples, err := interleave(ctx, l.starts, []func() error{oneID, oneQuery}, func(job func() error) (float64, error) {
		time.Sleep(l.warmUp / 10) // lets the last connection's server process exit
		began := time.Now()
		err := job()
		return millis(time.Since(began)), err
	})
	if err != nil {
		return result, err
	}
	ours, plain := report.Series(samples[0]), report.Series(samples[1])
	table := report.Table{
		Method: fmt.Sprintf("%d rounds, outside a fence. Connections use SCRAM and no TLS.", l.starts),
		Header: []string{"Work", "ms"},
	}
	table.Add("`Open`, one ID and `Close`", ours.String())
	table.Add("Opening a pgx connection, `SELECT 1` and closing it", plain.String())
	result.Tables = []report.Table{table}
	result.Targets = []report.Target{within("A short job", "the time of a connection with one query", 2, ours.Median(), plain.Median())}
	return result, nil
}
