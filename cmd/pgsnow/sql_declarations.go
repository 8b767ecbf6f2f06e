package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

func newSQLDeclarationsCommand() *cobra.Command {
	var database databaseFlags
	cmd := &cobra.Command{
		Use:   "declarations",
		Short: "Print the SQL functions' signatures, for sqlc to read",
		Long: `Print the signatures of the ID space's SQL functions, from which sqlc learns their
types. List the file first under "schema" in sqlc.yaml. It connects to no database.

The file is no migration, and fails if it is applied. So it is the same in every
--format, and --dir is refused.`,
		Example: "  pgsnow sql declarations > pgsnow.sql",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flag("dir").Changed {
				return usageError{errors.New("the declarations are only for sqlc to read, and would fail as a migration: " +
					"leave out --dir, and redirect them to a file outside that folder")}
			}
			file, err := sqlgen.Declarations(sqlgen.DeclarationsConfig{Schema: database.schema})
			if err != nil {
				return wrongIfInvalid(err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), file)
			return err
		},
	}
	database.register(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("database-url")) // accepted, as by the other sql commands, but not needed
	return cmd
}
