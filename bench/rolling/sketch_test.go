package rolling

import (
	"context"
	"encoding/binary"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/axiomhq/hyperloglog"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/memstore"
)

// An estimator covers one hour. Its windows end with that hour.
type estimator interface {
	add(n int, since time.Duration) // the nth ID, that long into the hour
	count(minutes int) int64
	stored() int // bytes in binary form
}

// sliced is a sketch for each minute, of the same precision as pgsnow's. It
// takes no lock, and its windows are whole minutes.
type sliced [60]*hyperloglog.Sketch

func newSlices() estimator {
	s := new(sliced)
	for i := range s {
		s[i] = hyperloglog.New14()
	}
	return s
}

func (s *sliced) add(n int, since time.Duration) {
	var key [8]byte
	binary.BigEndian.PutUint64(key[:], uint64(id(n)))
	s[(since-1)/time.Minute].Insert(key[:])
}

func (s *sliced) count(minutes int) int64 {
	union := hyperloglog.NewNoSparse()
	for _, slice := range s[60-minutes:] {
		check(union.Merge(slice))
	}
	return int64(union.Estimate())
}

func (s *sliced) stored() (size int) {
	for _, slice := range s {
		size += len(must.Get(slice.MarshalBinary()))
	}
	return size
}

type sliding struct {
	*memstore.Sketch
	start time.Time
}

func newSliding() estimator {
	end := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	policy := rolling.Policy{Now: func() time.Time { return end }}
	return &sliding{must.Get(memstore.NewSketch(memstore.Config{Policy: policy})), end.Add(-time.Hour)}
}

func (s *sliding) add(n int, since time.Duration) {
	check(s.Add(context.Background(), tenant, rolling.Event{Key: rolling.ID(id(n)), Time: s.start.Add(since)}))
}

func (s *sliding) count(minutes int) int64 { return count(s, time.Duration(minutes)*time.Minute) }
func (s *sliding) stored() int             { return len(s.Export(tenant)) }

var sketchKinds = []struct {
	name string
	new  func() estimator
}{{"axiomhq-60-slices", newSlices}, {"pgsnow", newSliding}}

// fill spreads n IDs evenly over the hour.
func fill(e estimator, first, n int) {
	step := time.Hour / time.Duration(n)
	for i := range n {
		e.add(first+i, step*time.Duration(i+1))
	}
}

// BenchmarkSketchAdd fills an empty sketch with ten million IDs.
func BenchmarkSketchAdd(b *testing.B) {
	for _, kind := range sketchKinds {
		b.Run(kind.name, func(b *testing.B) {
			before := liveHeap()
			var e estimator
			best(b, 10*million, func() { e = kind.new() }, func() { fill(e, 0, 10*million) })
			b.ReportMetric((liveHeap()-before)/million, "MB")
			b.ReportMetric(float64(e.stored())/million, "MB-stored")
			runtime.KeepAlive(e)
		})
	}
}

// BenchmarkSketchCount counts the whole hour of ten million IDs. The last
// minute is pgsnow's slowest window, and the peer's fastest.
func BenchmarkSketchCount(b *testing.B) {
	for _, kind := range sketchKinds {
		b.Run(kind.name, func(b *testing.B) {
			e := kind.new()
			fill(e, 0, 10*million)
			b.Run("hour", func(b *testing.B) { repeat(b, 100, func() { e.count(60) }) })
			b.Run("minute", func(b *testing.B) { repeat(b, 100, func() { e.count(1) }) })
		})
	}
}

// BenchmarkSketchError compares windows of 1 to 60 minutes with the truth, over
// 10 sets each of 60,000 and of 1.2 million IDs an iteration.
func BenchmarkSketchError(b *testing.B) {
	for _, kind := range sketchKinds {
		b.Run(kind.name, func(b *testing.B) {
			var squares, samples float64
			for first := 0; b.Loop(); {
				for trial := range 20 {
					e, n := kind.new(), []int{60_000, 1_200_000}[trial%2]
					fill(e, first, n)
					first += n
					for _, minutes := range []int{1, 5, 20, 60} {
						off := float64(e.count(minutes))/float64(n/60*minutes) - 1
						squares, samples = squares+off*off, samples+1
					}
				}
			}
			b.ReportMetric(100*math.Sqrt(squares/samples), "%RMS")
			b.ReportMetric(0, "ns/op")
		})
	}
}
