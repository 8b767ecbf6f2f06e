package main

import (
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/standby"
)

// The pooler is a stand-in for PgDog and pgcat. Its standby never shows the schema,
// so any statement that goes there fails or gives a wrong answer.
func TestCommandsThroughAPoolerThatSplitsReads(t *testing.T) {
	pair := standby.NewPair(t)
	t.Parallel()
	role, _ := pgtest.Role(t, pair.Primary)
	pair.Freeze(t)
	pooled, other := pair.Pooler(t), pgtest.URL(t)
	want := func(words string, args ...string) {
		t.Helper()
		out := cli(t, "", args...)
		if out.code != 0 || !strings.Contains(out.stdout, words) || strings.Contains(out.stderr, "Warning") || strings.Contains(out.stderr, "WARN") {
			t.Errorf("%s: want %q and no warning, got %+v", args[0], words, out)
		}
	}
	for range 2 {
		want("is at version", "migrate", "--grant", role, "--skew", "100ms", "--database-url", pooled)
	}
	want("\n", "next", "--database-url", pooled)
	want("32-511", "set-range", "32-511", "--database-url", pooled)
	want("32-511", "status", "--database-url", pooled)
	want("40s", "set-horizon", "40s", "--database-url", pooled)
	want("The fence stands", "fence", "--database-url", pooled)

	want("is at version", "migrate", "--skew", "100ms", "--database-url", other)
	want("(1 connected) have stored the retirement", "cutover", "--from", pooled, "--to", other)
	want("(1 connected) have stored the take-over", "cutover", "--from", other, "--to", pooled)
	want("\n", "next", "--database-url", pooled)
	if held := pgtest.Value[int](t, pgtest.Connect(t, pair.Primary), `SELECT count(*) FROM pgsnow.worker_status WHERE held`); held > 0 {
		t.Errorf("%d workers were not released", held)
	}
}
