package main

import (
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func newSQLInstallCommand() *cobra.Command {
	var database databaseFlags
	var settings settingsFlags
	var from int
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Print the installation, or an upgrade, as a migration",
		Long: `Print what "pgsnow migrate" would do to an empty database, as one migration.
It connects to no database. A later "pgsnow migrate" applies nothing twice.

With --from, print the upgrade from that schema version, which "pgsnow status"
shows. Give the layout, horizon and skew that are installed: with others the file
fails, and changes nothing. Its Down removes nothing.`,
		Example: `  pgsnow sql install --grant app --dir migrations
  pgsnow sql install --from 1 --dir migrations`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := settings.config(cmd, database.schema)
			if err != nil {
				return err
			}
			var name, file string
			if cmd.Flag("from").Changed {
				name = "upgrade pgsnow"
				file, err = sqlgen.Upgrade(cfg, from)
			} else {
				name = "install pgsnow"
				file, err = sqlgen.Install(cfg)
			}
			if err != nil {
				return wrongIfInvalid(err)
			}
			return writeMigration(cmd, name, file)
		},
	}
	database.register(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("database-url")) // accepted, as by the other sql commands, but not needed
	settings.register(cmd)
	cmd.Flags().IntVar(&from, "from", 0, "print the upgrade from this schema `version`")
	return cmd
}
