// Package remote is what the stores on servers share: the checks on calls, the
// writing of many scopes at once, and the record of retentions. Each kind of
// store adds a [Backend], which only talks to its server.
package remote

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// A Backend is one kind of store's calls to its server.
type Backend struct {
	// Write raises the times of the batches' keys. It returns an error that
	// concerns them all, and sets the Err of a batch that fails alone.
	Write func(ctx context.Context, m rule.Moment, batches []Batch) error
	// MaxEntries and MaxScopes bound one call of Write.
	MaxEntries, MaxScopes int
	// ByBucket asks for a scope's entries in order of bucket, not of key.
	ByBucket bool
	// Slice is what the start of a window is rounded down to, if anything.
	Slice time.Duration

	// Count counts the keys in w, whose start has been rounded.
	Count func(ctx context.Context, s scope.Scope, w rule.Window) (rolling.Result, error)

	// Latest returns entries for those of keys that are in w, and Forget removes
	// keys. A store that cannot has neither.
	Latest func(ctx context.Context, s scope.Scope, w rule.Window, keys []rolling.Key) ([]rule.Entry, error)
	Forget func(ctx context.Context, s scope.Scope, m rule.Moment, keys []rolling.Key) error
}

// A Server is what the kinds of store on one server have in common.
type Server struct {
	// Name is for errors, and Explain, if set, adds advice to them.
	Name    string
	Explain func(error) error

	// Claims reads the record of retentions. Claim, if set, puts a claim into it,
	// and removes those that have lapsed by now.
	Claims func(ctx context.Context) ([]Claim, error)
	Claim  func(ctx context.Context, c Claim, now int64) error
	// ExpiryIsFixed says that a write sets when its events are deleted, so that
	// raising the retention does not save those already written.
	ExpiryIsFixed bool
}

// A Store does the work of a public store.
type Store struct {
	Rule    rule.Rule
	Server  Server
	Backend Backend
}

// Add implements [rolling.Store].
func (st *Store) Add(ctx context.Context, s scope.Scope, events []rolling.Event) error {
	m, err := st.Rule.Admit(s, events)
	if err != nil || len(events) == 0 {
		return err
	}
	batches := []Batch{{Scope: s, Entries: make([]rule.Entry, len(events))}}
	for i := range events {
		batches[0].Entries[i] = rule.Entry{Key: events[i].Key, Time: m.Time(&events[i])}
	}
	st.Write(ctx, m, batches)
	return batches[0].Err
}

// Count implements [rolling.Store].
func (st *Store) Count(ctx context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	w, err := st.Rule.Window(window)
	if err != nil {
		return rolling.Result{}, err
	}
	result, err := st.Backend.Count(ctx, s, w.Widen(st.slice()))
	var claims []Claim
	if err == nil {
		claims, err = st.Server.Claims(ctx)
	}
	if err != nil {
		return rolling.Result{}, st.Explain(err, "count "+s.String())
	}
	if after := completeAfter(claims, w.Now); after > w.Start {
		result.Accuracy, result.CompleteAfter = rolling.Partial, rule.Time(after)
	} else if result.Accuracy == rolling.Exact && w.Widen(st.slice()) != w {
		result.Accuracy = rolling.Widened
	}
	return result, nil
}

// SeenMany implements [rolling.Presence].
func (st *Store) SeenMany(ctx context.Context, s scope.Scope, keys []rolling.Key, window time.Duration) ([]bool, error) {
	seen := make([]bool, len(keys))
	w, err := st.Rule.Window(window)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return seen, nil
	}
	entries, err := st.Backend.Latest(ctx, s, w.Widen(st.slice()), keys)
	if err != nil {
		return nil, st.Explain(err, "look in "+s.String())
	}
	found := make(map[rolling.Key]bool, len(entries))
	for _, entry := range entries {
		found[entry.Key] = true
	}
	for i, key := range keys {
		seen[i] = found[key]
	}
	return seen, nil
}

// Forget implements [rolling.Forgetter].
func (st *Store) Forget(ctx context.Context, s scope.Scope, keys []rolling.Key) error {
	if len(keys) == 0 {
		return nil
	}
	m, err := st.Rule.Moment()
	if err != nil {
		return err
	}
	claims, err := st.Server.Claims(ctx)
	m = lengthen(m, claims)
	for some := range slices.Chunk(keys, st.Backend.MaxEntries) {
		if err == nil {
			err = st.Backend.Forget(ctx, s, m, some)
		}
	}
	return st.Explain(err, "forget in "+s.String())
}

// Explain says what was being done, and what to do about err. It keeps nil.
func (st *Store) Explain(err error, doing string) error {
	if err == nil {
		return nil
	}
	if st.Server.Explain != nil {
		err = st.Server.Explain(err)
	}
	return fmt.Errorf("%s in %s: %w", doing, st.Server.Name, err)
}

// slice is the backend's slice in microseconds, the finest that times are kept to.
func (st *Store) slice() int64 { return max(st.Backend.Slice.Microseconds(), 1) }

// A Link is embedded in a public store, so that [Of] can find its Store although
// the public one has no method for that.
type Link struct {
	public rolling.Store
	store  *Store
}

// NewLink returns the link for public to embed.
func NewLink(public rolling.Store, store *Store) Link { return Link{public, store} }

func (l *Link) link() *Link { return l }

// Of returns the Store behind a public one, or nil. It is nil too for a user's
// type that embeds a public store, since that may have an Add of its own.
func Of(public rolling.Store) *Store {
	if linked, ok := public.(interface{ link() *Link }); ok && linked.link().public == public {
		return linked.link().store
	}
	return nil
}
