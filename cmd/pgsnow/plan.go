package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/internal/adopt"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func newPlanCommand() *cobra.Command {
	var database databaseFlags
	var cfg sqlgen.AdoptConfig
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "plan TABLE... | --all",
		Short: "Say what adopting tables would do, and what it would endanger",
		Long: `Say what "pgsnow sql adopt" would do to these tables: how much of each key's range
is used, what would be rewritten, whether --online is possible, what stands in
the way, and which integer columns and functions may take the keys unseen.

It changes nothing, and needs no ID space yet. It reads the catalog, the ends of
each key's index and some 32 pages of each table. Run it as a role that may read
the tables, on production or a standby: a copy without rows tells less.

A column is likely to hold a key if
  - it is named for the table, as order_id, last_order_ids or order is;
  - a column such as subject_type beside it names the table, or has no rows yet;
  - a trigger or function copies the key into it, or a query joins it to the key;
  - or its sampled values are all keys, and far from zero or under a name such as
    signer_id. Years and quantities do not count.
Weaker signs make it possible. To dismiss a column or a function, here and in
doctor, put pgsnow:ignore in its COMMENT.

The exit status is 0 whenever there is a report, even one with obstacles.`,
		Example: `  pgsnow plan --all
  pgsnow plan orders sales.customers --widen-likely
  pgsnow plan --all --json | jq -r '.suspects[] | select(.likely).column'`,
		RunE: func(cmd *cobra.Command, tables []string) error {
			if all == (len(tables) > 0) {
				return usageError{errors.New("name one or more tables, or pass --all, but not both")}
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			cfg.Schema = database.schema
			analysis, err := adopt.Analyze(cmd.Context(), pool, tables, adopt.AdoptConfig(cfg))
			if err != nil {
				return wrongIfInvalid(err)
			}
			report := newPlanReport(analysis)
			if asJSON {
				return writeInertJSON(cmd.OutOrStdout(), report)
			}
			return report.write(cmd.OutOrStdout())
		},
	}
	database.register(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "plan for every table that has a sequence for its key")
	cmd.Flags().StringArrayVar(&cfg.Except, "except", nil, "with --all, leave out this `table`'s key (repeatable)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringArrayVar(&cfg.Widen, "widen", nil, "plan to widen this `table.column` too (repeatable)")
	cmd.Flags().BoolVar(&cfg.WidenLikely, "widen-likely", false, "plan to widen every likely column too")
	cmd.Flags().StringArrayVar(&cfg.Accept, "accept", nil, "do not count it as an obstacle that this `function` breaks (repeatable)")
	return cmd
}
