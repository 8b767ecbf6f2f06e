package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
)

const resetWarning = `The promise is void for IDs that were minted with a time after the present:
they can be minted again when the clock reaches that time.`

func newFenceCommand() *cobra.Command {
	var database databaseFlags
	var reset bool
	cmd := &cobra.Command{
		Use:   "fence",
		Short: "Fence off leases that the tables may have forgotten",
		Long: `Fence off every lease that the tables may have forgotten. pgsnow does this by
itself after a restart, a failover or a restore. Run it after putting rows back
with DELETE and INSERT, or after installing again a schema that was dropped by
hand. It is always safe: new providers wait for the skew allowance, IDs then lead
the clock by up to the horizon for a while, and next_id() by the skew allowance.
To move to another database, use "pgsnow cutover".

--reset lowers the fence to the present, and every mark beyond the horizon too.
It is the way out after the database's clock was set far back. Restart the
providers afterwards: one that runs never mints below its own last ID.
` + resetWarning + `

Both need the schema's owner.`,
		Example: `  pgsnow fence
  pgsnow fence --reset`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			if reset {
				lowered, err := db.ResetFence(cmd.Context(), pool, database.schema)
				if err != nil {
					return wrongIfInvalid(err)
				}
				fmt.Fprintln(cmd.ErrOrStderr(), resetWarning)
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "The fence is down. Marks lowered: %d.\n", lowered)
				return err
			}
			fence, err := db.Fence(cmd.Context(), pool, database.schema)
			if err != nil {
				return wrongIfInvalid(err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "The fence stands at %s.\n", fence.Format("2006-01-02T15:04:05.000Z07:00"))
			return err
		},
	}
	database.register(cmd)
	cmd.Flags().BoolVar(&reset, "reset", false, "lower the fence and the marks instead, at the risk of repeats")
	return cmd
}
