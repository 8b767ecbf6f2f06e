package tools

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

func TestEveryToolUpgradesEachRelease(t *testing.T) {
	t.Parallel()
	released.Each(t, everyToolUpgrades)
}

func everyToolUpgrades(t *testing.T, release *released.Release) {
	command := fmt.Sprint("install --from ", release.Schema)
	for _, tool := range allTools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, tool)
			_, err := release.Run(t, p.url, "migrate", "--skew", "1s")
			must.OK(t, err)
			wantVersion := func(when string, want int) {
				t.Helper()
				if got := must.Get(db.ReadSpace(t.Context(), p.pool, "")).Version; got != want {
					t.Fatalf("%s the schema is at version %d, want %d", when, got, want)
				}
			}

			kept := p.files()
			must.OK(t, p.write(command))
			if err := tool.up(t.Context(), p); err == nil {
				t.Fatal("an upgrade for another skew allowance was applied")
			}
			wantVersion("after an upgrade for another skew allowance", release.Schema)
			for _, path := range p.files() {
				if !slices.Contains(kept, path) {
					must.OK(t, os.Remove(path))
				}
			}

			pgtest.Exec(t, p.pool, string(must.Get(os.ReadFile("testdata/sabotage.sql"))))
			upgrade := step{command + " --skew 1s", fmt.Sprintf("SELECT max(version_id) = %d FROM pgsnow.pgsnow_version", pg.LibraryVersion)}
			p.writeStep(upgrade)
			p.applyDespiteFailures(upgrade)
			wantVersion("after the upgrade", pg.LibraryVersion)
			if tool.down != nil {
				must.OK(t, tool.down(t.Context(), p))
				wantVersion("after its Down", pg.LibraryVersion)
				must.OK(t, tool.up(t.Context(), p))
			}
		})
	}
}
