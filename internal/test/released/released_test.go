package released

import (
	"os"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestEachReleaseInstallsItsSchema(t *testing.T) {
	pgtest.Full(t)
	for _, release := range All {
		url := pgtest.URL(t)
		must.Get(release.Run(t, url, "migrate"))
		if version := pgtest.Value[int](t, pgtest.Connect(t, url), `SELECT max(version_id) FROM pgsnow.pgsnow_version`); version != release.Schema {
			t.Errorf("%s installed version %d, want %d", release.Name, version, release.Schema)
		}
	}
}
