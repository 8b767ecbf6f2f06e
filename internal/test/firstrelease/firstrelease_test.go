package firstrelease

import (
	"os"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestInstallsSchemaVersion1(t *testing.T) {
	url := pgtest.URL(t)
	_, err := Run(t, url, "migrate")
	must.OK(t, err)
	if version := pgtest.Value[int](t, pgtest.Connect(t, url), `SELECT max(version_id) FROM pgsnow.pgsnow_version`); version != 1 {
		t.Errorf("it installed version %d", version)
	}
}
