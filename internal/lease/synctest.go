package lease

// Inside a bubble of testing/synctest, package time shows a clock that starts in the year 2000 and
// moves only while every goroutine is blocked. A database's clock does neither, so the real world
// reads the machine's clock there too.

import (
	"time"
	_ "unsafe" // for go:linkname
)

// monotonic is the machine's monotonic clock, in nanoseconds. A bubble does not replace it.
//
//go:linkname monotonic runtime.nanotime
func monotonic() int64

// launched is when the process began, by both clocks. No bubble exists that early.
var launched = struct {
	wall      time.Time
	monotonic int64
}{time.Now().Round(0), monotonic()}

// InBubble reports whether the calling goroutine runs inside synctest.Test.
func InBubble() bool { return fromBubble(time.Now()) }

// fromBubble knows a bubble's time by its lack of a monotonic reading, which Round(0) would strip.
func fromBubble(now time.Time) bool { return now == now.Round(0) } //nolint:staticcheck // Equal ignores that reading

// machineTime is time.Now, but never a bubble's.
func machineTime() time.Time {
	now := time.Now()
	if fromBubble(now) {
		return launched.wall.Add(time.Duration(monotonic() - launched.monotonic))
	}
	return now.Round(0)
}

// bubble is a world whose clock is that of the bubble in which it was made.
type bubble struct {
	World
	origin time.Time
}

// Bubble returns a world that follows the clock of the caller's bubble.
func Bubble() World { return bubble{System(), time.Now()} }

func (b bubble) Now() Instant             { return Instant(time.Since(b.origin)) }
func (bubble) Wall() time.Time            { return time.Now() }
func (bubble) TickCounter() func() uint64 { return nil }
func (bubble) Nap(d time.Duration)        { time.Sleep(d) }
