package doctor

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/db"
)

func (e *exam) layout(context.Context) ([]Finding, error) {
	l, now := e.space.Layout, e.space.Now
	end := l.End().Format(time.DateOnly)
	// A second space with another epoch starts low, among the IDs that this one has minted or will mint.
	advice := "Every positive bigint is an ID of this layout. So use a second ID space only for new tables, whose keys never meet the old ones."
	if bits := l.TimeBits + l.WorkerBits + l.SequenceBits; bits < 63 {
		advice = fmt.Sprintf("Install a second ID space in another schema, with a longer layout, and move the services and defaults to it. "+
			"First make sure that it mints above %d, the highest ID of this layout, as 'pgsnow decode --layout NEW --at TODAY' shows.", int64(1)<<bits-1)
	}
	switch {
	case now.Before(l.Epoch()):
		return problem("the database's clock is before the layout's epoch, "+l.Epoch().Format(time.RFC3339), "Correct the database's clock."), nil
	case !now.Before(l.End()):
		return problem("the layout ended on "+end+": nothing can be minted", advice), nil
	case now.AddDate(1, 0, 0).After(l.End()):
		return problem("the layout ends on "+end+", within a year", advice), nil
	}
	return ok("the layout lasts until " + end), nil
}

func (e *exam) retired(context.Context) ([]Finding, error) {
	if e.space.Retired {
		return problem(fmt.Sprintf("the space was retired by a cut-over to %s, and grants nothing here", e.space.Successor),
			fmt.Sprintf("Point the services at that database. To bring this one back, run '%s'. Leave --from out only if that one is gone for good.",
				e.command("cutover --from THAT_URL --to THIS_URL"))), nil
	}
	return ok("the space is not retired"), nil
}

// freeWorkers wants a quarter of the workers free. Providers give extras back
// once half are held, so what is held beyond that is needed.
func (e *exam) freeWorkers(context.Context) ([]Finding, error) {
	detail := fmt.Sprintf("%d of %d workers are held", e.workers.held, e.workers.all)
	if 4*e.workers.held >= 3*e.workers.all {
		return problem(detail+"; with none free, a new process cannot mint",
			fmt.Sprintf("See the holders with '%s'. Close providers before exit, make only one in each process, and lower Config.Workers. "+
				"Or widen the range %s with '%s', but only by workers that no other space, static provider or older generator uses.",
				e.command("status"), e.space.WorkerRange, e.command("set-range FIRST-LAST"))), nil
	}
	return ok(detail), nil
}

// fence looks for a fence or a mark further ahead than pgsnow ever sets one.
func (e *exam) fence(context.Context) ([]Finding, error) {
	s := e.space
	furthest := s.Fence
	if e.workers.highestMark.After(furthest) {
		furthest = e.workers.highestMark
	}
	switch {
	case furthest.After(s.Now.Add(s.Horizon+s.Skew)) && s.FencedUntil.After(s.Now):
		return problem(fmt.Sprintf("'pgsnow fence --until' has fenced off the time up to %s; providers cannot mint until %s",
			s.FencedUntil.Format(time.RFC3339), furthest.Add(-s.Horizon).Format(time.RFC3339)),
			"Wait until then, because IDs with the times in between may already exist. next_id() works meanwhile."), nil
	case furthest.After(s.Now.Add(s.Horizon + s.Skew)):
		return problem(fmt.Sprintf("the fence or a lease lies %s ahead, so the database's clock was set back; some or all workers are blocked until %s",
			furthest.Sub(s.Now).Round(time.Second), furthest.Add(-s.Horizon).Format(time.RFC3339)),
			"Correct the database's clock if it is wrong. Otherwise wait, because IDs with the times in between may already exist. "+
				"Only if the providers are stopped, and you know that no ID dated after the present exists, in any table or outside the database, run: "+
				e.command("fence --reset")), nil
	case s.Fence.After(s.Now) && s.QuickWorkers:
		return ok("the fence stands at " + s.Fence.Format(time.RFC3339) + ", as after any restart; quick workers bridge the time until then where they can"), nil
	case s.Fence.After(s.Now):
		return ok("IDs lead the clock for a while, as after any restart: the fence stands at " + s.Fence.Format(time.RFC3339)), nil
	}
	return ok("no fence is ahead"), nil
}

// command returns a pgsnow command line for the schema under examination.
func (e *exam) command(args string) string { return command(args, e.schema) }

func (s *site) command(args string) string { return command(args, s.Schema) }

func command(args, schema string) string {
	if schema != db.DefaultSchema {
		args += " --schema " + shellWord(schema)
	}
	return "pgsnow " + args
}

var plainWord = regexp.MustCompile(`^[\w@.:/-]+$`)

// shellWord quotes s for a POSIX shell, since advice gets pasted into one.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
