package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func newSQLCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Write a migration for goose, golang-migrate, tern or psql",
		Long: `Write one migration, to review and keep with your others. Nothing here changes
the database.

It is printed or, with --dir, saved in your migrations folder under the next
number. --format names the tool that will apply it; "plain" is the Up alone, for
psql, Atlas and Flyway.

A table's name is read as SQL reads one: Orders means orders, '"Orders"' keeps
its capital, and sales.orders names a schema.`,
		Example: `  pgsnow sql table orders --dir migrations
  pgsnow sql install --format golang-migrate --dir migrations
  pgsnow sql adopt customers --online --format plain > adopt_customers.sql`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("name a migration: install, table, adopt, widen, partitions or keys")}
		},
	}
	registerOutputFlags(cmd)
	cmd.AddCommand(
		newSQLInstallCommand(),
		newSQLTableCommand(),
		newSQLAdoptCommand(),
		newSQLWidenCommand(),
		newSQLPartitionsCommand(),
		newSQLKeysCommand(),
		newSQLDeclarationsCommand(),
	)
	return cmd
}

// rejectZero refuses an explicit 0 for flags where sqlgen takes 0 to mean its default.
func rejectZero(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && (flag.Value.String() == "0" || flag.Value.String() == "0s") {
			return usageError{fmt.Errorf("--%s must be more than 0", name)}
		}
	}
	return nil
}
