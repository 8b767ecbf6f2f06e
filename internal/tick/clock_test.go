package tick

import (
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

// machine is a clock, and a counter that a test can make misbehave.
type machine struct {
	*Clock
	random *rand.Rand
	now    mint.Instant
	rate   float64 // ticks a nanosecond
	ticks  float64
	offset uint64 // of the present core
}

func newMachine(rate float64) *machine {
	m := &machine{random: rand.New(rand.NewPCG(1, 2)), rate: rate, offset: math.MaxUint64 - 1e6} // it soon wraps
	m.Clock = New(func() uint64 { return uint64(m.ticks) + m.offset }, func() mint.Instant { return m.now })
	return m
}

func (m *machine) pass(d time.Duration) {
	m.now, m.ticks = m.now.Add(d), m.ticks+m.rate*float64(d)
}

// usage is what came of some calls of Bound.
type usage struct{ fresh, wrong int }

// use calls Bound as a provider would, with a Check every 256 calls and a pause now and then.
func (m *machine) use(calls int, before func()) (u usage) {
	for i := range calls {
		if m.pass(20 * time.Nanosecond); m.random.IntN(2000) == 0 {
			m.pass(time.Duration(m.random.IntN(500)) * time.Microsecond)
		}
		if before != nil {
			before()
		}
		if i%256 == 0 {
			m.Check()
		} else if bound, ok := m.Bound(); ok {
			if u.fresh++; bound <= m.now || bound > m.now.Add(Slack) {
				u.wrong++
			}
		}
	}
	return u
}

const calls = 200_000

func trusted(t *testing.T, rate float64) *machine {
	t.Helper()
	m := newMachine(rate)
	if u := m.use(calls, nil); u.wrong > 0 || u.fresh < calls/2 {
		t.Fatalf("at %g ticks a nanosecond: %+v", rate, u)
	}
	return m
}

func (m *machine) wantGivenUp(t *testing.T) {
	t.Helper()
	m.rate = 3
	if u := m.use(calls, nil); u.fresh > 0 {
		t.Errorf("a counter that misled is used again: %+v", u)
	}
}

func TestAnyRateServes(t *testing.T) {
	for _, rate := range []float64{0.001, 0.024, 1, 5.7, 1000} {
		trusted(t, rate)
	}
}

func TestUselessCountersAreNeverTrusted(t *testing.T) {
	for name, rate := range map[string]float64{"dead": 0, "1 kHz": 1e-6, "backwards": -1} {
		m := newMachine(rate)
		m.ticks = 1e15
		if u := m.use(calls, nil); u.fresh > 0 {
			t.Errorf("%s: %+v", name, u)
		}
	}
	none := New(nil, nil)
	none.Check()
	if _, ok := none.Bound(); ok {
		t.Error("a bound without a counter")
	}
}

func TestRateMayChangeWithinAHalf(t *testing.T) {
	m := trusted(t, 3)
	for _, rate := range []float64{30, 1.7, 3, 1, 0.6} {
		m.rate = rate
		if u := m.use(calls, nil); u.wrong > 0 || u.fresh == 0 {
			t.Errorf("at %g ticks a nanosecond: %+v", rate, u)
		}
	}
}

func TestStallIsNoticedAtTheNextCheck(t *testing.T) {
	for _, rate := range []float64{0, 0.003, 0.5} {
		m := trusted(t, 3)
		m.Check()
		m.rate = rate
		if u := m.use(calls, nil); u.wrong >= 256 {
			t.Errorf("at %g ticks a nanosecond: %+v", rate, u)
		}
		m.wantGivenUp(t)
	}
}

func TestCounterThatStopsInSleepIsGivenUp(t *testing.T) {
	m := trusted(t, 3)
	m.pass(time.Millisecond) // so no bound is out
	m.now = m.now.Add(time.Second)
	m.wantGivenUp(t)
}

func TestObserveNoticesAStall(t *testing.T) {
	m := trusted(t, 3)
	m.Check()
	m.now = m.now.Add(2 * Slack)
	m.Observe(m.now)
	m.wantGivenUp(t)
}

func TestJumpsForwardDoNoHarm(t *testing.T) {
	m := trusted(t, 3)
	u := m.use(calls, func() {
		if m.random.IntN(1000) == 0 {
			m.offset += 1 << m.random.IntN(50)
		}
	})
	if u.wrong > 0 || u.fresh < calls/2 {
		t.Errorf("%+v", u)
	}
}

func TestJumpsWhileTheRateIsMeasuredDoNoHarm(t *testing.T) {
	for at := range 40 {
		m := newMachine(3)
		m.use(at*1000, nil)
		m.offset += 1e12
		if u := m.use(calls/4, nil); u.wrong > 0 {
			t.Errorf("after a jump at call %d: %+v", at*1000, u)
		}
	}
}

func TestJumpBackIsGivenUp(t *testing.T) {
	m := trusted(t, 3)
	m.Check()
	if m.offset -= 300_000; m.use(2, nil).fresh > 0 {
		t.Error("a bound after the jump")
	}
	m.wantGivenUp(t)
}

func TestCoresThatDiffer(t *testing.T) {
	for apart, tolerated := range map[time.Duration]bool{time.Microsecond: true, 20 * time.Microsecond: true, time.Millisecond: false, time.Hour: false} {
		m := trusted(t, 3)
		cores := [2]uint64{m.offset, m.offset - uint64(3*apart)}
		u := m.use(calls, func() {
			if m.random.IntN(500) == 0 {
				m.offset = cores[m.random.IntN(2)]
			}
		})
		if u.wrong > 0 || tolerated != (u.fresh > calls/4) {
			t.Errorf("%s apart: %+v", apart, u)
		}
	}
}

// The processor's own counter, from several threads.
func TestRealCounter(t *testing.T) {
	if Counter() == nil {
		t.Logf("this build for %s has no counter", runtime.GOARCH)
		return
	}
	origin := time.Now()
	now := func() mint.Instant { return mint.Instant(time.Since(origin)) }
	must.Eventually(t, "the counter is trusted", func() bool {
		c := New(Counter(), now)
		var fresh atomic.Int64
		var threads sync.WaitGroup
		for range 4 {
			threads.Go(func() {
				for i := range 200_000 {
					if i%256 == 0 {
						c.Check()
					}
					before := now()
					if bound, ok := c.Bound(); ok && bound <= before {
						t.Errorf("the bound had passed %s ago", before.Sub(bound))
						return
					} else if ok {
						fresh.Add(1)
					}
				}
			})
		}
		threads.Wait()
		return fresh.Load() > 0
	})
}
