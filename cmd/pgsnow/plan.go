package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/internal/adopt"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
)

func newPlanCommand() *cobra.Command {
	var database databaseFlags
	var req adopt.Request
	var all, asJSON bool
	var save, saved string
	cmd := &cobra.Command{
		Use:   "plan {TABLE... | --all | --plan FILE}",
		Short: "Say what adopting tables would do, and save the decisions for you to edit",
		Long: `Propose how to move these tables' keys to Snowflake IDs, and say what that would
rewrite, what stands in the way, and whether --online is possible.

The proposal widens every integer column that may hold a key, by its name, its
values or the functions that fill it. It leaves out the keys that an obstacle
blocks. --save writes it to a file, with a line for every key and for every
integer column that no foreign key settles. Edit that file, look at the result
with --plan, and write the migration with "pgsnow sql adopt --plan".

It changes nothing, and needs no ID space yet. It reads the catalog, the ends of
each key's index and some 32 pages of each table. Run it as a role that may read
the tables, on production or a standby: a copy without rows tells less.

With --widen-likely or --json, and without --save, it proposes nothing, and says
what "pgsnow sql adopt" would do with the same tables and flags.

The exit status is 0 whenever there is a report, even one with obstacles.`,
		Example: `  pgsnow plan --all --save adopt.plan
  pgsnow plan --plan adopt.plan
  pgsnow plan orders sales.customers
  pgsnow plan --all --json | jq -r '.suspects[] | select(.likely).column'`,
		RunE: func(cmd *cobra.Command, tables []string) (err error) {
			saving, obeying := cmd.Flag("save").Changed, cmd.Flag("plan").Changed
			switch {
			case saving && (obeying || save == ""):
				return usageError{errors.New("--save needs the name of a new file, and cannot go with --plan")}
			case obeying && (all || len(tables) > 0):
				return errPlanAndTables
			case !obeying && all == (len(tables) > 0):
				return usageError{errors.New("name one or more tables, or pass --all, but not both")}
			case obeying:
				if req.Saved, err = readPlan(cmd, saved); err != nil {
					return err
				}
			}
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			req.Schema, req.Tables, req.Survey = database.schema, tables, true
			req.Propose = saving || !obeying && !asJSON && !req.WidenLikely
			plan, err := adopt.Make(cmd.Context(), pool, req)
			if err != nil {
				return wrongIfInvalid(err)
			}
			var next string
			if saving {
				if err := savePlan(save, plan.Saved()); err != nil {
					return err
				}
				next = fmt.Sprintf("The decisions are in %s. Review them, and then run: pgsnow sql adopt --plan %[1]s", save)
			} else if req.Propose && !plan.Idle() {
				next = `This is a proposal. Add --save FILE to review it line by line, and give that file to "pgsnow sql adopt --plan".`
			}
			if asJSON {
				return writeInertJSON(cmd.OutOrStdout(), newPlanJSON(plan))
			}
			return writePlan(cmd.OutOrStdout(), plan, next)
		},
	}
	database.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "plan for every table that has a sequence for its key")
	flags.StringArrayVar(&req.Except, "except", nil, "with --all, leave out this `table`'s key (repeatable)")
	flags.StringVar(&save, "save", "", "write the decisions to this new `file`")
	flags.StringVar(&saved, "plan", "", "report on the decisions in this `file`")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	flags.StringArrayVar(&req.Widen, "widen", nil, "plan to widen this `table.column` too (repeatable)")
	flags.BoolVar(&req.WidenLikely, "widen-likely", false, "plan to widen every likely column too")
	flags.StringArrayVar(&req.Accept, "accept", nil, "do not count it as an obstacle that this `function` breaks (repeatable)")
	return cmd
}

var errPlanAndTables = usageError{errors.New("a saved plan names its own tables: give neither tables nor --all with --plan")}

// readPlan reads a saved plan from a file or, for "-", from standard input.
func readPlan(cmd *cobra.Command, path string) ([]planfile.Line, error) {
	source := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("reading the plan: %w", err)
		}
		defer file.Close()
		source = file
	}
	lines, err := planfile.Read(source)
	if err != nil {
		return nil, wrongIfInvalid(fmt.Errorf("%s: %w", path, err))
	}
	return lines, nil
}

// savePlan overwrites nothing that someone may have edited.
func savePlan(path, text string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if old, err := os.ReadFile(path); err != nil || string(old) != text {
			return fmt.Errorf("%s exists, and may hold your decisions: name another file, or remove that one", path)
		}
	}
	return os.WriteFile(path, []byte(text), 0o666)
}
