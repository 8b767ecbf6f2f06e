package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
)

func newCutoverCommand() *cobra.Command {
	var from, to, schema string
	cmd := &cobra.Command{
		Use:   "cutover --from URL --to URL",
		Short: "Move an ID space to another database",
		Long: `Move an ID space to another database while providers run: for a major upgrade, a
blue-green switch or a restored copy. It retires the old database, which then
grants nothing, and starts the new one above all that the old one granted. Move
the application's endpoint afterwards. To go back, swap the two URLs.

The new database gets the old one's range of workers, and its horizon if that is
the longer. The command says so where either changes. On Citus it stops next_id()
on the worker nodes of both databases, and then starts those of the new one.

It needs the schema's owner on both. It refuses, with nothing changed, a standby,
another layout or skew, another space in use, one database given twice, URLs that
seem to be swapped, and a move that a later one has outdated. If it is
interrupted, run it again.

Leave --from out only where the old database is gone, or its platform has stopped
its writes for good. That also revives a retired space, or a restored dump of one.`,
		Example: `  pgsnow cutover --from postgres://blue.internal/app --to postgres://green.internal/app
  pgsnow cutover --to postgres://restored.internal/app`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An unset shell variable must not stand for "the old database is gone".
			if to == "" || cmd.Flags().Changed("from") && from == "" {
				return usageError{errors.New("--to needs a URL, and so does --from unless it is left out")}
			}
			report, err := cutover(cmd, from, to, schema)
			for _, step := range report.Steps {
				fmt.Fprintln(cmd.OutOrStdout(), inert(step))
			}
			for _, warning := range report.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", inert(warning))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "`URL` of the old database; leave it out only if that is gone")
	cmd.Flags().StringVar(&to, "to", "", "`URL` of the new database")
	cmd.Flags().StringVar(&schema, "schema", db.DefaultSchema, "`name` of the schema that holds the ID space")
	return cmd
}

func cutover(cmd *cobra.Command, from, to, schema string) (db.CutoverReport, error) {
	target, err := (&databaseFlags{to, schema}).connect(cmd.Context())
	if err != nil {
		return db.CutoverReport{}, fmt.Errorf("--to: %w", err)
	}
	defer target.Close()
	if from == "" {
		return db.TakeOver(cmd.Context(), target, schema)
	}
	source, err := (&databaseFlags{from, schema}).connect(cmd.Context())
	if err != nil {
		return db.CutoverReport{}, fmt.Errorf("--from: %w", err)
	}
	defer source.Close()
	return db.Cutover(cmd.Context(), source, target, schema)
}
