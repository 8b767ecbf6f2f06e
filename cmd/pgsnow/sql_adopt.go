package main

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/internal/adopt"
)

const acceptUsage = "go on although this `function` would break (repeatable)"

// registerFormFlags adds the flags that choose the form of a migration, and its pace.
func registerFormFlags(cmd *cobra.Command, online *bool, lockTimeout, pause, maxLag *time.Duration) {
	flags := cmd.Flags()
	flags.BoolVar(online, "online", false, "keep the tables in use during the migration")
	flags.DurationVar(lockTimeout, "lock-timeout", 0, "longest wait for a lock (default 5s, or 500ms an attempt with --online)")
	flags.DurationVar(pause, "pause", 0, "with --online, sleep this long after each batch of the backfill")
	flags.DurationVar(maxLag, "max-lag", 0, "with --online, wait while a replica lags by more than this (default 10s)")
}

func newSQLAdoptCommand() *cobra.Command {
	var database databaseFlags
	var cfg adopt.Config
	var all bool
	var saved string
	cmd := &cobra.Command{
		Use:   "adopt {--plan FILE | TABLE... | --all}",
		Short: "Print a migration that moves serial or identity keys to Snowflake IDs",
		Long: `Print one migration that moves the tables' keys to Snowflake IDs. A key is the
column of the primary key that a sequence, an identity or a default of your own
feeds. Existing rows keep their keys, every column that refers to one becomes a
bigint, and each table is rewritten once.

--plan follows the decisions that "pgsnow plan --save" wrote and you reviewed.
It guesses nothing, so a copy of the schema without rows gives the same file.

Without a plan, only foreign keys and your flags say what to widen.
--all takes every key that has a sequence, except in the tables of extensions
and migration tools. For a table that takes IDs already, the file only widens.

The tables are locked while they are rewritten. With --online they stay in use,
and a migration that stopped goes on when it is applied again.

Whatever could not be restored, or is certain to break, is named in an error
instead. Read the notes at the top of the file before you apply it.`,
		Example: `  pgsnow sql adopt --plan adopt.plan --dir migrations
  pgsnow sql adopt orders customers > migrations/00009_adopt.sql
  pgsnow sql adopt sales.orders --online --widen audit.order_id`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch obeying := cmd.Flag("plan").Changed; {
			case obeying && (all || len(args) > 0):
				return errPlanAndTables
			case !obeying && all == (len(args) > 0):
				return errors.New("give either tables as arguments or --all, or else --plan")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := rejectZero(cmd, "lock-timeout", "max-lag"); err != nil {
				return err
			}
			cfg.Schema = database.schema
			req := adopt.Request{Config: cfg, Tables: args}
			name := "adopt " + cmp.Or(strings.Join(args, " "), "all")
			if cmd.Flag("plan").Changed {
				var err error
				if req.Saved, err = readPlan(cmd, saved); err != nil {
					return err
				}
				name = "adopt plan"
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			file, err := adopt.Write(cmd.Context(), pool, req)
			if err != nil {
				return wrongIfInvalid(err)
			}
			return writeMigration(cmd, name, file)
		},
	}
	database.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&saved, "plan", "", "follow the decisions in this `file`")
	flags.BoolVar(&all, "all", false, "adopt every table that has a sequence for its key")
	flags.StringArrayVar(&cfg.Except, "except", nil, "with --all, leave this `table`'s key as it is (repeatable)")
	flags.StringArrayVar(&cfg.Widen, "widen", nil, "also widen this `table.column`, which has no foreign key (repeatable)")
	flags.BoolVar(&cfg.WidenLikely, "widen-likely", false, "also widen every column that plan finds likely to hold the keys")
	flags.StringArrayVar(&cfg.Accept, "accept", nil, acceptUsage)
	registerFormFlags(cmd, &cfg.Online, &cfg.LockTimeout, &cfg.Pause, &cfg.MaxLag)
	return cmd
}
