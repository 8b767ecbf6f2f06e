package lease_test

import (
	"context"
	"testing"

	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/snowflake"
)

// BenchmarkNext times the path alone: no millisecond of its layout can fill up.
// Run it with -cpu 1,8, and with -tags purego for the path that reads the clock.
// Comparisons with peers are in the bench module.
func BenchmarkNext(b *testing.B) {
	layout := snowflake.DefaultLayout()
	layout.WorkerBits, layout.SequenceBits = 2, 20
	e := lease.Fixed(lease.System(), layout, 1, 0)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := e.Next(context.Background()); err != nil {
				b.Error(err)
				return
			}
		}
	})
}
