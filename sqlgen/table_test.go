package sqlgen_test

import (
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// The server reads each name too, so a table under another name is not found.
func TestTable(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE SCHEMA "My.Schema"`)
	for _, name := range []string{"Orders", ` PUBLIC . "Order Lines" `, `"user"`, "Ärger_$1", "\"a\n-- +goose Down\n\"", oddTable, strings.Repeat("x", 63)} {
		file, err := sqlgen.Table(name, sqlgen.TableConfig{})
		if err != nil {
			t.Fatal(err)
		}
		m := d.migration(file)
		m.up()
		if d.count("INSERT INTO "+name+" DEFAULT VALUES RETURNING id") < 1<<32 {
			t.Errorf("%s: the key is no Snowflake ID", name)
		}
		_, err = d.pool.Exec(t.Context(), "INSERT INTO "+name+" VALUES (0)")
		wantError(t, err, nil, "violates check constraint")
		m.down()
		if pgtest.Value[bool](t, d.pool, "SELECT to_regclass($1) IS NOT NULL", name) {
			t.Errorf("%s is still there after Down", name)
		}
	}
	for _, word := range d.strings("SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')") {
		if file, _ := sqlgen.Table(word, sqlgen.TableConfig{}); !strings.Contains(file, `TABLE "`+word+`"`) {
			t.Errorf("the reserved word %s is not quoted", word)
		}
	}
}

func TestTableRejectsBadNames(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"", " ", "a.", ".a", "a.b.c", "a b", "1a", `"a`, `""`, `"a"b`, "a;--", "a\x00", "\xff", strings.Repeat("x", 64)} {
		_, err := sqlgen.Table(name, sqlgen.TableConfig{})
		wantError(t, err, db.ErrInvalidConfig)
	}
	_, err := sqlgen.Table("orders", sqlgen.TableConfig{Schema: "a\nb"})
	wantError(t, err, db.ErrInvalidConfig, "schema")
}
