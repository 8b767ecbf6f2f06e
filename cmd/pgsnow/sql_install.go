package main

import (
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func newSQLInstallCommand() *cobra.Command {
	var database databaseFlags
	var settings settingsFlags
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Print the installation as a migration",
		Long: `Print what "pgsnow migrate" would do to an empty database, as one migration.
It connects to no database. A later "pgsnow migrate" applies nothing twice.`,
		Example: "  pgsnow sql install --grant app --dir migrations",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := settings.config(cmd, database.schema)
			if err != nil {
				return err
			}
			file, err := sqlgen.Install(cfg)
			if err != nil {
				return wrongIfInvalid(err)
			}
			return writeMigration(cmd, "install pgsnow", file)
		},
	}
	database.register(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("database-url")) // accepted, as by the other sql commands, but not needed
	settings.register(cmd)
	return cmd
}
