package tools

import (
	"os"
	"slices"
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

func TestEveryToolUpgradesTheFirstRelease(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for _, tool := range allTools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, tool)
			_, err := released.First.Run(t, p.url, "migrate", "--horizon", "1m")
			must.OK(t, err)
			wantVersion := func(when string, want int) {
				t.Helper()
				if got := must.Get(db.ReadSpace(t.Context(), p.pool, "")).Version; got != want {
					t.Fatalf("%s the schema is at version %d, want %d", when, got, want)
				}
			}

			kept := p.files()
			must.OK(t, p.write("install --from 1"))
			if err := tool.up(t.Context(), p); err == nil {
				t.Fatal("an upgrade for another horizon was applied")
			}
			wantVersion("after an upgrade for another horizon", 1)
			for _, path := range p.files() {
				if !slices.Contains(kept, path) {
					must.OK(t, os.Remove(path))
				}
			}

			pgtest.Exec(t, p.pool, string(must.Get(os.ReadFile("testdata/sabotage.sql"))))
			upgrade := step{"install --from 1 --horizon 1m", "to_regproc('pgsnow.grant_reading') IS NOT NULL"}
			p.writeStep(upgrade)
			p.applyDespiteFailures(upgrade)
			wantVersion("after the upgrade", 2)
			if tool.down != nil {
				must.OK(t, tool.down(t.Context(), p))
				wantVersion("after its Down", 2)
				must.OK(t, tool.up(t.Context(), p))
			}
		})
	}
}
