package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

const (
	resetWarning = `The promise is void for IDs that were minted with a time after the present:
they can be minted again when the clock reaches that time.`

	fenceTime = "2006-01-02T15:04:05.000Z07:00"
)

func newFenceCommand() *cobra.Command {
	var database databaseFlags
	var reset bool
	var untilText string
	cmd := &cobra.Command{
		Use:   "fence",
		Short: "Fence off leases that the tables may have forgotten",
		Long: `Fence off every lease that the tables may have forgotten. pgsnow does this by
itself after a restart, a failover or a restore. Run it after resuming a server
from a memory snapshot, or after installing again a schema that was dropped by
hand. It is always safe: new providers wait for the skew allowance, IDs then lead
the clock by up to the horizon for a while, and next_id() by the skew allowance.
To move to another database, use "pgsnow cutover".

--until is for a restore or a failover after the database's clock had been ahead.
Give the highest time that the clock showed, plus the horizon, at most 7 days
from now. No ID dated up to then is minted any more, so providers stop until one
horizon before it. To correct a time that was too late, stop the providers, give
the right time, run "fence --reset" and then "fence", and only then start them
again. The IDs of next_id() stay dated after the time that you gave first.

--reset lowers the fence to the present, and every mark beyond the horizon too,
but no fence below the time last given to --until. It is the way out after the
database's clock was set far back. Restart the providers afterwards: one that
runs never mints below its own last ID.
` + resetWarning + `

All need the schema's owner.`,
		Example: `  pgsnow fence
  pgsnow fence --until 2027-03-01T14:30:00Z
  pgsnow fence --reset`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hasUntil := cmd.Flags().Changed("until")
			until, err := time.Parse(time.RFC3339, untilText)
			if hasUntil && err != nil {
				return usageError{fmt.Errorf("--until %q: want a time with its zone, such as 2027-03-01T14:30:00Z", untilText)}
			}
			if hasUntil && reset {
				return usageError{errors.New("--until raises the fence and --reset lowers it; give one of them")}
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			switch {
			case reset:
				err = resetFence(cmd, pool, database.schema)
			case hasUntil:
				err = fenceUntil(cmd, pool, database.schema, until)
			default:
				err = raiseFence(cmd, pool, database.schema)
			}
			return wrongIfInvalid(err)
		},
	}
	database.register(cmd)
	cmd.Flags().StringVar(&untilText, "until", "", "mint no ID dated up to this `time`, such as 2027-03-01T14:30:00Z")
	cmd.Flags().BoolVar(&reset, "reset", false, "lower the fence and the marks instead, at the risk of repeats")
	return cmd
}

func raiseFence(cmd *cobra.Command, pool *pgxpool.Pool, schema string) error {
	fence, err := db.Fence(cmd.Context(), pool, schema)
	if err != nil {
		return err
	}
	// The operator may have meant the database that grants. The fence stands even if this read fails.
	if s, err := db.ReadSpace(cmd.Context(), pg.OnPrimary(pool), schema); err == nil && s.Retired {
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: this space is retired and grants nothing. Its successor, %s, has not been fenced.\n", inert(s.Successor))
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "The fence stands at %s.\n", fence.Format(fenceTime))
	return err
}

func fenceUntil(cmd *cobra.Command, pool *pgxpool.Pool, schema string, until time.Time) error {
	fence, err := db.FenceUntil(cmd.Context(), pool, schema, until)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), `The fence stands at %s. Providers stop minting until one horizon before then.
next_id() goes on, with IDs dated after the time that you gave.
`, fence.Format(fenceTime))
	if err == nil && fence.After(until.Add(time.Millisecond)) {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "The fence is later than that time, because --until never lowers it.")
	}
	return err
}

func resetFence(cmd *cobra.Command, pool *pgxpool.Pool, schema string) error {
	lowered, err := db.ResetFence(cmd.Context(), pool, schema)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), resetWarning)
	space, err := db.ReadSpace(cmd.Context(), pool, schema)
	if err != nil {
		return err
	}
	state := "The fence is down"
	if space.FencedUntil.After(space.Now) {
		state = "The fence stays at " + space.FencedUntil.Format(fenceTime) + ", where --until put it"
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s. Marks lowered: %d.\n", state, lowered)
	return err
}
