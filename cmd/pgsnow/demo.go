package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/demo"
	"github.com/pgsnow/pgsnow/internal/localpg"
)

func newDemoCommand() *cobra.Command {
	var database databaseFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show the main job on a throw-away database",
		Long: `Migrate, lease workers, mint IDs, insert rows and check them.

The demo starts a throw-away PostgreSQL from the installed programs, or from a
download where there are none, and removes it afterwards. It touches an existing
database only when given --database-url, and there it works in a new schema that
it drops again. An ID space named by --schema is used, or installed, and stays.`,
		Example: `  pgsnow demo
  pgsnow demo --database-url postgres://localhost/scratch`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("database-url") && database.url == "" {
				return usageError{errors.New("--database-url is empty")}
			}
			if database.url == "" {
				localpg.ClearEnv()
				fmt.Fprintln(cmd.ErrOrStderr(), "Starting a throw-away PostgreSQL.")
				server, startErr := localpg.Start(cmd.Context(), localpg.Options{Log: cmd.ErrOrStderr()})
				if startErr != nil {
					return startErr
				}
				defer func() { err = errors.Join(err, server.Stop()) }()
				database.url = server.URL()
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			var space string
			if cmd.Flags().Changed("schema") {
				space = database.schema
			}
			return wrongIfInvalid(demo.Run(cmd.Context(), pool, space, cmd.OutOrStdout()))
		},
	}
	database.register(cmd)
	cmd.Flag("database-url").Usage = "PostgreSQL `URL` (default: a throw-away server)"
	cmd.Flag("schema").Usage, cmd.Flag("schema").DefValue = "`name` of an ID space to use (default: a throw-away one)", ""
	return cmd
}
