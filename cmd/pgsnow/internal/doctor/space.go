package doctor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

func (e *exam) layout(context.Context) ([]Finding, error) {
	l, now := e.space.Layout, e.space.Now
	end := l.End().Format(time.DateOnly)
	const advice = "Install a second ID space with a longer layout whose IDs lie above all of the old ones, and move the services and defaults to it."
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
			fmt.Sprintf("Point the services at that database. To bring this one back, run '%s', without --from if that one is gone.",
				e.command("cutover --from THAT_URL --to THIS_URL"))), nil
	}
	return ok("the space is not retired"), nil
}

// freeWorkers wants a quarter of the workers free. Providers give extras back
// once half are held, so what is held beyond that is needed.
func (e *exam) freeWorkers(context.Context) ([]Finding, error) {
	held := 0
	for _, w := range e.workers {
		if w.Held {
			held++
		}
	}
	detail := fmt.Sprintf("%d of %d workers are held", held, len(e.workers))
	if 4*held >= 3*len(e.workers) {
		return problem(detail+"; with none free, a new process cannot mint",
			fmt.Sprintf("See the holders with '%s'. Close providers before exit, make one a process and lower Config.Workers, or widen the range %s with '%s'.",
				e.command("status"), e.space.WorkerRange, e.command("set-range FIRST-LAST"))), nil
	}
	return ok(detail), nil
}

// fence looks for a fence or a mark further ahead than pgsnow ever sets one.
func (e *exam) fence(context.Context) ([]Finding, error) {
	s := e.space
	furthest := s.Fence
	for _, w := range e.workers {
		if w.ReservedUntil.After(furthest) {
			furthest = w.ReservedUntil
		}
	}
	switch {
	case furthest.After(s.Now.Add(s.Horizon + s.Skew)):
		return problem(fmt.Sprintf("the fence or a lease lies %s ahead, so the database's clock was set back; some or all workers are blocked until %s",
			furthest.Sub(s.Now).Round(time.Second), furthest.Add(-s.Horizon).Format(time.RFC3339)),
			"Correct the database's clock, or wait. To mint at once, at the risk of repeats, run: "+e.command("fence --reset")), nil
	case s.Fence.After(s.Now) && s.QuickWorkers:
		return ok("the fence stands at " + s.Fence.Format(time.RFC3339) + ", as after any restart; quick workers bridge the time until then where they can"), nil
	case s.Fence.After(s.Now):
		return ok("IDs lead the clock for a while, as after any restart: the fence stands at " + s.Fence.Format(time.RFC3339)), nil
	}
	return ok("no fence is ahead"), nil
}

// nextID looks at the two parts of next_id() that lie outside the tables: the
// worker in its definition, which a restore of rows alone leaves behind, and its counter.
func (e *exam) nextID(ctx context.Context) ([]Finding, error) {
	schema := pg.Ident(e.schema)
	cache, err := value[int64](ctx, e, "SELECT seqcache FROM pg_sequence WHERE seqrelid = "+pg.Literal(schema+".counter")+"::regclass")
	if err != nil {
		return nil, err
	}
	if cache != 1 {
		return problem(fmt.Sprintf("the counter of next_id() caches %d values, so its IDs can repeat", cache),
			"As the schema's owner, run: ALTER SEQUENCE "+schema+".counter CACHE 1;"), nil
	}
	worker, err := value[int](ctx, e, "SELECT "+schema+".next_id_slot() >> 10")
	switch workers := e.space.WorkerRange; {
	case errors.Is(pg.Explain(err, e.schema), db.ErrPermission):
		return skipped("only the schema's owner can read the worker of next_id() here"), nil
	case err != nil:
		return nil, err
	case worker != workers.Last:
		return problem(fmt.Sprintf("next_id() mints on worker %d, not on the last of the range %s, so another database may mint the same IDs", worker, workers),
			"As the schema's owner, set the range that this database should have: "+e.command("set-range "+workers.String())), nil
	}
	return ok(fmt.Sprintf("next_id() mints on worker %d", worker)), nil
}

// command returns a pgsnow command line for this schema.
func (e *exam) command(args string) string {
	if e.schema != db.DefaultSchema {
		args += " --schema " + shellWord(e.schema)
	}
	return "pgsnow " + args
}

var plainWord = regexp.MustCompile(`^[\w@.-]+$`)

// shellWord quotes s for a POSIX shell, since advice gets pasted into one.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
