package redisstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// maxSlices bounds the keys that one count reads.
const maxSlices = 10_000

// BitmapConfig configures a [Bitmap]. The zero value works.
type BitmapConfig struct {
	// Policy sets the retention and the clock.
	Policy rolling.Policy

	// Prefix starts every key. The default is "pgsnow:".
	Prefix string

	// Slice is the time that one bitmap covers, in whole milliseconds. The default
	// is five minutes. At most 10,000 may fit in the retention. Everything that
	// uses a prefix must agree on it.
	Slice time.Duration

	// MaxIDs caps a dictionary, and so the IDs of an app and group over all its
	// namespaces. The default is 10 million, which makes a bitmap 1.25 MB.
	MaxIDs int

	// CacheSize is how many offsets this process remembers, over all scopes.
	// An ID takes two: its scope's and the global one's. The default is 200,000.
	CacheSize int
}

// Bitmap is a [rolling.Store] that numbers each scope's IDs in a dictionary, and
// sets the bit at an ID's offset in the bitmap of its event's time slice.
//
// It counts whole slices, so a result is [rolling.Widened] by less than one, or
// [rolling.Exact] if the window starts on a multiple of [BitmapConfig.Slice] since
// 1970. Redis reads all the window's bitmaps, and serves nobody else meanwhile, so
// choose slices no shorter than you need. A count writes a scratch key, so it
// needs a primary with free memory. A scope's keys share one node of a cluster.
//
// It suits a population that comes back. A dictionary frees no offset until its
// whole scope has been idle for longer than the retention, so IDs that never
// return fill it in the end, and Add returns [rolling.ErrFull]. Forget in a
// namespace clears an ID's bits. In a global scope it also takes the ID out of
// the dictionaries, which voids every process's cache of them.
type Bitmap struct {
	base
	slice  time.Duration
	maxIDs int
	cache  *cache
}

// NewBitmap returns a store on client, which stays the caller's to close.
// It does not contact the server.
func NewBitmap(client redis.UniversalClient, cfg BitmapConfig) (*Bitmap, error) {
	b := new(Bitmap)
	if err := b.init(b, client, cfg.Policy, cfg.Prefix, "bitmap"); err != nil {
		return nil, err
	}
	policy := b.Policy()
	slice := cmp.Or(cfg.Slice, 5*time.Minute)
	switch {
	case slice < 0 || slice%time.Millisecond != 0:
		return nil, fmt.Errorf("%w: Slice is %v; make it a positive number of whole milliseconds", rolling.ErrInvalidConfig, slice)
	case policy.Retention/slice > maxSlices || policy.MaxSkew/slice > maxSlices:
		return nil, fmt.Errorf("%w: Retention %v or MaxSkew %v is more than %d slices of %v; make Slice longer",
			rolling.ErrInvalidConfig, policy.Retention, policy.MaxSkew, maxSlices, slice)
	case cfg.MaxIDs < 0 || int64(cfg.MaxIDs) > 1<<32:
		return nil, fmt.Errorf("%w: MaxIDs is %d; a bitmap holds from 1 to 2^32", rolling.ErrInvalidConfig, cfg.MaxIDs)
	case cfg.CacheSize < 0:
		return nil, fmt.Errorf("%w: CacheSize is %d; make it positive, or zero for the default", rolling.ErrInvalidConfig, cfg.CacheSize)
	}
	b.slice, b.maxIDs, b.cache = slice, cmp.Or(cfg.MaxIDs, 10_000_000), newCache(cmp.Or(cfg.CacheSize, 200_000))
	b.store.Backend = remote.Backend{Write: b.write, MaxEntries: batchSize, MaxScopes: batchSize, Slice: slice, Count: b.count}
	b.setPresence(layout{beforeName: "{", afterName: "}:head", find: b.find, remove: b.remove, put: b.put})
	return b, nil
}

// newCall starts a call of a script that begins with bitmap.lua.
func (b *Bitmap) newCall(s scope.Scope, args ...any) call {
	start := b.prefix + "{" + s.String() + "}:"
	return call{[]string{start + "head", start + "scratch"}, append([]any{b.slice.Milliseconds()}, args...)}
}

