package redisstore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// cleanBuckets is how many of the buckets that a batch writes to are also rid
// of expired IDs, up to batchSize each. So cleaning outpaces writing, and a
// bucket that nobody writes to expires as a whole.
const cleanBuckets = 4

// ExactConfig configures an [Exact]. The zero value works.
type ExactConfig struct {
	// Policy sets the retention and the clock.
	Policy rolling.Policy

	// Prefix starts every key. The default is "pgsnow:".
	Prefix string

	// Bucketed spreads each scope over 256 keys, and so over a cluster's nodes.
	// Use it for scopes of millions of IDs. The two layouts have different keys,
	// so changing it starts the counts afresh.
	Bucketed bool
}

// Exact is a [rolling.Store] that keeps sorted sets of IDs, scored by their
// latest time. It writes 1,000 IDs in a round trip, and meanwhile removes some
// expired ones from the keys that it writes.
type Exact struct {
	base
	buckets int // 1 if it is not bucketed
}

// NewExact returns a store on client, which stays the caller's to close.
// It does not contact the server.
func NewExact(client redis.UniversalClient, cfg ExactConfig) (*Exact, error) {
	e, afterName := &Exact{buckets: 1}, ""
	if err := e.init(e, client, cfg.Policy, cfg.Prefix, "exact"); err != nil {
		return nil, err
	}
	if cfg.Bucketed {
		e.buckets, afterName = buckets, ":??"
	}
	e.store.Backend = remote.Backend{
		Write: e.write, MaxEntries: batchSize, MaxScopes: batchSize, ByBucket: cfg.Bucketed, Count: e.count,
	}
	e.setPresence(layout{afterName: afterName, find: e.find, remove: e.remove, put: e.put})
	return e, nil
}

// key returns the key of one bucket of the scope with this name.
func (e *Exact) key(scopeName string, bucket int) string {
	if e.buckets > 1 {
		return e.prefix + scopeName + ":" + bucketName(bucket)
	}
	return e.prefix + scopeName
}

func (e *Exact) bucket(key rolling.Key) int { return int(rule.Bucket(key)) % e.buckets }

// write writes the global scopes last, so that a Forget which misses an event in
// its namespace has already cleared the global scope.
func (e *Exact) write(ctx context.Context, m rule.Moment, batches []remote.Batch) error {
	unions, indexes := globals(batches)
	all := slices.Concat(batches, unions)
	e.put(ctx, m, all)
	for i := range batches {
		batches[i].Fail(all[i].Err)
		batches[i].Fail(all[len(batches)+indexes[i]].Err)
	}
	return firstOutage(all)
}

// put writes each batch to its scope alone.
func (e *Exact) put(ctx context.Context, m rule.Moment, batches []remote.Batch) {
	const cleanArg = 2
	var calls []call
	var owners []*remote.Batch
	var life, expired any = lifetime(m.Limit, m), m.Expired
	for i := range batches {
		b, first, callOf := &batches[i], len(calls), map[int]int{}
		for _, entry := range b.Entries {
			bucket := e.bucket(entry.Key)
			n, ok := callOf[bucket]
			if !ok {
				n, callOf[bucket] = len(calls), len(calls)
				calls = append(calls, call{[]string{e.key(b.Scope.String(), bucket)}, []any{life, expired, 0}})
				owners = append(owners, b)
			}
			calls[n].args = append(calls[n].args, entry.Time, member(entry.Key))
		}
		own := calls[first:]
		for _, n := range rand.Perm(len(own))[:min(cleanBuckets, len(own))] {
			own[n].args[cleanArg] = batchSize
		}
	}
	for i, reply := range e.run(ctx, addScript, calls) {
		owners[i].Fail(reply.Err())
	}
}

func (e *Exact) count(ctx context.Context, s scope.Scope, w rule.Window) (rolling.Result, error) {
	counts := make([]*redis.IntCmd, e.buckets)
	pipe, name, after := e.client.Pipeline(), s.String(), "("+strconv.FormatInt(w.Start, 10)
	for bucket := range counts {
		counts[bucket] = pipe.ZCount(ctx, e.key(name, bucket), after, "+inf")
	}
	_, err := pipe.Exec(ctx)
	var n int64
	for _, count := range counts {
		n += count.Val()
	}
	return w.Result(n, rolling.Exact, 0), err
}

// each sends a command with the members of keys to the sets that would hold them,
// in one round trip. It returns the replies, and the keys that each is about.
func (e *Exact) each(ctx context.Context, command string, scopes []scope.Scope, keys []rolling.Key) (
	replies []*redis.Cmd, about [][]rolling.Key, err error,
) {
	byBucket := map[int][]rolling.Key{}
	for _, key := range keys {
		byBucket[e.bucket(key)] = append(byBucket[e.bucket(key)], key)
	}
	pipe := e.client.Pipeline()
	for _, s := range scopes {
		for bucket, inBucket := range byBucket {
			for some := range slices.Chunk(inBucket, batchSize) {
				args := []any{command, e.key(s.String(), bucket)}
				for _, key := range some {
					args = append(args, member(key))
				}
				replies, about = append(replies, pipe.Do(ctx, args...)), append(about, some)
			}
		}
	}
	_, err = pipe.Exec(ctx)
	return replies, about, err
}

func (e *Exact) find(ctx context.Context, scopes []scope.Scope, w rule.Window, keys []rolling.Key) ([]rule.Entry, error) {
	replies, about, err := e.each(ctx, "zmscore", scopes, keys)
	if err != nil {
		return nil, err
	}
	var found []rule.Entry
	for i, reply := range replies {
		scores, err := reply.Slice()
		if err != nil {
			return nil, err
		}
		for n, score := range scores {
			if score == nil { // which ZMScore would give as a time in 1970
				continue
			}
			t, err := strconv.ParseFloat(fmt.Sprint(score), 64) // text or a number, by the protocol's version
			if err != nil {
				return nil, err
			}
			if int64(t) > w.Start {
				found = append(found, rule.Entry{Key: about[i][n], Time: int64(t)})
			}
		}
	}
	return found, nil
}

func (e *Exact) remove(ctx context.Context, scopes []scope.Scope, _ rule.Window, keys []rolling.Key, _ bool) error {
	_, _, err := e.each(ctx, "zrem", scopes, keys)
	return err
}
