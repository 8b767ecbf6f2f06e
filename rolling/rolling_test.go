package rolling_test

import (
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
)

// Stored data depends on these values. The hashes are XXH64's.
func TestKeysNeverChange(t *testing.T) {
	for _, c := range []struct{ got, want rolling.Key }{
		{rolling.ID(1541815603606036480), 1541815603606036480},
		{rolling.Text(""), 0xef46db3751d8e999},
		{rolling.Text("abc"), 0x44bc2cf5ad770999},
	} {
		if c.got != c.want {
			t.Errorf("got %#x, want %#x", c.got, c.want)
		}
	}
}

func TestResultString(t *testing.T) {
	for want, result := range map[string]rolling.Result{
		"7 (exact)":             {Count: 7, Accuracy: rolling.Exact},
		"7 (widened)":           {Count: 7, Accuracy: rolling.Widened},
		"7 (near-exact)":        {Count: 7, Accuracy: rolling.NearExact, RelativeError: 1e-8},
		"7 (estimated, ±0.81%)": {Count: 7, Accuracy: rolling.Estimated, RelativeError: 0.008125},
		"0 (Accuracy(0))":       {},

		"7 (partial, complete only after 1970-01-01T00:00:00Z)": {Count: 7, Accuracy: rolling.Partial, CompleteAfter: time.Unix(0, 0).UTC()},
	} {
		if got := result.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
