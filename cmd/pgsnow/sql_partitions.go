package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func newSQLPartitionsCommand() *cobra.Command {
	var database databaseFlags
	var cfg sqlgen.PartitionsConfig
	var interval string
	cmd := &cobra.Command{
		Use:   "partitions TABLE",
		Short: "Print a migration that splits a table by hour, day, week or month",
		Long: `Print a migration that splits a table into ranges of its Snowflake key, one for
each hour, day, week or month in UTC. The first partition takes every older key.

TABLE is an ordinary table, which becomes that first partition, or one that was
created with PARTITION BY RANGE on its key and has no partitions yet.

The migration also creates two functions. Call TABLE_add_partitions() on a
schedule, because an insert fails if its partition is missing.
TABLE_retire_partitions('90 days') detaches old partitions, or drops them. For a
table that has the first function but not the second, the migration adds that.`,
		Example: "  pgsnow sql partitions events --interval day --dir migrations",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := rejectZero(cmd, "ahead", "lock-timeout"); err != nil {
				return err
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			adverbs := map[string]sqlgen.Interval{"hourly": sqlgen.Hourly, "daily": sqlgen.Daily, "weekly": sqlgen.Weekly, "monthly": sqlgen.Monthly}
			cfg.Schema, cfg.Interval = database.schema, cmp.Or(adverbs[interval], sqlgen.Interval(interval))
			file, err := sqlgen.Partitions(cmd.Context(), pool, args[0], cfg)
			return printMigration(cmd, file, err)
		},
	}
	database.register(cmd)
	cmd.Flags().StringVar(&interval, "interval", "month", "`span` of one partition: hour, day, week or month")
	cmd.Flags().IntVar(&cfg.Ahead, "ahead", 0, "partitions to keep ready after the current one (default 48 hours, 14 days, 4 weeks or 3 months)")
	cmd.Flags().DurationVar(&cfg.LockTimeout, "lock-timeout", 0, "longest wait for a lock (default 5s)")
	return cmd
}
