package rolling

import (
	"context"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/memstore"
)

// A lastSeen keeps each ID's latest time.
type lastSeen interface {
	add(events []rolling.Event)
	count(window time.Duration) int64
}

// goMap is the usual snippet. It takes no lock, reads no clock and never
// expires, and it is right only for events that come in order.
type goMap map[rolling.Key]int64

func (m goMap) add(events []rolling.Event) {
	for i := range events {
		m[events[i].Key] = events[i].Time.UnixMicro()
	}
}

func (m goMap) count(window time.Duration) (n int64) {
	start := time.Now().Add(-window).UnixMicro()
	for _, t := range m {
		if t > start {
			n++
		}
	}
	return n
}

// maxMap is goMap made right for events in any order.
type maxMap struct{ goMap }

func (m maxMap) add(events []rolling.Event) {
	for i := range events {
		if t := events[i].Time.UnixMicro(); t > m.goMap[events[i].Key] {
			m.goMap[events[i].Key] = t
		}
	}
}

// exact calls Add for each batch of events, on the system clock.
type exact struct {
	*memstore.Exact
	batch int
}

func (e exact) add(events []rolling.Event) {
	ctx := context.Background()
	for i := 0; i < len(events); i += e.batch {
		check(e.Add(ctx, tenant, events[i:i+e.batch]...))
	}
}

func (e exact) count(window time.Duration) int64 { return count(e, window) }

var exactKinds = []struct {
	name string
	new  func() lastSeen
}{
	{"map", func() lastSeen { return goMap{} }},
	{"pgsnow", func() lastSeen { return exact{must.Get(memstore.NewExact(memstore.Config{})), 1} }},
	{"pgsnow-batches-of-100", func() lastSeen { return exact{must.Get(memstore.NewExact(memstore.Config{})), 100} }},
	{"map-keeping-the-later", func() lastSeen { return maxMap{goMap{}} }},
}

// A feed gives one event for each of a million IDs, in a new order each time.
type feed struct {
	events []rolling.Event
	clock  time.Time
	random *rand.Rand
}

func newFeed() *feed {
	f := &feed{make([]rolling.Event, million), time.Now().Add(-23 * time.Hour).Round(0), rand.New(rand.NewPCG(1, 2))}
	for n := range f.events {
		f.events[n].Key = rolling.ID(id(n))
	}
	return f
}

// next spreads the events over the next five minutes, in order of time or not.
func (f *feed) next(ordered bool) []rolling.Event {
	const span = 5 * time.Minute
	f.random.Shuffle(million, func(i, j int) { f.events[i], f.events[j] = f.events[j], f.events[i] })
	for n := range f.events {
		offset := span / million * time.Duration(n)
		if !ordered {
			offset = time.Duration(f.random.Int64N(int64(span)))
		}
		f.events[n].Time = f.clock.Add(offset)
	}
	f.clock = f.clock.Add(span)
	return f.events
}

// BenchmarkExactUpdate raises the time of each of a million IDs that are held already.
func BenchmarkExactUpdate(b *testing.B) {
	for _, order := range []string{"ordered", "unordered"} {
		for _, kind := range exactKinds {
			b.Run(order+"/"+kind.name, func(b *testing.B) {
				f, before := newFeed(), liveHeap()
				store, most := kind.new(), 0.0
				store.add(f.next(true))
				best(b, million, func() {
					f.next(order == "ordered")
					half := f.events[:million/2] // stale entries peak in mid-pass
					store.add(half)
					most = max(most, liveHeap()-before)
					store.add(f.events[len(half):])
					f.next(order == "ordered")
				}, func() { store.add(f.events) })
				b.ReportMetric(most/million, "B/ID")
			})
		}
	}
}

// BenchmarkExactUpdateNow is BenchmarkExactUpdate where both read the clock for each event.
func BenchmarkExactUpdateNow(b *testing.B) {
	events, ctx := newFeed().next(true), context.Background()
	peer, store := goMap{}, must.Get(memstore.NewExact(memstore.Config{}))
	run := func(name string, add func(rolling.Key)) {
		b.Run(name, func(b *testing.B) {
			pass := func() {
				for i := range events {
					add(events[i].Key)
				}
			}
			best(b, million, func() {
				pass()
				rand.Shuffle(million, func(i, j int) { events[i], events[j] = events[j], events[i] })
			}, pass)
		})
	}
	run("map", func(key rolling.Key) { peer[key] = time.Now().UnixMicro() })
	run("pgsnow", func(key rolling.Key) { check(store.Add(ctx, tenant, rolling.Event{Key: key})) })
}

// BenchmarkExactInsert fills an empty store with a million IDs.
func BenchmarkExactInsert(b *testing.B) {
	for _, kind := range exactKinds[:3] {
		b.Run(kind.name, func(b *testing.B) {
			events := newFeed().next(true)
			before := liveHeap()
			var store lastSeen
			best(b, million, func() { store = kind.new() }, func() { store.add(events) })
			b.ReportMetric((liveHeap()-before)/million, "B/ID")
			runtime.KeepAlive(store)
			runtime.KeepAlive(events)
		})
	}
}

// BenchmarkExactCount counts a window that holds about half of a million IDs.
func BenchmarkExactCount(b *testing.B) {
	for i, kind := range exactKinds[:2] {
		b.Run(kind.name, func(b *testing.B) {
			f, store := newFeed(), kind.new()
			store.add(f.next(true))
			store.add(f.next(false))
			middle := f.clock.Add(-150 * time.Second)
			repeat(b, []int{5, 5000}[i], func() {
				if n := store.count(time.Since(middle)); n < 0.4*million || n > 0.6*million {
					b.Fatal("counted", n)
				}
			})
		})
	}
}
