package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
)

func newSetHorizonCommand() *cobra.Command {
	var database databaseFlags
	cmd := &cobra.Command{
		Use:   "set-horizon DURATION",
		Short: "Raise the horizon, so that providers ride out longer outages",
		Long: `Raise the horizon, which is how far ahead a lease reaches. Providers may be
running. From their next renewal they ride out an outage of about 80% of it.
A horizon cannot be lowered again.

Do this first: take the old horizon out of the migrations.Config, or the
"migrate --horizon", of every program built with pgsnow v0.2 or earlier. Such a
program does not start on a horizon other than the one that it names.

The command waits until the connected standbys have the change. If it fails or
is killed, minting goes on; run it again. It needs the schema's owner.`,
		Example: `  pgsnow set-horizon 2m`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			horizon, err := time.ParseDuration(args[0])
			if err != nil {
				return usageError{fmt.Errorf("%q is no duration; write one such as 90s or 2m", args[0])}
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			warning, err := db.SetHorizon(cmd.Context(), pool, database.schema, horizon)
			if err != nil {
				return wrongIfInvalid(err)
			}
			if warning != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), warning)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), `Schema %q has a horizon of %s.
A program built with pgsnow v0.2 or earlier does not start while it names the old horizon.
If you restore a backup from before now, run this command and then "pgsnow fence" on it, before any provider reaches it.
`, database.schema, horizon)
			return err
		},
	}
	database.register(cmd)
	return cmd
}
