package main

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pgsnow/pgsnow/internal/test/promises"
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	t.Parallel()
	var features []string
	eachCommand(newRootCommand(), func(cmd *cobra.Command) {
		features = append(features, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			features = append(features, fmt.Sprintf("%s --%s %s, default %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				features = append(features, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
	})
	promises.Keep(t, "../../internal/test/promises/testdata/commands.txt", features)
}