// The scripts' outcomes that call for another try.
var (
	errStale    = errors.New("its dictionary keeps being replaced")
	errExpiring = errors.New("its dictionary keeps running out of lifetime")
)

// outcome returns what follows "ok" in a script's reply, or the error that it stands for.
func (b *Bitmap) outcome(cmd *redis.Cmd) ([]string, error) {
	reply, err := cmd.StringSlice()
	if err != nil {
		return nil, err
	}
	switch reply[0] {
	case "stale":
		return nil, errStale
	case "expiring":
		return nil, errExpiring
	case "slice":
		return nil, fmt.Errorf("%w: Slice is %v but the stored bitmaps cover %sms each; use that, or another Prefix",
			rolling.ErrInvalidConfig, b.slice, reply[1])
	}
	return reply[1:], nil
}

// write writes the global scopes first. Their dictionaries fill first, and what
// one refuses is counted nowhere.
func (b *Bitmap) write(ctx context.Context, m rule.Moment, batches []remote.Batch) error {
	unions, indexes := globals(batches)
	b.put(ctx, m, unions)
	fitted := make([]map[rolling.Key]bool, len(unions))
	for i, union := range unions {
		fitted[i] = map[rolling.Key]bool{}
		for _, entry := range union.Entries {
			fitted[i][entry.Key] = true
		}
	}
	own := make([]remote.Batch, len(batches))
	for i, batch := range batches {
		own[i] = remote.Batch{Scope: batch.Scope, Err: unions[indexes[i]].Err}
		own[i].Entries = slices.DeleteFunc(slices.Clone(batch.Entries), func(e rule.Entry) bool { return !fitted[indexes[i]][e.Key] })
	}
	b.put(ctx, m, own)
	for i := range batches {
		batches[i].Fail(own[i].Err)
		if len(own[i].Entries) < len(batches[i].Entries) {
			batches[i].Fail(fmt.Errorf("%w: the dictionary of %v has reached its %d IDs and left out new ones; raise MaxIDs, or use Exact",
				rolling.ErrFull, batches[i].Scope.Global(), b.maxIDs))
		}
	}
	return firstOutage(own)
}

// put writes each batch to its scope alone, and leaves it with the entries that fitted.
func (b *Bitmap) put(ctx context.Context, m rule.Moment, batches []remote.Batch) {
	var todo []*lookup
	for i := range batches {
		if len(batches[i].Entries) > 0 && batches[i].Err == nil {
			todo = append(todo, &lookup{Batch: &batches[i]})
		}
	}
	all := slices.Clone(todo)
	for try := 0; try < 4 && len(todo) > 0; try++ {
		var asking []*lookup
		for _, l := range todo {
			b.cache.look(l)
			if errors.Is(l.Err, errExpiring) || slices.Contains(l.offsets, noOffset) {
				asking = append(asking, l)
			}
			l.Err = nil
		}
		b.assign(ctx, m, asking)
		b.mark(ctx, m, todo)
		todo = slices.DeleteFunc(todo, func(l *lookup) bool {
			if errors.Is(l.Err, errStale) {
				b.cache.forget(l)
			}
			return !errors.Is(l.Err, errStale) && !errors.Is(l.Err, errExpiring)
		})
	}
	for _, l := range all {
		l.Entries = l.found()
	}
}

// newWrite starts a call of a script that begins with dictionary.lua.
func (b *Bitmap) newWrite(l *lookup, m rule.Moment, args ...any) call {
	p, longest := l.proof, lifetime(m.Limit+b.slice.Microseconds(), m)
	return b.newCall(l.Scope, append([]any{p.generation, bucketName(int(rule.Bucket(p.witness))), member(p.witness), p.entry, longest}, args...)...)
}

