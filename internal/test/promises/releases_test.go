package promises_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

// The other tests trust the records. This one finds a line that was taken out of them.
func TestRecordsHoldAllThatEachReleaseRecorded(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		folder := "internal/test/promises/testdata/"
		if release == released.First {
			folder = "internal/promises/testdata/"
		}
		for _, name := range []string{"go-api.txt", "sql-api.txt", "commands.txt"} {
			today := strings.Split(string(must.Get(os.ReadFile("testdata/"+name))), "\n")
			for _, line := range strings.Split(release.File(t, folder+name), "\n") {
				if !slices.Contains(today, line) {
					t.Errorf("%s has lost: %s", name, line)
				}
			}
		}
	})
}

// TestDumpsOfEveryVersionOpen stands for the releases only if its dumps are what they install.
func TestDumpsAreWhatEachReleaseInstalls(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		restored, url := restore(t, fmt.Sprintf("testdata/schema-%d.sql", release.Schema)), pgtest.URL(t)
		must.Get(release.Run(t, url, "migrate", "--worker-range", dumped.WorkerRange.String(), "--skew", dumped.Skew.String()))
		got, want := pgDump(t, restored, "--schema-only", "--schema=pgsnow"), pgDump(t, pgtest.Connect(t, url), "--schema-only", "--schema=pgsnow")
		if got != want {
			t.Errorf("the dump differs from the release's installation: %s", firstDifference(got, want))
		}
	})
}
