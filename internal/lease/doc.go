// Package lease is the provider's side of the lease protocol: it keeps ranges
// coming from a [Store] and mints inside them. It knows no database, and gets
// time and goroutines from a [World], so that a simulation can run it whole.
//
// # Invariants
//
// The SQL, the simulation and docs/guarantees.md cite these by number. H is the
// space's horizon, and Q is [QuickHorizon].
//
//  1. No millisecond of a worker is granted twice, unless it was given back unused.
//  2. No grant ends after now plus its worker's horizon: H, or Q on a quick worker.
//  3. Every grant starts above its worker's mark and fence. Fences never fall.
//     Only its holder lowers a mark, and never below where its claim began or
//     below its last ID.
//  4. A provider mints only in acknowledged, unreleased ranges, in strictly
//     increasing order.
//  5. A quick worker stays quick for good.
//  6. A retired space grants nothing, and its successor starts above all that
//     it granted.
//
// 1 and 4 together say that no ID repeats. While the database remembers its
// commits, 3 gives 1. Where it may have forgotten some, it raises each fence past
// all that 2 and 5 allow those to have reached, and 6 does the same for a move.
//
// The database keeps all but 4. An [Engine] keeps 4 in three places, none of which
// depends on a clock or on promptness: ranges reach the counter only from a
// committed reply (round.accept), the counter mints only in them and upwards
// ([mint.Counter]), and a worker leaves the counter before its release is sent
// (Engine.giveBack). The rest of this package decides only when to call the
// store and how long a caller waits.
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
