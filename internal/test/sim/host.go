package sim

import (
	"context"
	"time"

	"github.com/pgsnow/pgsnow/internal/lease"
)

// origin is the true time of day at which every cluster starts.
func origin() time.Time { return time.Unix(1767225600, 0) } // 2026

// Host is one machine's clocks and goroutines. It implements [lease.World].
type Host struct {
	// ClockError is how far the time of day is ahead of true time.
	ClockError time.Duration
	// Wakeups counts the returns from Sleep and Nap.
	Wakeups int

	s           *scheduler
	monotonic   time.Duration // less true time
	frozenUntil time.Duration
	frozen      time.Duration // in all
}

// Now implements [lease.World].
func (h *Host) Now() lease.Instant {
	if h.s.spins++; h.s.spins > 1e6 {
		panic("a goroutine spins without waiting")
	}
	return lease.Instant(h.sinceBoot())
}

func (h *Host) sinceBoot() time.Duration {
	return h.s.now + h.monotonic
}

// TickCounter implements [lease.World]. A host has none.
func (*Host) TickCounter() func() uint64 { return nil }

// Wall implements [lease.World].
func (h *Host) Wall() time.Time { return origin().Add(h.s.now + h.ClockError) }

// Nap implements [lease.World], and now and then returns early.
func (h *Host) Nap(d time.Duration) {
	if h.s.oneIn(16) {
		d /= 2
	}
	h.Wait(d)
	h.Wakeups++
}

// Sleep implements [lease.World].
func (h *Host) Sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	h.s.block(ctx, h, d, wake)
	h.Wakeups++
}

// Wait lets d pass.
func (h *Host) Wait(d time.Duration) { h.s.block(nil, h, d, nil) } //nolint:staticcheck // no context to poll

// Go implements [lease.World].
func (h *Host) Go(f func()) { h.s.spawn(h, f) }

// Random implements [lease.World].
func (h *Host) Random() uint64 { return h.s.rand.Uint64() }

// Pause stops the host's goroutines for d while its clocks run on, as SIGSTOP does.
func (h *Host) Pause(d time.Duration) {
	h.frozenUntil = max(h.frozenUntil, h.s.now) + d
	h.frozen += d
}

// Suspend is a pause that stops the monotonic clock too, and so every timer.
func (h *Host) Suspend(d time.Duration) {
	h.Pause(d)
	h.monotonic -= d
	for _, t := range h.s.tasks {
		if t.host == h && t.at != never {
			t.at += d
		}
	}
}

// running returns a clock that stands still while the host is frozen.
func (h *Host) running() time.Duration { return max(h.s.now, h.frozenUntil) - h.frozen }
