// Package rolling counts the distinct IDs seen in a sliding window, by scope:
// how many different users were active in the last hour, in this tenant?
//
// This package holds the [Store] interface and its values. The stores are in
// sub-packages:
//
//   - [github.com/pgsnow/pgsnow/rolling/memstore]: in memory, exact or a sketch
//   - [github.com/pgsnow/pgsnow/rolling/pgstore]: PostgreSQL, exact or a sketch
//   - [github.com/pgsnow/pgsnow/rolling/redisstore]: Redis, sorted sets or bitmaps
//   - [github.com/pgsnow/pgsnow/rolling/influxstore]: InfluxDB
//
// [github.com/pgsnow/pgsnow/rolling/buffer] batches writes to a remote one.
// Most stores are also a [Presence], which says who was active, and a [Forgetter].
//
// # The rule
//
// An ID is counted if its latest event is in the window (now-w, now]. A maximum
// ignores order and repetition, so late, repeated and unordered events give the
// same answer, and a failed Add can always be tried again. Times are kept to
// the microsecond. Expiry follows the clock, never the newest event.
//
// Since only the latest event matters, a store cannot look back from an earlier
// moment. To count history, supply the clock ([Policy.Now]) and add only the
// events up to it. For a series, move the clock forward step by step.
package rolling

import (
	"context"
	"errors"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/pgsnow/pgsnow/scope"
	"github.com/pgsnow/pgsnow/snowflake"
)

// A Store counts distinct IDs. It is safe for concurrent use.
type Store interface {
	// Add records events in a scope. If any is too far in the future it returns
	// ErrFuture and records none. Events older than the retention are ignored.
	// After any other error some may have been recorded, and adding them again
	// does no harm. Add does not keep or change the slice.
	Add(ctx context.Context, s scope.Scope, events ...Event) error

	// Count returns the number of distinct IDs in the window that ends now.
	// In a global scope, an ID seen in several namespaces counts once.
	Count(ctx context.Context, s scope.Scope, window time.Duration) (Result, error)

	// Policy returns the store's policy, with its defaults filled in.
	Policy() Policy
}

// A Policy says how a store treats time. The zero value keeps a day by the
// system clock.
type Policy struct {
	// Retention is how long an event is kept, and so the longest window.
	// The default is 24 hours. A store on a server keeps events for the longest
	// retention among the counters that write to it.
	Retention time.Duration

	// MaxSkew is how far an event may be ahead of the clock. Such an event is
	// taken to come from a machine whose clock is fast, and counts at once.
	// The default is one minute.
	MaxSkew time.Duration

	// Now is the clock. It must be safe for concurrent use if the store is used
	// so, and must not call the store. The default is [time.Now].
	Now func() time.Time
}

// A Key is an ID as the stores see it. Make one with [ID] or [Text].
type Key uint64

// ID returns the key of a Snowflake ID, which is its own bits.
func ID(id snowflake.ID) Key { return Key(id) }

// Text returns the key of any other ID: the XXH64 hash of its bytes, with seed 0.
// The chance that any two of a million share a key is 1 in 37 million.
// Text("7") and ID(7) are different keys.
func Text(id string) Key { return Key(xxhash.Sum64String(id)) }

// An Event says that an ID was active.
type Event struct {
	Key Key

	// Time is when it was active; the zero value means now. The time inside a
	// Snowflake ID plays no part, being its birth and not its activity.
	Time time.Time
}

var (
	// ErrFuture is returned for an event more than [Policy.MaxSkew] ahead of the clock.
	ErrFuture = errors.New("event in the future")
	// ErrWindow is returned for a window that is not positive or is longer than
	// [Policy.Retention].
	ErrWindow = errors.New("invalid window")
	// ErrGlobal is returned for a write to a global scope, which can only be read.
	ErrGlobal = errors.New("cannot add to the global namespace")
	// ErrFull is returned by Add when a store has reached its cap. IDs that the
	// store already holds are still updated; new ones that do not fit are left out.
	ErrFull = errors.New("the store is full")
	// ErrDamaged is returned for a sketch that is cut short, altered or in a
	// form that this version does not know.
	ErrDamaged = errors.New("damaged sketch")
	// ErrInvalidConfig is returned for settings that make no sense, or that disagree
	// with what a shared store already holds.
	ErrInvalidConfig = errors.New("invalid configuration")
)
