package rule

import (
	"testing"

	"github.com/pgsnow/pgsnow/rolling"
)

// Stored data depends on these values. The first two are SplitMix64's first
// outputs from the seeds 0 and 1234567.
func TestHashNeverChanges(t *testing.T) {
	for key, want := range map[rolling.Key]uint64{0: 0xe220a8397b1dcdaf, 1234567: 6457827717110365317} {
		if got := Hash(key); got != want || Bucket(key) != uint8(want>>56) {
			t.Errorf("Hash(%d) = %#x in bucket %#x, want %#x", key, got, Bucket(key), want)
		}
	}
}

func TestSlice(t *testing.T) {
	for at, want := range map[int64]int64{-11: -2, -10: -2, -9: -1, 0: -1, 1: 0, 10: 0, 11: 1} {
		if got := Slice(at, 10); got != want {
			t.Errorf("Slice(%d, 10) = %d, want %d", at, got, want)
		}
	}
	for start, want := range map[int64]int64{-11: -20, -10: -10, -1: -10, 0: 0, 9: 0, 10: 10} {
		if got := (Window{Start: start}).Widen(10).Start; got != want {
			t.Errorf("%d widens to %d, want %d", start, got, want)
		}
	}
}
