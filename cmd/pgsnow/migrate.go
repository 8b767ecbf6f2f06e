package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/doctor"
	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func newMigrateCommand() *cobra.Command {
	var database databaseFlags
	var settings settingsFlags
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Install or upgrade an ID space",
		Long: `Install or upgrade an ID space. It needs no superuser and is safe to run again,
also from many places at once and while providers run. Where it cannot upgrade, it
fails with the reason. With logical replication, upgrade the subscribers first.

The settings are stored at installation. Afterwards, one that is left out accepts
what is stored, and one that differs is an error.

Two spaces with the same layout mint the same IDs unless their worker ranges are
apart. So give each shard, and each further schema, a --worker-range of its own.
It warns of such an overlap within the database; "pgsnow doctor --peer" finds others.`,
		Example: `  pgsnow migrate
  pgsnow migrate --grant app --grant-reading analyst
  pgsnow migrate --schema web_ids --layout javascript`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := settings.config(cmd, database.schema)
			if err != nil {
				return err
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			if err := migrations.Upgrade(cmd.Context(), pool, cfg); err != nil {
				return wrongIfInvalid(err)
			}
			s, err := db.ReadSpace(cmd.Context(), pg.OnPrimary(pool), cfg.Schema)
			if err != nil {
				return err
			}
			if cfg.NoQuickWorkers && s.QuickWorkers {
				fmt.Fprintln(cmd.ErrOrStderr(), "Warning: quick workers have already started here, and they never end.")
			}
			if s.Retired {
				fmt.Fprintln(cmd.ErrOrStderr(), "Warning: the space is "+retirement(s)+".")
			}
			warnOfNeighbours(cmd, pool, cfg.Schema)
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Schema %q is at version %d: layout %s, workers %s, horizon %s, skew %s.\n",
				cfg.Schema, s.Version, s.Layout, s.WorkerRange, s.Horizon, s.Skew)
			return err
		},
	}
	database.register(cmd)
	settings.register(cmd)
	return cmd
}

// warnOfNeighbours says where another space in the database mints the same IDs as the one in schema.
func warnOfNeighbours(cmd *cobra.Command, pool *pgxpool.Pool, schema string) {
	findings, err := doctor.Neighbours(cmd.Context(), pool, schema)
	if err != nil { // the migration has succeeded all the same
		fmt.Fprintln(cmd.ErrOrStderr(), "Warning: the other ID spaces in this database were not compared with this one:", inert(err.Error()))
	}
	for _, f := range findings {
		if len(f.Commands) > 6 { // as with a space for each tenant
			f.Advice, f.Commands = "'pgsnow doctor' says how to separate them.", nil
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: %s.\n%s\n", inert(f.Detail), inert(f.Advice))
		for _, command := range f.Commands {
			fmt.Fprintln(cmd.ErrOrStderr(), "  "+inert(command))
		}
	}
}

// settingsFlags are the settings of an ID space.
type settingsFlags struct {
	layout, workerRange         string
	horizon, skew               time.Duration
	grant, grantReading, revoke []string
	noQuickWorkers              bool
}

func (f *settingsFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.layout, "layout", "", "`name` of the bit layout, or a custom one (default \"default\")")
	flags.StringVar(&f.workerRange, "worker-range", "", "workers to use, as `FIRST-LAST` (default 32-1023 in the default layout)")
	flags.DurationVar(&f.horizon, "horizon", 0, "how far ahead a lease reaches (default 30s)")
	flags.DurationVar(&f.skew, "skew", 0, "how far apart database clocks may be at a failover (default 2s)")
	flags.StringArrayVar(&f.grant, "grant", nil, "let this `ROLE` mint; may be repeated")
	flags.StringArrayVar(&f.grantReading, "grant-reading", nil, "let this `ROLE` decode IDs in SQL, but not mint; may be repeated")
	flags.StringArrayVar(&f.revoke, "revoke", nil, "stop this `ROLE` from minting; may be repeated")
	flags.BoolVar(&f.noQuickWorkers, "no-quick-workers", false, "at installation or the upgrade to version 2, decline the workers that keep times true after a restart")
	var minting []string
	for _, name := range snowflake.LayoutNames() {
		if layout, err := snowflake.ParseLayout(name); err == nil && layout.CanMint() == nil {
			minting = append(minting, name)
		}
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("layout", cobra.FixedCompletions(minting, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *settingsFlags) config(cmd *cobra.Command, schema string) (cfg migrations.Config, err error) {
	cfg = migrations.Config{
		Schema: schema, Horizon: f.horizon, Skew: f.skew, NoQuickWorkers: f.noQuickWorkers,
		Grant: f.grant, GrantReading: f.grantReading, Revoke: f.revoke,
	}
	given := cmd.Flags().Changed
	// In a Config zero means "left out", which is not what the user said.
	if given("horizon") && f.horizon == 0 || given("skew") && f.skew == 0 {
		return cfg, usageError{errors.New("--horizon and --skew must be above zero")}
	}
	if given("layout") {
		if cfg.Layout, err = snowflake.ParseLayout(f.layout); err != nil {
			return cfg, usageError{err}
		}
		if err := cfg.Layout.CanMint(); err != nil {
			return cfg, usageError{err}
		}
	}
	if given("worker-range") {
		if cfg.WorkerRange, err = db.ParseWorkerRange(f.workerRange); err != nil {
			return cfg, usageError{err}
		}
	}
	return cfg, nil
}

// wrongIfInvalid makes a refused setting a wrong call.
func wrongIfInvalid(err error) error {
	if errors.Is(err, db.ErrInvalidConfig) {
		return usageError{err}
	}
	return err
}
