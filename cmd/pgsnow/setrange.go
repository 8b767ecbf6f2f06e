package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
)

func newSetRangeCommand() *cobra.Command {
	var database databaseFlags
	cmd := &cobra.Command{
		Use:   "set-range FIRST-LAST",
		Short: "Change the range of workers",
		Long: `Change the range of workers while providers run, for a clone or a second region.
Databases whose ranges do not overlap never mint the same ID. Add only workers
that no other space, static provider or Backdater uses: take them from the other
space first.

The holder of a dropped worker takes another at its next renewal. A worker that
is added starts a horizon plus the skew allowance from now, and so does
next_id() if the last worker changes. It needs the schema's owner.`,
		Example: `  pgsnow set-range 32-511 --database-url postgres://eu.internal/app
  pgsnow set-range 512-1023 --database-url postgres://us.internal/app`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			workers, err := db.ParseWorkerRange(args[0])
			if err != nil {
				return usageError{err}
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			if err := db.SetWorkerRange(cmd.Context(), pool, database.schema, workers); err != nil {
				return wrongIfInvalid(err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Schema %q uses the workers %s; next_id() has %d.\n", database.schema, workers, workers.Last)
			return err
		},
	}
	database.register(cmd)
	return cmd
}
