package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/doctor"
)

func newDoctorCommand() *cobra.Command {
	var database databaseFlags
	var asJSON bool
	var skip []string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what endangers an ID space, and say what to do",
		Long: `Find what endangers an ID space, and say what to do about it. The exit status is
1 if there is a problem. It writes nothing. Run it where a service runs and with
that service's URL, since it checks this machine's clock and this role's rights.

  primary     the server is PostgreSQL, and not a standby or read-only
  fsync       fsync is on, or the storage is Neon's
  clock       the database's clock agrees with this machine's
  schema      the space is installed, at this command's version
  retired     no cut-over has moved the space away
  rights      the role may mint
  writers     only the owner may write to the space's tables
  defaults    every role that may insert can run the default next_id()
  layout      the layout lasts for another year
  workers     more than a quarter of the workers are free
  fence       no fence or lease lies too far ahead
  next_id     next_id() is on the range's last worker, with no cache
  columns     no integer column or function is likely to take a Snowflake key
  partitions  no table that is partitioned by IDs is about to run out of partitions`,
		Example: `  pgsnow doctor
  pgsnow doctor --skip fsync,clock
  pgsnow doctor --json | jq '.findings[] | select(.status == "problem")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range skip {
				if !slices.Contains(doctor.Names(), name) {
					return usageError{fmt.Errorf("--skip: no check is named %q; the checks are %s", name, strings.Join(doctor.Names(), ", "))}
				}
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			findings, err := doctor.Run(cmd.Context(), pool, database.schema, skip)
			if err != nil {
				return wrongIfInvalid(err)
			}
			verdict := verdictOn(findings)
			if asJSON {
				return cmp.Or(writeInertJSON(cmd.OutOrStdout(), doctorReport{verdict == nil, findings}), verdict)
			}
			return cmp.Or(writeFindings(cmd.OutOrStdout(), findings), verdict)
		},
	}
	database.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringSliceVar(&skip, "skip", nil, "leave out these `CHECKS`, separated by commas")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(doctor.Names(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

type doctorReport struct {
	Healthy  bool             `json:"healthy"`
	Findings []doctor.Finding `json:"findings"`
}

func verdictOn(findings []doctor.Finding) error {
	problems := 0
	for _, f := range findings {
		if f.Status == doctor.Problem {
			problems++
		}
	}
	switch problems {
	case 0:
		return nil
	case 1:
		return errors.New("found 1 problem")
	}
	return fmt.Errorf("found %d problems", problems)
}

func writeFindings(w io.Writer, findings []doctor.Finding) error {
	var b strings.Builder
	for _, f := range findings {
		status := string(f.Status)
		if f.Status == doctor.Problem {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(&b, "%-9s%-12s%s\n", status, f.Check, inert(f.Detail))
		if f.Advice != "" {
			fmt.Fprintf(&b, "%21s%s\n", "", inert(f.Advice))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
