package redisstore

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// A layout is how one kind of store finds and removes IDs. Each function treats
// a global scope as it does any other.
type layout struct {
	// Each scope has a key with these around its name. afterName may hold the wildcard ?.
	beforeName, afterName string

	// find returns the latest time in w of each key, in each scope that has it.
	find func(ctx context.Context, scopes []scope.Scope, w rule.Window, keys []rolling.Key) ([]rule.Entry, error)
	// remove removes the events of keys in w, and with erase every other trace of them.
	remove func(ctx context.Context, scopes []scope.Scope, w rule.Window, keys []rolling.Key, erase bool) error
	put    func(ctx context.Context, m rule.Moment, batches []remote.Batch)
}

func (b *base) setPresence(l layout) {
	b.store.Backend.Latest = func(ctx context.Context, s scope.Scope, w rule.Window, keys []rolling.Key) ([]rule.Entry, error) {
		return l.find(ctx, []scope.Scope{s}, w, keys)
	}
	b.store.Backend.Forget = func(ctx context.Context, s scope.Scope, m rule.Moment, keys []rolling.Key) error {
		return b.forget(ctx, l, s, m, keys)
	}
}

// forget removes keys from s and from its global scope. It then visits the other
// namespaces: to remove the keys there too if s is global, or else to put back
// into the global scope those that they hold.
func (b *base) forget(ctx context.Context, l layout, s scope.Scope, m rule.Moment, keys []rolling.Key) error {
	w := rule.Window{Moment: m, Start: m.Expired}
	if err := l.remove(ctx, slices.Compact([]scope.Scope{s, s.Global()}), w, keys, s.IsGlobal()); err != nil {
		return err
	}
	if !s.IsGlobal() { // to stop here would leave the global scope too low
		ctx = context.WithoutCancel(ctx)
	}
	namespaces, err := b.namespaces(ctx, l, s)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(namespaces, batchSize/len(keys)) {
		if s.IsGlobal() {
			err = l.remove(ctx, some, w, keys, true)
		} else {
			err = restore(ctx, l, some, w, keys)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restore writes what namespaces hold of keys to their global scope.
func restore(ctx context.Context, l layout, namespaces []scope.Scope, w rule.Window, keys []rolling.Key) error {
	found, err := l.find(ctx, namespaces, w, keys)
	if err != nil {
		return err
	}
	global := []remote.Batch{{Scope: namespaces[0].Global(), Entries: found}}
	l.put(ctx, w.Moment, global)
	return global[0].Err
}

var escapePattern = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace

// namespaces returns the scopes of the app and group of s that have keys, apart from the global one.
func (b *base) namespaces(ctx context.Context, l layout, s scope.Scope) ([]scope.Scope, error) {
	app, _, group := rule.Names(s)
	start := b.prefix + l.beforeName
	var mu sync.Mutex
	found := map[scope.Scope]bool{}
	scan := func(ctx context.Context, node redis.Cmdable) error {
		keys := node.Scan(ctx, 0, escapePattern(start)+app+"/*/"+group+l.afterName, batchSize).Iterator()
		for keys.Next(ctx) {
			var other scope.Scope
			if key := keys.Val(); other.UnmarshalText([]byte(key[len(start):len(key)-len(l.afterName)])) == nil && !other.IsGlobal() {
				mu.Lock()
				found[other] = true
				mu.Unlock()
			}
		}
		return keys.Err()
	}
	var err error
	if cluster, ok := b.client.(clustered); ok {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return scan(ctx, node) })
	} else {
		err = scan(ctx, b.client)
	}
	return slices.Collect(maps.Keys(found)), err
}

// clustered is a [redis.ClusterClient], or a type that embeds one.
type clustered interface {
	ForEachMaster(context.Context, func(context.Context, *redis.Client) error) error
}
