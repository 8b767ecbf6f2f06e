package remote

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// A Batch is events for one scope, and why they could not all be written.
type Batch struct {
	Scope   scope.Scope
	Entries []rule.Entry
	Err     error
}

// Fail records err, unless it is nil or the batch has a worse one. Any other is
// worse than [rolling.ErrFull], after which nothing is left to try again.
func (b *Batch) Fail(err error) {
	if err != nil && (b.Err == nil || errors.Is(b.Err, rolling.ErrFull) && !errors.Is(err, rolling.ErrFull)) {
		b.Err = err
	}
}

// Write writes batches of different scopes, whose times have been admitted at m,
// and sets the Err of each that fails. Many small batches share a round trip.
func (st *Store) Write(ctx context.Context, m rule.Moment, batches []Batch) {
	m, err := st.hold(ctx, m)
	expired := rule.Window{Start: m.Expired}.Widen(st.slice()).Start
	reduced := make([]Batch, len(batches))
	for i, b := range batches {
		reduced[i] = Batch{Scope: b.Scope, Entries: reduce(b.Entries, expired, st.Backend.ByBucket)}
		batches[i].Fail(err)
	}
	for pieces, origins := range Pack(reduced, st.Backend.MaxEntries, st.Backend.MaxScopes) {
		if err == nil { // the rest would only wait for the same failure
			err = st.Backend.Write(ctx, m, pieces)
		}
		for i, origin := range origins {
			batches[origin].Fail(cmp.Or(err, pieces[i].Err))
		}
	}
	for i := range batches {
		if b := &batches[i]; b.Err != nil {
			b.Err = st.Explain(b.Err, "add to "+b.Scope.String())
		}
	}
}

// reduce returns the latest time of each key that has not expired.
func reduce(entries []rule.Entry, expired int64, byBucket bool) []rule.Entry {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e rule.Entry) bool { return e.Time <= expired })
	slices.SortFunc(entries, func(a, b rule.Entry) int {
		if byBucket && a.Key != b.Key {
			return cmp.Compare(rule.Hash(a.Key), rule.Hash(b.Key))
		}
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(b.Time, a.Time))
	})
	return slices.CompactFunc(entries, func(a, b rule.Entry) bool { return a.Key == b.Key })
}

// Pack deals batches into groups of a bounded size, cutting a batch where a group
// is full. With each group comes the index of the batch that each piece is from.
func Pack(batches []Batch, maxEntries, maxScopes int) iter.Seq2[[]Batch, []int] {
	return func(yield func([]Batch, []int) bool) {
		var pieces []Batch
		var origins []int
		room := maxEntries
		for origin, b := range batches {
			for rest := b.Entries; len(rest) > 0; {
				n := min(len(rest), room)
				pieces, origins = append(pieces, Batch{Scope: b.Scope, Entries: rest[:n:n]}), append(origins, origin)
				rest, room = rest[n:], room-n
				if room == 0 || len(pieces) == maxScopes {
					if !yield(pieces, origins) {
						return
					}
					pieces, origins, room = nil, nil, maxEntries
				}
			}
		}
		if len(pieces) > 0 {
			yield(pieces, origins)
		}
	}
}
