package lease

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/pgsnow/pgsnow/internal/mint"
	"github.com/pgsnow/pgsnow/internal/tick"
)

// Instant is a reading of the monotonic clock.
type Instant = mint.Instant

// never stands for an instant that is not known, or will not come.
const never = mint.Never

// World is all that an engine takes from its process. An engine holds no lock
// while it calls Nap or Sleep, and blocks nowhere else but in its store.
type World interface {
	// Now is the monotonic clock.
	Now() Instant
	// TickCounter returns a cheap counter that may advance with Now, or nil. See package tick.
	TickCounter() func() uint64
	// Wall is the time of day, which may step.
	Wall() time.Time
	// Nap waits for about d, at most a millisecond. It may return early.
	Nap(d time.Duration)
	// Sleep waits until d has passed, ctx has ended or it receives from wake.
	Sleep(ctx context.Context, d time.Duration, wake <-chan struct{})
	// Go runs f concurrently.
	Go(f func())
	// Random returns random bits.
	Random() uint64
}

// system is the real world.
type system struct {
	origin  int64 // by the monotonic clock
	mu      sync.Mutex
	napping bool
	woke    sync.Cond
}

// System returns the real world.
func System() World {
	s := &system{origin: monotonic()}
	s.woke.L = &s.mu
	return s
}

func (s *system) Now() Instant             { return Instant(monotonic() - s.origin) }
func (*system) Wall() time.Time            { return machineTime() }
func (*system) TickCounter() func() uint64 { return tick.Counter() }
func (*system) Go(f func())                { go f() }
func (*system) Random() uint64             { return rand.Uint64() }

// Nap lets one goroutine sleep and the rest wait for it. All of them wait for
// the same millisecond, and a precise sleep occupies a thread.
func (s *system) Nap(d time.Duration) {
	if InBubble() { // where a sleep may take no time, and a goroutine outside must not wake one inside
		runtime.Gosched()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.napping {
		s.woke.Wait()
		return
	}
	s.napping = true
	s.mu.Unlock()
	sleepPrecisely(d)
	s.mu.Lock()
	s.napping = false
	s.woke.Broadcast()
}

func (*system) Sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
}