// assign asks the dictionaries for the offsets that lookups lack, and renews their lifetimes.
func (b *Bitmap) assign(ctx context.Context, m rule.Moment, lookups []*lookup) {
	calls := make([]call, len(lookups))
	for n, l := range lookups {
		calls[n] = b.newWrite(l, m, rand.Text(), b.maxIDs)
		for i, entry := range l.Entries {
			if l.offsets[i] == noOffset {
				calls[n].addID(entry.Key)
			}
		}
	}
	for n, cmd := range b.run(ctx, assignScript, calls) {
		l := lookups[n]
		reply, err := b.outcome(cmd)
		for i, next := 0, 1; i < len(l.Entries) && err == nil; i++ {
			if l.offsets[i] == noOffset {
				offset, _, _ := strings.Cut(reply[next], ":")
				l.offsets[i], err = strconv.ParseInt(offset, 10, 64)
				l.proof = l.proof.covering(proof{reply[0], l.Entries[i].Key, l.offsets[i], reply[next]})
				next++
			}
		}
		if l.Err = err; err == nil {
			b.cache.keep(l)
		}
	}
}

// mark sets the bit of each entry that has an offset, in the lookups that have not failed.
func (b *Bitmap) mark(ctx context.Context, m rule.Moment, lookups []*lookup) {
	var calls []call
	var owners []*lookup
	width := b.slice.Microseconds()
	for _, l := range lookups {
		bySlice := map[int64][]any{}
		for i, entry := range l.Entries {
			if l.offsets[i] != noOffset {
				n := rule.Slice(entry.Time, width)
				bySlice[n] = append(bySlice[n], l.offsets[i])
			}
		}
		if l.Err != nil || len(bySlice) == 0 {
			continue
		}
		c := b.newWrite(l, m)
		for n, offsets := range bySlice {
			c.args = append(append(c.args, n, max(lifetime((n+1)*width, m), 1), len(offsets)), offsets...)
		}
		calls, owners = append(calls, c), append(owners, l)
	}
	for i, cmd := range b.run(ctx, markScript, calls) {
		_, owners[i].Err = b.outcome(cmd)
	}
}

// newRead starts a call with the numbers of the first and last slices of w.
func (b *Bitmap) newRead(s scope.Scope, w rule.Window, args ...any) call {
	first, last := rule.Slice(w.Start+1, b.slice.Microseconds()), rule.Slice(w.Limit, b.slice.Microseconds())
	first = max(first, last-2*maxSlices-2) // further only by the retention of a counter with another Slice
	return b.newCall(s, append([]any{first, last}, args...)...)
}

func (b *Bitmap) count(ctx context.Context, s scope.Scope, w rule.Window) (rolling.Result, error) {
	reply, err := b.outcome(b.run(ctx, countScript, []call{b.newRead(s, w)})[0])
	if err != nil {
		return rolling.Result{}, err
	}
	n, err := strconv.ParseInt(reply[0], 10, 64)
	return w.Result(n, rolling.Exact, 0), err
}

// each runs a script on keys in each of scopes, in one round trip. It returns the replies, joined.
func (b *Bitmap) each(ctx context.Context, script *redis.Script, scopes []scope.Scope, w rule.Window, keys []rolling.Key, args ...any) ([]string, error) {
	var calls []call
	for _, s := range scopes {
		for some := range slices.Chunk(keys, batchSize) {
			c := b.newRead(s, w, args...)
			for _, key := range some {
				c.addID(key)
			}
			calls = append(calls, c)
		}
	}
	var joined []string
	for _, cmd := range b.run(ctx, script, calls) {
		reply, err := b.outcome(cmd)
		if err != nil {
			return nil, err
		}
		joined = append(joined, reply...)
	}
	return joined, nil
}

// find gives the end of a key's latest slice as its time.
func (b *Bitmap) find(ctx context.Context, scopes []scope.Scope, w rule.Window, keys []rolling.Key) ([]rule.Entry, error) {
	replies, err := b.each(ctx, findScript, scopes, w, keys)
	found := make([]rule.Entry, len(replies))
	for i, reply := range replies {
		var slice int64
		if _, err := fmt.Sscan(reply, &found[i].Key, &slice); err != nil {
			return nil, err
		}
		found[i].Time = (slice + 1) * b.slice.Microseconds()
	}
	return found, err
}

func (b *Bitmap) remove(ctx context.Context, scopes []scope.Scope, w rule.Window, keys []rolling.Key, erase bool) error {
	generation := ""
	if erase {
		generation = rand.Text()
	}
	_, err := b.each(ctx, clearScript, scopes, w, keys, generation)
	return err
}
