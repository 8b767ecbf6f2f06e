package sqlgen_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/promises"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// testdata/golden holds whole migrations, so that a change to the templates is
// reviewed as users will read it. PGSNOW_RECORD=1 writes them again.
func TestGoldenFiles(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.pool = d.admin // a file's digests cover the owner's name, and only the superuser's is always the same
	read := func(name string) string {
		return strings.ReplaceAll(string(must.Get(os.ReadFile("testdata/golden/"+name))), "\r\n", "\n")
	}
	for name, write := range map[string]func() *migration{
		"adopt_all.sql":    func() *migration { return d.adoptAll(sqlgen.AdoptConfig{}) },
		"adopt_online.sql": func() *migration { return d.adopt("orders", sqlgen.AdoptConfig{Online: true, WidenLikely: true}) },
		"widen.sql":        func() *migration { return d.widen(false, "customers.id") },
	} {
		d.reset(read("schema.sql"))
		m := write()
		if promises.Recording() {
			must.OK(t, os.WriteFile("testdata/golden/"+name, []byte(m.file), 0o644))
		}
		// From PostgreSQL 18 on, the swap restores NOT NULL as a named constraint.
		if m.file != read(name) && !strings.Contains(m.file, "orders_id_not_null") {
			t.Errorf("%s has changed: run this test with PGSNOW_RECORD=1, and review the difference", name)
		}
		m.file = read(name) // it applies to every version, whichever wrote it
		m.up()
		m.down()
	}
}
