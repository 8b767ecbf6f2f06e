// Package redisstore counts distinct IDs in Redis 6.2 or later, a single server
// or a cluster.
//
// [Exact] keeps a sorted set of IDs for each scope. [Bitmap] keeps a bit an ID
// for each time slice.
//
// Every event is also written to its global scope, so that counting one costs
// no more than any other. All keys expire by themselves. Run Redis with
// maxmemory-policy noeviction: an evicted key makes counts wrong without an
// error. So do the events that a restart or a failover loses: to keep all but a
// second of them through a restart, set appendonly yes.
//
// While a scope's slot moves between the nodes of a cluster, calls can fail with
// TRYAGAIN; repeat them. Waits are bounded by the client's own timeouts, and by a
// context's deadline if the client has ContextTimeoutEnabled.
package redisstore

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

const (
	buckets = 256

	// batchSize bounds the IDs in one command, during which Redis serves nobody else.
	batchSize = 1000

	// claimsLifetime is by how long the record of retentions outlives the events,
	// so that it can still say that they are gone.
	claimsLifetime = 400 * 24 * time.Hour
)

type link = remote.Link

// base is what both stores are made of.
type base struct {
	link
	store  remote.Store
	client redis.UniversalClient
	prefix string // of this kind of store's keys
}

// init sets up all of the public store but its backend.
func (b *base) init(public rolling.Store, client redis.UniversalClient, policy rolling.Policy, prefix, kind string) (err error) {
	if client == nil {
		return fmt.Errorf("%w: the Redis client is nil", rolling.ErrInvalidConfig)
	}
	if _, ring := client.(*redis.Ring); ring {
		return fmt.Errorf("%w: a Ring sends a key to another shard while its own is down, which makes counts wrong; "+
			"use a Client or a ClusterClient", rolling.ErrInvalidConfig)
	}
	if strings.ContainsAny(prefix, "{}") {
		return fmt.Errorf("%w: Prefix %q has a brace, which would choose the keys' cluster slot; leave it out",
			rolling.ErrInvalidConfig, prefix)
	}
	b.link, b.client, b.prefix = remote.NewLink(public, &b.store), client, cmp.Or(prefix, "pgsnow:")+kind+":"
	b.store.Server = remote.Server{Name: "Redis", Claims: b.claims, Claim: b.claim, ExpiryIsFixed: true}
	b.store.Rule, err = rule.New(policy)
	return err
}

// Policy implements [rolling.Store].
func (b *base) Policy() rolling.Policy { return b.store.Rule.Policy }

// Add implements [rolling.Store].
func (b *base) Add(ctx context.Context, s scope.Scope, events ...rolling.Event) error {
	return b.store.Add(ctx, s, events)
}

// Count implements [rolling.Store].
func (b *base) Count(ctx context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	return b.store.Count(ctx, s, window)
}

// Seen implements [rolling.Presence].
func (b *base) Seen(ctx context.Context, s scope.Scope, key rolling.Key, window time.Duration) (bool, error) {
	return rule.One(b.SeenMany(ctx, s, []rolling.Key{key}, window))
}

// SeenMany implements [rolling.Presence].
func (b *base) SeenMany(ctx context.Context, s scope.Scope, keys []rolling.Key, window time.Duration) ([]bool, error) {
	return b.store.SeenMany(ctx, s, keys, window)
}

// Forget implements [rolling.Forgetter]. It finds the other namespaces with SCAN,
// so its time grows with the keys in the Redis database: pass many IDs in one call.
// While it forgets in one namespace the global scope lacks those IDs, so once it
// has begun it carries on even if ctx ends.
func (b *base) Forget(ctx context.Context, s scope.Scope, keys ...rolling.Key) error {
	return b.store.Forget(ctx, s, keys)
}

func (b *base) claims(ctx context.Context) ([]remote.Claim, error) {
	fields, err := b.client.HGetAll(ctx, b.prefix+"retention").Result()
	var claims []remote.Claim
	for retention, times := range fields {
		var c remote.Claim
		if _, err := fmt.Sscanf(retention+":"+times, "%d:%d:%d", &c.Retention, &c.Since, &c.Until); err != nil {
			return nil, fmt.Errorf("the key %q is not pgsnow's; delete it, or use another Prefix: %w", b.prefix+"retention", err)
		}
		claims = append(claims, c)
	}
	return claims, err
}

func (b *base) claim(ctx context.Context, c remote.Claim, now int64) error {
	lifetime := (c.Until-now)/1000 + claimsLifetime.Milliseconds()
	return claimScript.Run(ctx, b.client, []string{b.prefix + "retention"}, c.Retention, c.Since, c.Until, now, lifetime).Err()
}

// lifetime returns for how many milliseconds to keep a key whose latest event
// is at t. MaxSkew and a second are added for readers whose clocks are slow.
func lifetime(t int64, m rule.Moment) int64 {
	return (t-m.Expired+m.Limit-m.Now)/1000 + time.Second.Milliseconds()
}

// globals returns a batch for each global scope that batches count in, and the
// index of that for each of batches. A key may be in one several times.
func globals(batches []remote.Batch) (unions []remote.Batch, indexes []int) {
	known := map[scope.Scope]int{}
	for _, b := range batches {
		i, ok := known[b.Scope.Global()]
		if !ok {
			i = len(unions)
			known[b.Scope.Global()], unions = i, append(unions, remote.Batch{Scope: b.Scope.Global()})
		}
		unions[i].Entries, indexes = append(unions[i].Entries, b.Entries...), append(indexes, i)
	}
	return unions, indexes
}

func bucketName(bucket int) string {
	const hex = "0123456789abcdef"
	return string([]byte{hex[bucket>>4], hex[bucket&15]})
}

func member(key rolling.Key) string { return strconv.FormatUint(uint64(key), 10) }
