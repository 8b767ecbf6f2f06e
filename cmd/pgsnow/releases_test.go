package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/snowflake"
)

// During a deploy, a release's command and today's take turns at one space, before and after its upgrade.
func TestCommandsBesideEachRelease(t *testing.T) {
	t.Parallel()
	released.Each(t, func(t *testing.T, release *released.Release) {
		url := pgtest.URL(t)
		old := func(args ...string) string {
			out, err := release.Run(t, url, args...)
			must.OK(t, err)
			return out
		}
		today := func(args ...string) string {
			out := cli(t, "", append(args, "--database-url", url)...)
			out.expect(t, 0, "")
			return out.stdout
		}
		seen := map[snowflake.ID]bool{}
		takeTurns := func() {
			for _, run := range []func(...string) string{old, today} {
				run("fence")
				run("set-range", "32-35")
				for _, text := range strings.Fields(run("next", "-n", "1000")) {
					seen[snowflake.MustParse(text)] = true
				}
			}
			var was, is map[string]json.RawMessage
			must.OK(t, json.Unmarshal([]byte(old("status", "--json")), &was))
			must.OK(t, json.Unmarshal([]byte(today("status", "--json")), &is))
			for key := range was {
				if is[key] == nil {
					t.Errorf("status --json has lost the key %q", key)
				}
			}
		}

		install := []string{"migrate", "--worker-range", "32-35", "--horizon", "500ms", "--skew", "10ms"}
		old(install...)
		takeTurns()
		today(install...)
		old(install...)
		takeTurns()
		if len(seen) != 4000 {
			t.Errorf("%d different IDs, want 4000", len(seen))
		}
	})
}
