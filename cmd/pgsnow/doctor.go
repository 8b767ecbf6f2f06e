package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/doctor"
	"github.com/pgsnow/pgsnow/internal/pg"
)

func newDoctorCommand() *cobra.Command {
	var database databaseFlags
	var asJSON bool
	var skip, peerURLs []string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what endangers an ID space, and say what to do",
		Long: `Find what endangers an ID space, and say what to do about it. The exit status is
1 if there is a problem. It writes nothing. Run it where a service runs and with
that service's URL, since it checks this machine's clock and this role's rights.

It visits every host of the URL. Name each shard, clone and region with --peer:
no database can see by itself that another mints the same IDs.

  primary     the server is PostgreSQL, and not a standby or read-only
  commit      commits do not wait in vain for a synchronous standby
  hosts       no two hosts of a URL are both writable primaries
  subscriber  no subscription writes the tables from a space that still grants
  spaces      no other schema, and no peer, grants the same workers
  citus       every Citus node mints on a worker of its own, and holds no other space
  fsync       fsync is on, or the storage is Neon's
  logged      the space's tables and counter are not unlogged
  clock       the database's clock agrees with this machine's
  schema      the space is installed, not renamed, and at this command's version
  retired     no cut-over has moved the space away
  rights      the role may mint
  writers     only the owner may write to the space's tables
  defaults    every role that may insert can run the default next_id()
  layout      the layout lasts for another year
  workers     more than a quarter of the workers are free
  fence       no fence or lease lies too far ahead
  next_id     next_id() is on the range's last worker, with no cache
  counter     the counter of next_id() is not far ahead of the clock
  columns     no integer column or function is likely to take a Snowflake key
  ranges      no sequence has used half of its range, its column's or a reference's
  partitions  no table that is partitioned by IDs is about to run out of partitions
  secrets     the secrets stored for SQL are those in PGSNOW_MASK_SECRET`,
		Example: `  pgsnow doctor
  pgsnow doctor --peer postgres://app@shard2/app --peer postgres://app@shard3/app
  pgsnow doctor --skip fsync,clock
  pgsnow doctor --json | jq '.findings[] | select(.status == "problem")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range skip {
				if !slices.Contains(doctor.Names(), name) {
					return usageError{fmt.Errorf("--skip: no check is named %q; the checks are %s", name, strings.Join(doctor.Names(), ", "))}
				}
			}
			peers, err := parsePeers(peerURLs)
			if err != nil {
				return err
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			findings, err := doctor.Run(cmd.Context(), pool, database.schema, skip, peers...)
			if err != nil {
				return wrongIfInvalid(err)
			}
			verdict := verdictOn(findings)
			if asJSON {
				return cmp.Or(writeInertJSON(cmd.OutOrStdout(), doctorReport{verdict == nil, findings}), verdict)
			}
			return cmp.Or(writeFindings(cmd.OutOrStdout(), findings), verdict)
		},
	}
	database.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringArrayVar(&peerURLs, "peer", nil, "also compare with the ID spaces at this `URL`; may be repeated")
	cmd.Flags().StringSliceVar(&skip, "skip", nil, "leave out these `CHECKS`, separated by commas")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(doctor.Names(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func parsePeers(urls []string) ([]*pgx.ConnConfig, error) {
	var peers []*pgx.ConnConfig
	for i, url := range urls {
		if url == "" { // an unset shell variable must not stand for the PG* variables
			return nil, usageError{errors.New("--peer needs a URL")}
		}
		config, err := pgxpool.ParseConfig(url) // a service's URL may have settings for its pool
		if err != nil {
			return nil, usageError{fmt.Errorf("--peer number %d: %w", i+1, pg.ExplainURL(err))}
		}
		peers = append(peers, config.ConnConfig)
	}
	return peers, nil
}

type doctorReport struct {
	Healthy  bool             `json:"healthy"`
	Findings []doctor.Finding `json:"findings"`
}

func verdictOn(findings []doctor.Finding) error {
	problems := 0
	for _, f := range findings {
		if f.Status == doctor.Problem {
			problems++
		}
	}
	switch problems {
	case 0:
		return nil
	case 1:
		return errors.New("found 1 problem")
	}
	return fmt.Errorf("found %d problems", problems)
}

func writeFindings(w io.Writer, findings []doctor.Finding) error {
	var b strings.Builder
	for _, f := range findings {
		status := string(f.Status)
		if f.Status == doctor.Problem {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(&b, "%-9s%-12s%s\n", status, f.Check, inert(f.Detail))
		if f.Advice != "" {
			fmt.Fprintf(&b, "%21s%s\n", "", inert(f.Advice))
		}
		for _, command := range f.Commands {
			fmt.Fprintf(&b, "%23s%s\n", "", inert(command))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
