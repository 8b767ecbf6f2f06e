package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/sqlgen"
)

// registerOutputFlags gives every command below cmd the flags that printMigration reads.
func registerOutputFlags(cmd *cobra.Command) {
	format := formatFlag(sqlgen.Goose)
	cmd.PersistentFlags().Var(&format, "format", "write for this `tool`: goose, golang-migrate, tern or plain")
	cmd.PersistentFlags().String("dir", "", "save in this `folder` under the next number, and print the path")
	cobra.CheckErr(cmd.MarkPersistentFlagDirname("dir"))
}

// formatFlag refuses an unknown format before a command connects.
type formatFlag sqlgen.Format

func (f *formatFlag) String() string { return string(*f) }
func (f *formatFlag) Type() string   { return "string" }

func (f *formatFlag) Set(text string) error {
	if !slices.Contains([]sqlgen.Format{sqlgen.Goose, sqlgen.GolangMigrate, sqlgen.Tern, sqlgen.Plain}, sqlgen.Format(text)) {
		return errors.New("give goose, golang-migrate, tern or plain (for psql, Atlas and Flyway)")
	}
	*f = formatFlag(text)
	return nil
}

// printMigration prints or saves what one of sqlgen's functions returned. A
// saved file is named after the command and its arguments.
func printMigration(cmd *cobra.Command, migration string, err error) error {
	if err != nil {
		return wrongIfInvalid(err)
	}
	return writeMigration(cmd, cmd.Name()+" "+strings.Join(cmd.Flags().Args(), " "), migration)
}

// writeMigration follows --format and --dir.
func writeMigration(cmd *cobra.Command, name, migration string) error {
	format := sqlgen.Format(cmd.Flag("format").Value.String())
	if dir := cmd.Flag("dir"); dir.Changed {
		if dir.Value.String() == "" {
			return usageError{errors.New("--dir is empty: name a folder")}
		}
		paths, err := sqlgen.Save(dir.Value.String(), name, migration, format)
		if err != nil {
			return wrongIfInvalid(err)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), inertLines(strings.Join(paths, "\n")))
		return err
	}
	files, err := sqlgen.Convert(migration, format)
	if err != nil {
		return err
	}
	if len(files) > 1 {
		return usageError{fmt.Errorf("%s takes an up file and a down file: name their folder with --dir", format)}
	}
	_, err = io.WriteString(cmd.OutOrStdout(), files[0].Text)
	return err
}
