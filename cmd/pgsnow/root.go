package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in release archives.
var version string

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pgsnow",
		Short: "Snowflake IDs for PostgreSQL that never repeat",
		Long: `pgsnow installs, operates and inspects a space of Snowflake IDs in PostgreSQL.

The database comes from --database-url, else DATABASE_URL, else the PG* variables.`,
		Example: `  pgsnow demo
  pgsnow migrate --database-url postgres://localhost/app
  pgsnow next -n 3 | pgsnow decode`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newDemoCommand(),
		newMigrateCommand(),
		newUninstallCommand(),
		newNextCommand(),
		newStatusCommand(),
		newDoctorCommand(),
		newPlanCommand(),
		newCheckCommand(),
		newCutoverCommand(),
		newFenceCommand(),
		newSetRangeCommand(),
		newSetHorizonCommand(),
		newDecodeCommand(),
		newSecretCommand(),
		newSQLCommand(),
		newCountCommand(),
	)
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
