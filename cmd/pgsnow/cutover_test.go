package main

import (
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestCutoverThereAndBack(t *testing.T) {
	t.Parallel()
	blue, green := pgtest.URL(t), pgtest.URL(t)
	statusSpace(t, blue)
	statusSpace(t, green)
	want := func(code int, words string, args ...string) {
		t.Helper()
		if out := cli(t, "", args...); out.code != code || !strings.Contains(out.stdout+out.stderr, words) {
			t.Errorf("want status %d and %q, got %+v", code, words, out)
		}
	}
	want(2, "--from", "cutover", "--from", "", "--to", green)
	want(1, "same database", "cutover", "--from", blue, "--to", blue)
	want(0, "has taken over", "cutover", "--from", blue, "--to", green)
	want(0, "already finished", "cutover", "--from", blue, "--to", green)

	want(0, "to bring it back, run 'pgsnow cutover", "status", "--database-url", blue)
	want(0, `"retired":true,"successor":"127.0.0.1:`, "status", "--json", "--database-url", blue)
	want(0, "the space is retired", "migrate", "--database-url", blue)
	want(0, "has not been fenced", "fence", "--database-url", blue)
	want(1, "retired", "set-range", "1-9", "--database-url", blue)

	want(0, "(cut-over 2)", "cutover", "--from", green, "--to", blue)
	want(0, `"retired":false`, "status", "--json", "--database-url", blue)
	want(0, "IDs repeat if that one still grants", "cutover", "--to", green)
}
