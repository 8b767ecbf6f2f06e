package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

const (
	onlineUsage      = "keep the tables in use during the migration"
	acceptUsage      = "go on although this `function` is certain to break (repeatable)"
	lockTimeoutUsage = "longest wait for a lock (default 5s, or 500ms an attempt with --online)"
)

func newSQLAdoptCommand() *cobra.Command {
	var database databaseFlags
	var cfg sqlgen.AdoptConfig
	var all bool
	cmd := &cobra.Command{
		Use:   "adopt {TABLE... | --all}",
		Short: "Print a migration that moves serial or identity keys to Snowflake IDs",
		Long: `Print one migration that moves the tables' keys to Snowflake IDs. A key is the
column of the primary key that a sequence, an identity or a default of your own
feeds. Existing rows keep their keys, every column that refers to one becomes a
bigint, and each table is rewritten once. Run "pgsnow plan" first.

--all takes every key that has a sequence, except in the tables of extensions
and migration tools. For a table that takes IDs already, the file only widens.

The tables are locked while they are rewritten. With --online they stay in use,
and a migration that stopped goes on when it is applied again.

Whatever could not be restored, or is certain to break, is named in an error
instead. Read the notes at the top of the file before you apply it.`,
		Example: `  pgsnow sql adopt --all --widen-likely --dir migrations
  pgsnow sql adopt orders customers > migrations/00009_adopt.sql
  pgsnow sql adopt sales.orders --online --widen audit.order_id`,
		Args: func(_ *cobra.Command, args []string) error {
			if all == (len(args) > 0) {
				return errors.New("give either tables as arguments or --all")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := rejectZero(cmd, "lock-timeout"); err != nil {
				return err
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			cfg.Schema = database.schema
			if !all {
				file, err := sqlgen.AdoptTables(cmd.Context(), pool, args, cfg)
				return printMigration(cmd, file, err)
			}
			file, err := sqlgen.AdoptAll(cmd.Context(), pool, cfg)
			if err != nil {
				return wrongIfInvalid(err)
			}
			return writeMigration(cmd, "adopt all", file)
		},
	}
	database.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "adopt every table that has a sequence for its key")
	flags.StringArrayVar(&cfg.Except, "except", nil, "with --all, leave this `table`'s key as it is (repeatable)")
	flags.BoolVar(&cfg.Online, "online", false, onlineUsage)
	flags.StringArrayVar(&cfg.Widen, "widen", nil, "also widen this `table.column`, which has no foreign key (repeatable)")
	flags.BoolVar(&cfg.WidenLikely, "widen-likely", false, "also widen every column that plan finds likely to hold the keys")
	flags.StringArrayVar(&cfg.Accept, "accept", nil, acceptUsage)
	flags.DurationVar(&cfg.LockTimeout, "lock-timeout", 0, lockTimeoutUsage)
	return cmd
}
