// Package sim runs real lease engines against a model of the store, in virtual
// time and deterministically from a seed. Only tests use it.
//
// A [Cluster] is a database, its copies and its clients. Whatever a test makes
// them do, the cluster checks every ID and the invariants that package lease lists.
// TestSchedules drives a cluster through random faults, upgrades and cut-overs. The
// soak, and the replay of one seed:
//
//	PGSNOW_SIM_SCHEDULES=1000000 go test ./internal/test/sim -run TestSchedules -v -timeout 0
//	PGSNOW_TEST_FULL=1 PGSNOW_SIM_SEED=7 go test ./internal/test/sim -run TestSchedules -v
//
// PGSNOW_SIM_SKIP passes over so many seeds first.
//
// Tasks are coroutines that change over only where an engine sleeps, logs or
// calls its store. Races inside the lock-free counter, and between concurrent
// transactions, are for the tests of those parts. A provider of v0.1
// is today's engine on that release's SQL function; package faults runs the real one.
package sim

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const never = time.Duration(math.MaxInt64)

// task is a coroutine, or a timer, which has no host.
type task struct {
	at   time.Duration // when it runs, unless it is woken earlier
	host *Host
	ctx  context.Context
	wake <-chan struct{}

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	fire   func()
}

// killed unwinds a task whose process has ended.
type killed struct{}

// scheduler runs one task at a time, in the order of virtual time.
type scheduler struct {
	rand    *rand.Rand
	now     time.Duration // true time, in whole microseconds
	tasks   []*task
	current *task
	halted  bool
	spins   int    // clock readings since time last moved
	trace   uint64 // a hash of all that has happened
}

// Elapsed returns the true time since the cluster was made.
func (s *scheduler) Elapsed() time.Duration { return s.now }

// After calls f, which must not block, in d from now.
func (s *scheduler) After(d time.Duration, f func()) {
	s.tasks = append(s.tasks, &task{at: s.now + d, fire: f})
}

// between returns a random duration from lo to hi.
func (s *scheduler) between(lo, hi time.Duration) time.Duration {
	return (lo + time.Duration(s.rand.Int64N(int64(hi-lo)+1))).Truncate(time.Microsecond)
}

func (s *scheduler) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

// lag is how late a task wakes. It decides who wins a race.
func (s *scheduler) lag() time.Duration {
	return time.Duration(1+s.rand.Uint64()%32) * time.Microsecond
}

func (s *scheduler) record(v int64) { s.trace = (s.trace ^ uint64(v)) * 1099511628211 }

func (s *scheduler) spawn(h *Host, f func()) {
	t := &task{at: s.now + s.lag(), host: h}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if r := recover(); r != nil && r != (killed{}) {
				panic(r)
			}
		}()
		t.yield = yield
		f()
	})
	s.tasks = append(s.tasks, t)
}

// block suspends the current task until d has passed, ctx has ended or it receives from wake.
func (s *scheduler) block(ctx context.Context, h *Host, d time.Duration, wake <-chan struct{}) {
	t := s.current
	t.host, t.ctx, t.wake, t.at = h, ctx, wake, never
	if d < never/2 {
		t.at = s.now + max(d, 0).Truncate(time.Microsecond) + s.lag()
	}
	if !t.yield(struct{}{}) {
		panic(killed{})
	}
}

func (t *task) signalled() bool {
	select {
	case <-t.wake:
		return true
	default:
		return t.ctx != nil && t.ctx.Err() != nil
	}
}

// step runs the task that is due first, and reports whether there was one.
func (s *scheduler) step() bool {
	var first *task
	due := never
	for _, t := range s.tasks {
		at := t.at
		if t.host != nil {
			if (t.wake != nil || t.ctx != nil) && t.signalled() {
				t.ctx, t.wake, t.at = nil, nil, min(t.at, s.now+s.lag())
			}
			at = max(t.at, t.host.frozenUntil)
		}
		if at < due {
			first, due = t, at
		}
	}
	if first == nil {
		return false
	}
	if due > s.now {
		s.now, s.spins = due, 0
	}
	s.record(int64(due))
	s.current = first
	if first.fire != nil {
		s.remove(first)
		first.fire()
	} else if _, alive := first.resume(); !alive {
		s.remove(first)
	}
	return true
}

func (s *scheduler) remove(t *task) {
	i := slices.Index(s.tasks, t)
	s.tasks = slices.Delete(s.tasks, i, i+1)
}

// kill ends the coroutines of a host, or all if h is nil. It must not be called by one of them.
func (s *scheduler) kill(h *Host) {
	for _, t := range slices.Clone(s.tasks) {
		if t.host != nil && (h == nil || t.host == h) {
			s.remove(t)
			t.stop()
		}
	}
}
