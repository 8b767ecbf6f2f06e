package sqlkeys_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

type user struct {
	ID     snowflake.Key[user]
	Orders []order
}

type order struct {
	ID    snowflake.Of[order]
	Total int
}

func (user) IDForm() snowflake.Form  { return masked("usr", secretA) }
func (order) IDForm() snowflake.Form { return masked("ord", secretA) }

// The test runs each block of SQL in the page, as the role that the page names.
func TestTheRecipes(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	appName, app := d.role()
	supportName, support := d.role()
	reportingName, reporting := d.role()
	must.OK(t, migrations.Up(t.Context(), d.owner, migrations.Config{Grant: []string{appName}}))
	d.install(appName)
	d.store(secretA)

	page := strings.NewReplacer("TO support", "TO "+supportName, "TO reporting", "TO "+reportingName).
		Replace(string(must.Get(os.ReadFile("../../docs/sql-keys.md"))))
	blocks := regexp.MustCompile("(?s)```sql(.*?)```").FindAllStringSubmatch(page, -1)
	recipe := func(holding string) string {
		t.Helper()
		if len(blocks) == 0 || !strings.Contains(blocks[0][1], holding) {
			t.Fatalf("the page's next block does not hold %q", holding)
		}
		block := blocks[0][1]
		blocks = blocks[1:]
		return block
	}
	pgtest.Exec(t, app, recipe(exampleKey))
	pgtest.Exec(t, d.owner, recipe("GRANT USAGE"))
	pgtest.Exec(t, d.owner, recipe("CREATE TABLE users")+`
		INSERT INTO users VALUES (1541815603606036480, 'Ada'), (2, 'Bo');
		INSERT INTO orders VALUES (7, 1541815603606036480, 70), (8, 1541815603606036480, 80);
		GRANT SELECT ON users TO `+supportName+`; GRANT ALL ON users, orders TO `+appName)

	if name := pgtest.Value[string](t, support, recipe("https://")); name != "Ada" {
		t.Errorf("the link leads to %s", name)
	}

	got := pgtest.Value[user](t, app, recipe("json_agg"), snowflake.Key[user](exampleKey))
	if got.ID != exampleKey || !slices.Equal(got.Orders, []order{{snowflake.Of[order]{ID: 7}, 70}, {snowflake.Of[order]{ID: 8}, 80}}) {
		t.Errorf("the nested JSON scans as %+v", got)
	}

	ninth := snowflake.Of[order]{ID: 9}.String()
	pgtest.Exec(t, d.owner, recipe("CREATE TRIGGER")+"GRANT INSERT ON outbox TO "+appName)
	pgtest.Exec(t, app, "INSERT INTO orders VALUES (9, 1541815603606036480, 90)")
	expect(t, d.owner, `{"user": "`+exampleKey+`", "order": "`+ninth+`"}`, "SELECT payload FROM outbox")

	row := "(" + ninth + "," + exampleKey + ",90)"
	pgtest.Exec(t, d.owner, recipe("CREATE VIEW"))
	expect(t, reporting, row, "SELECT o FROM api.orders AS o WHERE total = 90")
	expect(t, reporting, denied, maskSQL, "usr", 2)
	pgtest.Exec(t, d.owner, recipe("order_by_key"))
	expect(t, reporting, row, "SELECT api.order_by_key($1)", ninth)
	expect(t, reporting, "22P02", "SELECT api.order_by_key('9')")

	prefixed := strings.TrimRight(recipe("id_to_crockford"), ";\r\n")
	expect(t, app, must.Get(snowflake.Prefixed("usr").Format(exampleID)), prefixed)
	expect(t, app, "NULL", strings.Replace(prefixed, "'usr_1", "'org_1", 1))

	if len(blocks) > 0 {
		t.Errorf("the test leaves out %s", blocks[0][1])
	}
}
