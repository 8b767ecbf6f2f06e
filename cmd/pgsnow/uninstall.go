package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/migrations"
)

func newUninstallCommand() *cobra.Command {
	var database databaseFlags
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove an ID space that is no longer in use",
		Long: `Remove an ID space: its tables and functions, and its schema if pgsnow created
that and nothing else is in it. It needs the schema's owner.

It refuses, and removes nothing, while a default, index or view of yours uses the
space's functions. It also refuses until every lease, the fence and next_id() lie
in the past, and then names the time to wait for. So a later installation with the
same layout repeats no ID. Use this command, never DROP SCHEMA, for that reason.`,
		Example: `  pgsnow uninstall
  pgsnow uninstall --schema web_ids`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			_, absent := db.ReadSpace(cmd.Context(), pg.OnPrimary(pool), database.schema)
			if err := migrations.Down(cmd.Context(), pool, migrations.Config{Schema: database.schema}); err != nil {
				return wrongIfInvalid(err)
			}
			outcome := "Removed the ID space from schema %q.\n"
			if errors.Is(absent, db.ErrNotInstalled) {
				outcome = "Schema %q holds no ID space, so there was none to remove.\n"
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), outcome, database.schema)
			return err
		},
	}
	database.register(cmd)
	return cmd
}
