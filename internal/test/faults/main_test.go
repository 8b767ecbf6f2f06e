//go:build unix

package faults

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

const (
	// patience bounds every wait. It is long, for the sake of loaded machines.
	patience = 2 * time.Minute
	// atOnce is how many scenarios run side by side in the soak. Outside it other packages are tested
	// meanwhile, so only atOnceInCI do. More than that starve the servers on two cores, and save no time.
	atOnce, atOnceInCI = 8, 6
)

var soak = os.Getenv("PGSNOW_SOAK") == "1"

// total sums up the ledgers of all scenarios.
var total struct{ ids, holders, repeats atomic.Int64 }

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", strconv.Itoa(size(atOnceInCI, atOnce))) // a default: the command line is parsed later
	code := pgtest.Main(m)
	if err := removeShared(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	fmt.Printf("figure: in all, %d IDs from %d providers; %d repeated or out of order\n",
		total.ids.Load(), total.holders.Load(), total.repeats.Load())
	os.Exit(code)
}

// size chooses between the usual size of something and the soak's.
func size[T any](usual, full T) T {
	if soak {
		return full
	}
	return usual
}

// figure logs a measurement, for .ci/soak to collect.
func figure(t *testing.T, format string, args ...any) {
	t.Helper()
	t.Logf("figure: "+format, args...)
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	if !must.Poll(done) {
		t.Fatalf("waited %s in vain until %s", patience, what)
	}
}
