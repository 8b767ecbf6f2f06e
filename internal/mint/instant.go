package mint

import (
	"math"
	"time"
)

// Instant is a reading of the monotonic clock, in nanoseconds from any origin.
// Instants of one process compare with < and ==. They say nothing of the date.
type Instant int64

// Never is later than every reading.
const Never Instant = math.MaxInt64

// Add returns the instant d after t.
func (t Instant) Add(d time.Duration) Instant { return t + Instant(d) }

// Sub returns the time from u to t. From any reading to Never it is the longest duration.
func (t Instant) Sub(u Instant) time.Duration {
	if t == Never {
		return math.MaxInt64
	}
	return time.Duration(t - u)
}
