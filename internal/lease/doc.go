// Package lease is the provider's side of the lease protocol: it keeps ranges
// coming from a [Store] and mints inside them. It knows no database, and gets
// time and goroutines from a [World], so that a simulation can run it whole.
//
// # Invariants
//
// They stand in docs/guarantees.md, and comments cite them by number. The database
// keeps all but invariant 4, which says that a provider mints only in acknowledged,
// unreleased ranges, in strictly increasing order.
//
// An [Engine] keeps that one in three places, none of which depends on a clock or on
// promptness:
//
//   - Ranges reach the counter only from a committed reply (round.accept).
//   - The counter mints only in those ranges, and only upwards ([mint.Counter]).
//   - A worker leaves the counter before its release is sent (Engine.giveBack).
//
// The rest of this package decides only when to call the store and how long a
// caller waits.
//
// # Words
//
//   - A range is the milliseconds (lo, hi] of one worker, and a grant hands one out.
//   - A lease is one claim on a worker. Each renewal of it brings the next range.
//   - A worker's mark is the last millisecond granted on it. A fence is a mark
//     for all ordinary workers, or for all quick ones.
//   - A gap is a stretch between two ranges that the engine does not hold.
//   - A main lease is one that the engine keeps: those of Config.Workers, and the
//     extras that it claims under load. A bridge is a lease on a quick worker,
//     held only to cover a gap.
//   - The keeper is the engine's goroutine, which makes all calls to the store. A
//     caller is a goroutine of the program that wants an ID.
//   - The provider's clock dates the IDs. It is the database's time at the last
//     grant, carried on by the monotonic clock, whose readings are an [Instant].
//     The machine's time of day, the wall clock, only cross-checks the two.
//   - An ID leads when it is dated after the provider's clock.
package lease
