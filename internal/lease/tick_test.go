package lease_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

// ticking is a world whose clock the test moves, with a tick counter of the test's choosing.
type ticking struct {
	lease.World
	now      time.Duration
	counter  func(now time.Duration) uint64
	readings int // of the clock
}

func (w *ticking) Now() lease.Instant         { w.readings++; return lease.Instant(w.now) }
func (w *ticking) Wall() time.Time            { return time.Unix(1767225600, int64(w.now)) }
func (w *ticking) Nap(d time.Duration)        { w.now += d }
func (*ticking) Random() uint64               { return 0 }
func (w *ticking) TickCounter() func() uint64 { return func() uint64 { return w.counter(w.now) } }

func TestNextWithATickCounterThatMisbehaves(t *testing.T) {
	const calls, turn = 300_000, 50 * ms // every counter is sound until the turn
	random := rand.New(rand.NewPCG(1, 2))
	sound := func(now time.Duration) uint64 { return uint64(3 * now) }
	for name, tc := range map[string]struct {
		after     func(now time.Duration) uint64
		mostLate  int  // IDs dated before the present millisecond
		stillUsed bool // it saves most readings of the clock to the end
		fills     bool // between the calls of Next
	}{
		"sound":                 {after: sound, stillUsed: true},
		"speeds up":             {after: func(now time.Duration) uint64 { return uint64(9 * now) }, stillUsed: true},
		"jumps forward":         {after: func(now time.Duration) uint64 { return sound(now) + uint64(now/ms)<<40 }, stillUsed: true},
		"jumps back":            {after: func(now time.Duration) uint64 { return sound(now) - uint64(now/ms)<<22 }},
		"differs between cores": {after: func(now time.Duration) uint64 { return sound(now) - random.Uint64N(2)<<30 }},
		"noise":                 {after: func(time.Duration) uint64 { return random.Uint64() }},
		"stalls":                {after: func(time.Duration) uint64 { return sound(turn) }, mostLate: mint.CheckpointEvery},
		"stalls among fills":    {after: func(time.Duration) uint64 { return sound(turn) }, mostLate: 1, fills: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := &ticking{World: lease.System(), counter: sound}
			e := lease.Fixed(w, snowflake.DefaultLayout(), 1, 0)
			var last snowflake.ID
			late := 0
			next := func() {
				id := must.Get(e.Next(t.Context()))
				if id <= last || e.Layout().Time(id).After(w.Wall()) {
					t.Fatalf("at %s, after %d, comes %d", w.Wall(), last, id)
				}
				if last = id; w.Wall().Sub(e.Layout().Time(id)) >= ms {
					late++
				}
			}
			for ; w.now < turn-300*time.Nanosecond; w.now += 300 * time.Nanosecond {
				next()
			}
			for w.now = turn; e.Layout().Sequence(last) != 2*mint.CheckpointEvery; next() { // to just past a checkpoint
			}
			w.counter = tc.after
			for range 2 * mint.CheckpointEvery {
				w.now += 3 * ms
				if next(); tc.fills {
					must.OK(t, e.Fill(t.Context(), make([]snowflake.ID, 1)))
				}
			}
			w.readings = 0
			for range calls {
				w.now += time.Duration(random.IntN(100))
				next()
			}
			if late > tc.mostLate || late < tc.mostLate-1 || tc.stillUsed != (w.readings < calls/2) {
				t.Errorf("%d IDs are late, and %d calls read the clock %d times", late, calls, w.readings)
			}
		})
	}
}
