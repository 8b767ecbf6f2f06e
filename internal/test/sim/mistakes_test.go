package sim

import (
	"errors"
	"testing"
)

// Each mistake must be found by the harm that it does, with every other check off. A shared
// token repeats an ID too rarely for that, so its harm is a mark lowered under a minted ID.
func TestMistakesAreFound(t *testing.T) {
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
