package rolling

import (
	"context"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/scope"
	"github.com/pgsnow/pgsnow/snowflake"
)

const million = 1_000_000

var tenant = scope.MustNew("shop", "acme", "")

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// id returns the nth of a run of IDs as one worker mints them.
func id(n int) snowflake.ID { return snowflake.ID(1541815603606036480 + int64(n/4)<<22 + int64(n%4)) }

func count(store rolling.Store, window time.Duration) int64 {
	return must.Get(store.Count(context.Background(), tenant, window)).Count
}

// best reports the least CPU time that run took for each of its n operations.
// prepare, which may be nil, is not timed.
func best(b *testing.B, n int, prepare, run func()) {
	least := math.Inf(1)
	for b.Loop() {
		if prepare != nil {
			prepare()
		}
		runtime.GC()
		start := cpuTime()
		run()
		least = min(least, float64(cpuTime()-start))
	}
	b.ReportMetric(least/float64(n), "cpu-ns/op")
	b.ReportMetric(0, "ns/op")
}

// repeat is best for an operation too short to time alone.
func repeat(b *testing.B, n int, op func()) {
	best(b, n, nil, func() {
		for range n {
			op()
		}
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
