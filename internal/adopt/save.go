package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
)

const preface = `A plan for moving keys to Snowflake IDs. Change the first word of each line that you
disagree with, and then write the migration with "pgsnow sql adopt --plan FILE".

  adopt   The key takes Snowflake IDs, and whatever refers to it by a foreign key is widened.
  widen   The column becomes a bigint. That costs four bytes a row.
  keep    The key or column stays as it is. If it is narrow, storing an ID in it will fail.
  mend    The function stops the migration until you have mended it.
  accept  The function may break.`

// Saved returns the plan as a file for people to edit, with the doubtful decisions first.
func (p *Plan) Saved() string {
	var blocked, keys, functions, facts []planfile.Line
	for _, k := range p.Keys {
		line := planfile.Line{Verb: k.Decision, Name: k.Column, Comment: k.Type + ": " + k.State()}
		if k.Blocked {
			blocked = append(blocked, line)
		} else {
			keys = append(keys, line)
		}
		if k.Position != nil {
			facts = append(facts, planfile.Line{Verb: planfile.Resume, Name: k.Column, Position: *k.Position})
		}
	}
	for _, view := range p.FilledViews {
		facts = append(facts, planfile.Line{Verb: planfile.Refresh, Name: view})
	}
	for _, f := range p.Functions {
		if why := f.Stops(true); len(why) > 0 {
			line := planfile.Line{Verb: planfile.Mend, Name: f.Name, Comment: strings.Join(why, "; ")}
			if f.Accepted {
				line.Verb = planfile.Accept
			}
			functions = append(functions, line)
		}
	}
	columns := map[Doubt][]planfile.Line{}
	for _, c := range p.Columns {
		columns[c.Doubt] = append(columns[c.Doubt], planfile.Line{Verb: c.Decision, Name: c.Name, Comment: c.Type + ": " + strings.Join(c.Evidence, "; ")})
	}
	return planfile.Format(preface, []planfile.Section{
		{Heading: "Keys that an obstacle blocks. To adopt one, remove the obstacle and save a new plan.", Lines: blocked},
		{Heading: "Functions that would break.", Lines: functions},
		{Heading: "Columns that possibly hold a key.", Lines: columns[Possible]},
		{Heading: "Columns that are likely to hold a key.", Lines: columns[Likely]},
		{Heading: "Columns that show no sign of these keys. Read them all: only you know what they hold.", Lines: columns[NoSign]},
		{Heading: "Columns that are settled.", Lines: slices.Concat(columns[Chosen], columns[Settled])},
		{Heading: "Keys.", Lines: keys},
		{Heading: "Nothing to decide here. These lines tell a copy without rows where Down resumes each\nsequence, and which materialized views to refresh.", Lines: facts},
	})
}

// State says how full the key is, or why it does not move.
func (k Key) State() string {
	switch {
	case k.Adopted:
		return "takes Snowflake IDs already"
	case k.Blocked:
		return "blocked, because " + k.Why
	case k.Decision != planfile.Adopt:
		return k.Why
	case !k.Known || k.Limit <= 0:
		return "could not be read"
	}
	return fmt.Sprintf("%.1f%% used, %d of %d", 100*k.Used(), k.Highest, k.Limit)
}

// Used returns how much of the key's range is used, from 0 to 1, or -1 if that is not known.
func (k Key) Used() float64 {
	if !k.Known || k.Limit <= 0 {
		return -1
	}
	return float64(max(k.Highest, 0)) / float64(k.Limit)
}
