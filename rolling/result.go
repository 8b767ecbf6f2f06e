package rolling

import (
	"fmt"
	"strconv"
	"time"
)

// A Result is a count, and how far to trust it.
type Result struct {
	// Count is the number of distinct IDs.
	Count int64

	// Accuracy says what kind of number Count is.
	Accuracy Accuracy

	// RelativeError is a fraction of Count: the standard error of an [Estimated]
	// count, and about the share that a [NearExact] one may miss. A [Partial] count
	// has its store's usual one. Otherwise it is 0.
	RelativeError float64

	// Start and End bound the window that was counted, (Start, End].
	Start, End time.Time

	// CompleteAfter is set for a [Partial] count: the store has lost no later event.
	CompleteAfter time.Time
}

// String returns the count with its accuracy, such as "1204 (exact)" or
// "98731 (estimated, ±0.81%)".
func (r Result) String() string {
	if r.Accuracy == Partial {
		return fmt.Sprintf("%d (%v, complete only after %s)", r.Count, r.Accuracy, r.CompleteAfter.Format(time.RFC3339))
	}
	if r.Accuracy == Estimated {
		return fmt.Sprintf("%d (%v, ±%.2g%%)", r.Count, r.Accuracy, 100*r.RelativeError)
	}
	return fmt.Sprintf("%d (%v)", r.Count, r.Accuracy)
}

// Accuracy says how exact a [Result] is.
type Accuracy int

const (
	// Exact is the number of distinct keys in the window that was asked for.
	Exact Accuracy = iota + 1
	// Widened is exact for a window that starts earlier than was asked for, at
	// the edge of a time slice. [Result.Start] says where.
	Widened
	// NearExact is never too high, but may miss a few IDs.
	NearExact
	// Estimated comes from a sketch, and may be too high or too low.
	Estimated
	// Partial may be too low by any amount. The window reaches back to a time
	// when the store had a shorter retention; see [Result.CompleteAfter].
	Partial
)

// String returns "exact", "widened", "near-exact", "estimated" or "partial".
func (a Accuracy) String() string {
	switch a {
	case Exact:
		return "exact"
	case Widened:
		return "widened"
	case NearExact:
		return "near-exact"
	case Estimated:
		return "estimated"
	case Partial:
		return "partial"
	}
	return "Accuracy(" + strconv.Itoa(int(a)) + ")"
}
