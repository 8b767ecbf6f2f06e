package main

import (
	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func newSQLKeysCommand() *cobra.Command {
	var database databaseFlags
	var cfg sqlgen.KeysConfig
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Print a migration that lets SQL mask and unmask keys",
		Long: `Print a migration that installs pgsnow_keys.mask(prefix, id) and
pgsnow_keys.unmask(prefix, key). It installs pgcrypto if that is missing, and needs
no superuser. This command connects to no database.

The file holds no secret. Once it is applied, run "pgsnow secret --store".

Whoever may call mask can make any row's key. So only the role that applies the
file may call the functions, and the roles that --grant names.`,
		Example: "  pgsnow sql keys --grant app --grant support --dir migrations",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := sqlgen.Keys(cfg)
			if err != nil {
				return wrongIfInvalid(err)
			}
			return writeMigration(cmd, "install pgsnow keys", file)
		},
	}
	database.register(cmd)
	for _, name := range []string{"database-url", "schema"} { // accepted, as by the other sql commands, but not needed
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
	cmd.Flags().StringArrayVar(&cfg.Grant, "grant", nil, "let this `ROLE` mask and unmask; may be repeated")
	return cmd
}
