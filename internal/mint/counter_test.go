package mint

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/snowflake"
)

var tiny = snowflake.Layout{EpochMillis: 1000, TickMillis: 1, TimeBits: 20, WorkerBits: 3, SequenceBits: 3}

func at(ms int64) Instant { return Instant(ms * 1e6) }

// Random grants, drops, clock steps and calls, against a plain set of what is held.
func TestInvariants(t *testing.T) {
	type slot struct {
		worker int
		ms     int64
	}
	stalls := map[Reason]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := New(tiny, time.Duration(seed%3*4)*time.Millisecond, random.Uint64)
		held, marks, used := map[slot]bool{}, map[int]int64{}, map[int]int64{}
		now, last, total := at(2000), snowflake.ID(0), uint64(0)
		for range 500 {
			clock, w := c.Millis(now), random.IntN(8)
			switch op := random.IntN(20); {
			case op < 2:
				lo := max(marks[w], clock-1) + random.Int64N(3)*random.Int64N(6)
				marks[w] = lo + 1 + random.Int64N(8)
				c.Grant(now, w, lo, marks[w])
				for ms := lo + 1; ms <= marks[w]; ms++ {
					held[slot{w, ms}] = true
				}
			case op < 3:
				if got := c.Drop(w); got != used[w] {
					t.Fatalf("seed %d: worker %d was last used at %d, not %d", seed, w, used[w], got)
				}
				for ms := int64(1900); ms <= marks[w]; ms++ {
					delete(held, slot{w, ms})
				}
				delete(used, w)
			case op < 4:
				c.SetClock(now, c.Clock(now).Add(time.Duration(random.Int64N(4e6)-2e6)))
			case op < 8:
				now = now.Add(time.Duration(random.Int64N(2e6)))
			default:
				first, ok := c.Next(now)
				count, stall, maxGap := 1, Stall{}, 2+random.Int64N(20)
				if !ok {
					first, count, stall = c.Mint(now, 1+random.IntN(10), time.Duration(maxGap)*time.Millisecond)
				}
				stalls[stall.Reason]++
				for id := first; id < first+snowflake.ID(count); id++ {
					s := slot{tiny.Worker(id), tiny.Time(id).UnixMilli()}
					borrowed := s.ms > clock && tiny.Time(last).UnixMilli() == clock
					skipped := s.ms - max(clock, tiny.Time(last).UnixMilli())
					if !held[s] || id <= last || s.ms < clock || borrowed || skipped > maxGap {
						t.Fatalf("seed %d: at %d, after %d, came %d in %+v (held: %v)", seed, clock, last, id, s, held[s])
					}
					last, used[s.worker] = id, s.ms
					total++
				}
			}
		}
		if c.Minted() != total {
			t.Fatalf("seed %d: counted %d of %d IDs", seed, c.Minted(), total)
		}
	}
	for _, reason := range []Reason{None, Full, Lead, Gap, NoRange} {
		if stalls[reason] < 100 {
			t.Errorf("reason %d came up only %d times", reason, stalls[reason])
		}
	}
}

func TestRunsFollowTheRule(t *testing.T) {
	c := New(tiny, 0, func() uint64 { return 1 })
	c.Grant(at(2000), 5, 1999, 2001)
	c.Grant(at(2000), 2, 1999, 2001)
	c.Grant(at(2000), 2, 2050, 2060) // behind a fence
	for i, want := range []struct {
		now, ms          int64
		worker, sequence int
		stall            Reason
	}{
		{2000, 2000, 2, 1, None}, // a random start
		{2000, 2000, 5, 0, None}, // the next worker up
		{now: 2000, stall: Full},
		{2001, 2001, 2, 0, None}, // the millisecond before was full
		{2001, 2001, 5, 0, None},
		{now: 2001, stall: Full}, // no leap over the fence while the present is held
		{2002, 2051, 2, 1, None},
		{now: 2002, stall: Full}, // one millisecond a millisecond
		{2010, 2052, 2, 0, None},
		{now: 2061, stall: NoRange},
		{now: 1000 + 1<<20, stall: Outside},
	} {
		id, count, stall := c.Mint(at(want.now), 100, AnyGap)
		wantID, _ := tiny.Compose(time.UnixMilli(want.ms), want.worker, want.sequence)
		if stall.Reason != want.stall || id != wantID || want.stall == None && count != 8-want.sequence {
			t.Fatalf("step %d: got %d IDs from %d and %+v, want %+v", i, count, id, stall, want)
		}
	}
}

func TestUntilGap(t *testing.T) {
	c := New(tiny, 0, rand.Uint64)
	c.Grant(at(2000), 1, 2020, 2040)
	c.Grant(at(2000), 1, 2100, 2200)
	c.Grant(at(2000), 2, 1999, 2018) // 2 ms short of worker 1
	c.Grant(at(2000), 3, 2030, 2110) // does not count
	for _, tc := range []struct{ now, ignore, want int64 }{
		{2000, 1, 19}, {2000, 2, 41}, {2000, 60, 201}, {2040, 3, 1}, {2041, 3, 0}, {2099, 3, 102}, {2300, 3, 0},
	} {
		got := c.UntilGap(at(tc.now), time.Duration(tc.ignore)*time.Millisecond, func(worker int) bool { return worker != 3 })
		if got.Milliseconds() != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

// The lock-free calls race with new runs and with Drop.
func TestConcurrentCalls(t *testing.T) {
	c := New(snowflake.Layout{TickMillis: 1, TimeBits: 30, WorkerBits: 1, SequenceBits: 9}, 0, rand.Uint64)
	c.Grant(0, 1, 0, 1<<29)
	var mu sync.Mutex
	var clock, lastUsed int64
	minted := make([][]snowflake.ID, 4)
	var wg sync.WaitGroup
	for g := range minted {
		wg.Go(func() {
			for {
				id, ok := c.Next(0)
				if !ok {
					var count int
					id, count = c.Take(0, 1)
					ok = count == 1
				}
				if !ok {
					mu.Lock()
					if clock++; clock == 1000 {
						lastUsed = c.Drop(1)
					}
					var stall Stall
					id, _, stall = c.Mint(at(clock), 1, AnyGap)
					mu.Unlock()
					if stall.Reason != None {
						return
					}
				}
				minted[g] = append(minted[g], id)
			}
		})
	}
	wg.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(minted...)))
	if distinct := len(slices.Compact(slices.Clone(all))); distinct != len(all) || uint64(distinct) != c.Minted() || int64(all[len(all)-1]>>10) != lastUsed {
		t.Errorf("%d IDs, %d distinct, %d counted; the last is at %d and Drop said %d", len(all), distinct, c.Minted(), all[len(all)-1]>>10, lastUsed)
	}
}
