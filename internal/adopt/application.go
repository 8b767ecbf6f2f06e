package adopt

import (
	"fmt"
	"time"

	"github.com/pgsnow/pgsnow/snowflake"
)

// maxSafeInteger is the highest whole number that JavaScript tells from its neighbours.
const maxSafeInteger snowflake.ID = 1<<53 - 1

// ApplicationNotes say what changes for the application, which no look at the database can check.
func (p *Plan) ApplicationNotes() []string {
	const queries = "Only the database was searched, so this is no all-clear. In the application, look for these keys in 32 bits: " +
		`int32 fields, and ::int casts or integer parameters in its SQL. "pgsnow check" finds those two on an adopted copy.`
	if len(p.change.Keys) == 0 {
		return []string{queries}
	}
	const gaps = "New keys are not consecutive. Code that takes id + 1 for the next row, or a difference of keys for a count, will be wrong."
	if warning := p.LayoutWarning(); warning != "" {
		return []string{warning, gaps, queries}
	}
	return []string{gaps, queries}
}

// LayoutWarning says when new keys pass 2^53, and what follows. It is empty if they never do, or no key moves.
func (p *Plan) LayoutWarning() string {
	highest, err := p.Layout.MaxID(p.Layout.End().Add(-time.Millisecond))
	if len(p.change.Keys) == 0 || err == nil && highest <= maxSafeInteger {
		return ""
	}
	passes := p.Layout.Time(maxSafeInteger)
	when := "new keys will pass 2^53 on " + passes.Format(time.DateOnly)
	if passes.Before(p.Made) {
		when = "every new key is above 2^53, which its IDs passed on " + passes.Format(time.DateOnly)
	}
	safe, _ := snowflake.ParseLayout("javascript") // a constant that is known to parse
	return fmt.Sprintf("With the layout %s, %s. JavaScript rounds such a number without an error, "+
		"and then asks for a row that does not exist, or for the wrong one. Send keys as strings in JSON, or choose the layout javascript "+
		"when you install the ID space. Its keys stay below 2^53, but it has only %d workers, each mints at most %d IDs a millisecond, and it ends on %s.",
		p.Layout, when, safe.MaxWorker()+1, safe.MaxSequence()+1, safe.End().Format(time.DateOnly))
}
