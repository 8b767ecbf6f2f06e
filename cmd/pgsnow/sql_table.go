package main

import (
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func newSQLTableCommand() *cobra.Command {
	var database databaseFlags
	cmd := &cobra.Command{
		Use:   "table NAME",
		Short: "Print a migration that creates a table with a Snowflake key",
		Long: `Print a migration that creates a table with one column, id, for you to add to.
The column defaults to next_id() and rejects 0. It connects to no database.`,
		Example: "  pgsnow sql table orders --dir migrations",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := sqlgen.Table(args[0], sqlgen.TableConfig{Schema: database.schema})
			return printMigration(cmd, file, err)
		},
	}
	database.register(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("database-url")) // accepted, as by the other sql commands, but not needed
	return cmd
}
