package faults

import (
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Spec describes the application that the program minter plays.
type Spec struct {
	Name, URL string
	Library   string        // the release to build it against, such as "v0.1"; empty for today's library
	MaxLead   time.Duration // of its config
	Workers   int           // of its config
	Timeout   time.Duration // of its config
	Busy      bool          // mint flat out, which makes a provider grow
	Pause     time.Duration // otherwise, between calls; 5 ms by default
	Providers int           // 1 by default
	HogPool   bool          // keep the pool's only connection
	Cancels   bool          // have pgx send a cancel request when a context ends
}

// Report is the outcome of one call to a provider.
type Report struct {
	Provider  int
	Runs      []Run
	Began     time.Time
	Took      time.Duration
	StartedIn time.Duration // how long New took
	Err       string
	Causes    []int // indexes into Causes
	Stats     idprovider.Stats
}

// Causes are the errors that a report can name. This file is also built against every release.
var Causes = []error{db.ErrUnreachable, db.ErrReadOnly, idprovider.ErrNoWorker, idprovider.ErrFenced, idprovider.ErrClockGap}

// Run is Count consecutive IDs. A list of runs loses nothing of a list of IDs.
type Run struct {
	First snowflake.ID
	Count int64
}

// Last returns the last ID.
func (r Run) Last() snowflake.ID { return r.First + snowflake.ID(r.Count-1) }

// ToRuns encodes IDs as runs.
func ToRuns(ids []snowflake.ID) (runs []Run) {
	start := 0
	for i, id := range ids {
		if i+1 == len(ids) || ids[i+1] != id+1 {
			runs = append(runs, Run{ids[start], int64(i + 1 - start)})
			start = i + 1
		}
	}
	return runs
}
