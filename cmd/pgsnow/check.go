package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/check"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/queryfile"
)

func newCheckCommand() *cobra.Command {
	var database databaseFlags
	var keys []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Find parameters and casts in your queries that are too narrow for a key",
		Long: `Find the parameters and casts in an application's queries that are too narrow for
a key that they meet. Run it against a copy of the database to which the adoption
has been applied. The server prepares each query, and runs none.

A path is a .sql file, a .go file or a folder of them. The .sql files may be plain
or written for sqlc or goyesql. In Go, the queries are the string constants.

The exit status is 1 if there is a finding, or if nothing could be checked.
The queries that could not be prepared are listed, for you to read yourself.`,
		Example: `  pgsnow check .
  pgsnow check queries internal/store --database-url postgres://localhost/app_copy
  pgsnow check . --key notes.author`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			queries, err := queryfile.Read(paths)
			if err != nil {
				return err
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			pool.Close() // the check needs a connection of its own, which hears the server's notices
			report, err := check.Run(cmd.Context(), pool.Config().ConnConfig, database.schema, keys, queries)
			if err != nil {
				return wrongIfInvalid(err)
			}
			if asJSON {
				return cmp.Or(writeInertJSON(cmd.OutOrStdout(), report), checkVerdict(report))
			}
			return cmp.Or(writeCheckReport(cmd.OutOrStdout(), report), checkVerdict(report))
		},
	}
	database.register(cmd)
	cmd.Flags().StringArrayVar(&keys, "key", nil, "this bigint `table.column` holds keys too (repeatable)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func checkVerdict(r *check.Report) error {
	switch {
	case len(r.Findings) > 0:
		return errors.New("these queries will fail with new keys; make each type a bigint, as in $1::bigint where $1 is first used")
	case !r.Adopted && len(r.NarrowKeys) > 0:
		return errors.New("no table in this database has been adopted; apply the migration to a copy, and check against that")
	case r.Prepared == 0 && len(r.Unprepared) > 0:
		return errors.New("no query could be prepared; check the database, the role and its search_path")
	case r.Prepared == 0:
		return errors.New("found no query in those paths")
	}
	return nil
}

func writeCheckReport(w io.Writer, r *check.Report) error {
	var b strings.Builder
	remarks := func(indent string, all []check.Remark) {
		for _, remark := range all {
			line := fmt.Sprintf("%s: %s", remark.Place, remark.Detail)
			if remark.Query != "" {
				line += " (in " + remark.Query + ")"
			}
			b.WriteString(indent + inert(line) + "\n")
		}
		if len(all) > 0 {
			b.WriteString("\n")
		}
	}
	columns := func(heading string, names []string) {
		if len(names) > 0 {
			fmt.Fprintf(&b, "%s\n  %s\n\n", heading, inert(strings.Join(names, ", ")))
		}
	}
	counted := func(n int, one, many string) string {
		if n == 1 {
			return "1 " + one
		}
		return fmt.Sprintf("%d %s", n, many)
	}

	remarks("", r.Findings)
	if len(r.Unprepared) > 0 {
		b.WriteString("Not prepared, so read these yourself:\n")
	}
	remarks("  ", r.Unprepared)
	columns("Narrow values also meet these bigint columns. If one holds keys, pass it as --key:", r.Undecided)
	columns("These keys are still integers in this database, so what meets them was not checked:", r.NarrowKeys)
	fmt.Fprintf(&b, "%s. Prepared %s, and could not prepare %d.",
		counted(len(r.Findings), "finding", "findings"), counted(r.Prepared, "query", "queries"), len(r.Unprepared))
	if r.Other > 0 {
		fmt.Fprintf(&b, " Passed over %s.", counted(r.Other, "statement of another kind", "statements of other kinds"))
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}
