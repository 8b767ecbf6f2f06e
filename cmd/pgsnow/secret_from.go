package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/snowflake"
)

// startFlags are the flags that give a new secret its start.
type startFlags struct{ from, layout string }

func (f *startFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "start the secret at this future `time`: a date and time (UTC unless it says) or a Unix time")
	cmd.Flags().StringVar(&f.layout, "layout", "", "the IDs' `layout` for --from or --store: a name, or settings (default the database's)")
	completeFlagWith(cmd, "layout", snowflake.LayoutNames())
}

// suffix returns the "@ID" of a new entry, or nothing without --from.
func (f startFlags) suffix(cmd *cobra.Command, database databaseFlags) (string, error) {
	if !cmd.Flags().Changed("from") {
		if cmd.Flags().Changed("layout") {
			return "", usageError{errors.New("--layout is for --from or --store")}
		}
		return "", nil
	}
	from, err := parseMoment(f.from, timetext.Parser{})
	if err != nil {
		return "", usageError{fmt.Errorf("--from: %w; write it as year-month-day, with an offset if not in UTC", err)}
	}
	if err := checkStart(from, time.Now()); err != nil {
		return "", err
	}
	layout, err := f.findLayout(cmd, database, from)
	if err != nil {
		return "", err
	}
	start, err := layout.MinID(from)
	if err != nil {
		return "", usageError{fmt.Errorf("--from: %w", err)}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "pgsnow: add this entry at the end of the secrets, and deploy it everywhere before %s (layout %s)\n",
		from.UTC().Format(time.RFC3339), layout)
	return "@" + start.String(), nil
}

// findLayout never falls back on the default layout: in a wrong one the start
// could lie among existing IDs, whose keys would then change.
func (f startFlags) findLayout(cmd *cobra.Command, database databaseFlags, from time.Time) (snowflake.Layout, error) {
	if cmd.Flags().Changed("layout") {
		if cmd.Flags().Changed("database-url") {
			return snowflake.Layout{}, usageError{errors.New("give --layout or --database-url, not both")}
		}
		layout, err := snowflake.ParseLayout(f.layout)
		if err != nil {
			return layout, usageError{fmt.Errorf("--layout: %w", err)}
		}
		return layout, nil
	}
	const needsLayout = "--from needs the IDs' layout, from --layout or from the database: %w"
	pool, err := database.connect(cmd.Context())
	if err != nil {
		return snowflake.Layout{}, fmt.Errorf(needsLayout, err)
	}
	defer pool.Close()
	space, err := db.ReadSpace(cmd.Context(), pool, database.schema)
	if err != nil {
		return snowflake.Layout{}, fmt.Errorf(needsLayout, err)
	}
	// IDs can lead the database's clock by the horizon, and a fence may lie further ahead still.
	return space.Layout, checkStart(from, space.Now.Add(space.Horizon), space.Fence)
}

// checkStart refuses a start that is not later than every time that an ID may already have.
func checkStart(from time.Time, reached ...time.Time) error {
	for _, t := range reached {
		if !from.After(t) {
			return usageError{fmt.Errorf("--from: IDs may already exist up to %s, and their keys would change; "+
				"give a time in the future, by which every replica will have the new secret", t.UTC().Format(time.RFC3339))}
		}
	}
	return nil
}
