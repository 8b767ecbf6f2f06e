package main

import (
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func newSQLWidenCommand() *cobra.Command {
	var database databaseFlags
	var cfg sqlgen.WidenConfig
	cmd := &cobra.Command{
		Use:   "widen TABLE.COLUMN...",
		Short: "Print a migration that makes integer columns bigint",
		Long: `Print a migration that makes a bigint of each column, and of every column that
refers to one. An array becomes bigint[]. Defaults stay, and the sequence of a
serial or identity column is widened with it. For a column that is a bigint
already, it widens a sequence that still ends earlier. It needs no ID space.

Use it to mend a column that was forgotten, or to widen a key ahead of "adopt",
which then rewrites nothing. It restores and refuses as "adopt" does.`,
		Example: `  pgsnow sql widen audit.order_id --dir migrations
  pgsnow sql widen sales.orders.id --online > migrations/00009_widen_orders.sql`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := rejectZero(cmd, "lock-timeout", "max-lag"); err != nil {
				return err
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			file, err := sqlgen.Widen(cmd.Context(), pool, args, cfg)
			return printMigration(cmd, file, err)
		},
	}
	database.register(cmd)
	cmd.Flags().StringArrayVar(&cfg.Accept, "accept", nil, acceptUsage)
	registerFormFlags(cmd, &cfg.Online, &cfg.LockTimeout, &cfg.Pause, &cfg.MaxLag)
	return cmd
}
