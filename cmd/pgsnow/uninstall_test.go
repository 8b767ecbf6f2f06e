package main

import (
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestUninstall(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	pool := pgtest.Connect(t, owner)
	minter := statusSpace(t, owner, "--horizon", "1h")
	installed := func() bool { return pgtest.Value[bool](t, pool, "SELECT to_regnamespace('pgsnow') IS NOT NULL") }
	refused := func(databaseURL, why string) {
		t.Helper()
		if out := cli(t, "", "uninstall", "--database-url", databaseURL); out.code != 1 || !strings.Contains(out.stderr, why) || !installed() {
			t.Fatalf("want a refusal with %q, got %+v", why, out)
		}
	}

	refused(minter, "owner")
	ids := holdWorkers(t, minter, "", 1)
	refused(owner, "IDs are reserved until")
	must.OK(t, ids.Close())
	pgtest.Exec(t, pool, "CREATE TABLE orders (id bigint DEFAULT pgsnow.next_id())")
	refused(owner, "orders")
	pgtest.Exec(t, pool, "ALTER TABLE orders ALTER id DROP DEFAULT")

	for _, want := range []string{"Removed the ID space", "none to remove"} {
		if out := cli(t, "", "uninstall", "--database-url", owner); out.code != 0 || !strings.Contains(out.stdout, want) || installed() {
			t.Fatalf("want %q, got %+v", want, out)
		}
	}
}
