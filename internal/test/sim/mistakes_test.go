package sim

import (
	"errors"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Each mistake must be found by the harm that it does, with every other check off. A shared
// token repeats an ID too rarely for that, so its harm is a mark lowered under a minted ID.
// Where schedules are long and their IDs sparse, it is a millisecond granted twice.
func TestMistakesAreFound(t *testing.T) {
	pgtest.Full(t)
	for _, tc := range []struct {
		name    string
		mistake mistake
		harm    rule
		focus   func(*schedule) // the only fault, where the full mix would take long
	}{
		{"fencing claims only", fenceClaimsOnly, repeat, (*schedule).loseTakeover},
		{"a full horizon past the fence", horizonPastFence, repeat, nil},
		{"assigning the mark after the clock stepped back", assignWhenEmpty, repeat, nil},
		{"no floor", noFloor, repeat, nil},
		{"one token for all claims of a process", tokenPerProcess, invariant3, nil},
		{"using a grant that did not commit", trustUncommitted, repeat, nil},
		{"synchronous_commit off", asynchronousCommit, repeat, nil},
		{"trusting a standby to have every commit", noFence, repeat, nil},
		{"reading the incarnation before the lock", incarnationBeforeLock, repeat, nil},
		{"an error for wait", waitRollsBack, stall, nil},
		{"Down waits only for holders", downWaitsForHolders, repeat, nil},
		{"counting free workers outside acquire", countBeforeAcquire, starve, nil},
		{"granting by a clock that jumped ahead", noClockGuard, stall, nil},
		{"an added worker starts at once", addedWorkerStartsNow, repeat, (*schedule).changeRange},

		{"a full horizon on a quick worker", quickWithFullHorizon, invariant1, (*schedule).failOver},
		{"a narrower range ends the quick workers", narrowRangeEndsQuick, invariant1, (*schedule).loseRangeChange},
		{"the upgrade fences first", upgradeFencesFirst, invariant1, (*schedule).restoreCopy},
		{"the operator's fence is short on quick workers", shortOperatorFence, invariant1, (*schedule).replaceByUsedCopy},
		{"bridges keep a new provider out", bridgesKeepOthersOut, starve, nil},
		{"a holder extends its live range past a failover", liveRangeSkipsFence, invariant1, (*schedule).failOverTwice},
		{"counting the fence from the server's start", fenceFromServerStart, repeat, (*schedule).failOver},

		{"the old database goes on granting", retiredStillGrants, invariant1, (*schedule).cutOverToCopy},
		{"a status for retired", retiredAsStatus, flood, (*schedule).cutOverToCopy},
		{"retiring before the fence that is due", retireBeforeFence, invariant1, (*schedule).cutOverAfterFailover},
		{"taking over by the clock alone", takeOverIgnoresMarks, invariant1, (*schedule).cutOverToCopy},
		{"a short quick fence where the old database is gone", shortFenceWithoutSource, invariant1, (*schedule).replaceByUsedCopy},
		{"a lagging subscription overwrites the marks", replicaOverwrites, invariant1, (*schedule).cutOverToCopy},
		{"a stale command revives a retired space", staleCommandRevives, invariant1, (*schedule).staleCommand},

		{"an incarnation that misses a renaming", renameGoesUnseen, invariant1, (*schedule).swapCopyInAndOut},
		{"a clock one millisecond past its limit", clockPastItsLimit, invariant1, (*schedule).failOver},
		{"fence --until spares the quick workers", untilSparesQuickWorkers, invariant1, (*schedule).restoreToBeforeAFastClock},
		{"longer grants before the standbys have the longer fences", raiseWithoutStandbys, invariant1, (*schedule).raiseHorizon},
		{"longer grants after a failover lost the longer fences", adoptUnannounced, invariant1, (*schedule).raiseHorizon},
		{"a fence that goes by the grants' length", fenceIgnoresAnnouncement, invariant1, (*schedule).raiseHorizon},
		{"a fence that leaves the raise pending", fenceLeavesRaisePending, stall, (*schedule).raiseHorizon},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			focused := func(seed uint64) *schedule {
				s := newSchedule(seed)
				if tc.focus != nil {
					s.faults = []fault{{1, tc.focus}}
				}
				return s
			}
			for seed := range uint64(10000) {
				s := focused(seed)
				s.DB.mistake, s.ignore = tc.mistake, func(r rule) bool { return r != tc.harm }
				if v, ok := errors.AsType[*violation](s.run()); ok {
					t.Logf("seed %d: %v", seed, v)
					if err := focused(seed).run(); err != nil {
						t.Errorf("it fails without the mistake too: %v", err)
					}
					return
				}
			}
			t.Errorf("no schedule found that %s", tc.harm)
		})
	}
}

// script runs steps on schema 1 with a mistake, where worker 3 is the first to be claimed.
func script(t *testing.T, m mistake, steps func(c *Cluster, start func() *Process)) error {
	c := NewCluster(1, Settings{
		Layout: snowflake.DefaultLayout(), WorkerRange: db.WorkerRange{First: 3, Last: 35},
		Horizon: 30 * time.Second, Skew: 2 * time.Second, FirstSchema: true,
	})
	c.DB.mistake, c.ignore = m, func(r rule) bool { return m != noMistake && r != invariant1 }
	c.DB.choose = func(tied []int) (int, string) { return tied[0], c.unique() }
	return c.Run(func() {
		steps(c, func() *Process {
			p := c.NewProcess(lease.Config{Workers: 1, MaxWorkers: 1, MaxClockGap: time.Minute, Timeout: time.Second})
			p.FirstRelease = c.DB.version == 1
			must.OK(t, p.Start(t.Context()))
			return p
		})
	})
}

// A release that arrives twice undoes the lift, under a grant that a failover has lost.
func TestLiftingMarksAtTheUpgradeIsFound(t *testing.T) {
	pgtest.Full(t)
	steps := func(c *Cluster, start func() *Process) {
		first := start()
		c.Network = func(*Process) Fate { return Fate{RepeatAfter: time.Second} }
		must.OK(t, first.Close())
		c.Network = nil
		start().Pause(time.Minute)
		c.DB.Failover(2, 0)
		c.DB.Fence()
		c.DB.Upgrade()
		c.Wait(2 * time.Second)
		start()
	}
	must.OK(t, script(t, noMistake, steps))
	if v, ok := errors.AsType[*violation](script(t, liftMarksAtUpgrade, steps)); !ok || v.rule != invariant1 {
		t.Errorf("got %v; want a millisecond granted twice", v)
	}
}

// A provider of v0.1 holds a worker that the upgrade makes quick.
func TestMainLeaseLeftOnAQuickWorkerIsFound(t *testing.T) {
	pgtest.Full(t)
	var err error
	steps := func(c *Cluster, start func() *Process) {
		p := start()
		c.DB.Upgrade()
		c.Wait(time.Minute)
		c.Network = func(*Process) Fate { return Fate{LoseRequest: true} }
		c.Wait(8 * time.Second)
		_, err = p.Next(t.Context())
	}
	must.OK(t, script(t, noMistake, steps))
	must.OK(t, err)
	if must.OK(t, script(t, mainStaysOnQuick, steps)); !errors.Is(err, db.ErrUnreachable) {
		t.Errorf("on a quick worker, a short outage gives %v", err)
	}
}
