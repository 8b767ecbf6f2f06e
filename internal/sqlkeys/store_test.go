package sqlkeys_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// startIn returns the "@ID" of a time from now.
func startIn(d time.Duration) string {
	return "@" + must.Get(snowflake.DefaultLayout().MinID(time.Now().Add(d))).String()
}

func TestStoringRefusesToChangeExistingKeys(t *testing.T) {
	t.Parallel()
	d := installed(t)
	must.OK(t, migrations.Up(t.Context(), d.owner, migrations.Config{Horizon: time.Hour}))
	ids := must.Get(idprovider.New(t.Context(), d.owner, idprovider.Config{})) // its lease reaches an hour ahead
	defer ids.Close()
	expand := strings.NewReplacer("A", secretA, "B", secretB, "C", secretC,
		"@past", startIn(-time.Hour), "@leased", startIn(30*time.Minute), "@soon", startIn(2*time.Hour), "@later", startIn(3*time.Hour)).Replace
	const table = "SELECT string_agg(s::text, ' ' ORDER BY entry) FROM pgsnow_keys.secrets AS s"
	for _, c := range []struct {
		stored, next string
		allowed      bool
	}{
		{"A", "A", true},
		{"A", "A,B", true},
		{"A", "A,B@soon", true},
		{"A", "A,A@past", true},
		{"A,B,C", "A,C,B", true},
		{"A,B@soon", "A", true},
		{"A,B@soon", "A,C@later", true},
		{"A,B@past", "A,B@past,C@soon", true},
		{"A,B@past", "A,B@past,C@past", true},
		{"A", "B", false},
		{"A,B", "B,A", false},
		{"A,B", "A", false},
		{"A", "A,B@past", false},
		{"A", "A,B@leased", false},
		{"A,B@past", "A", false},
		{"A,B@past", "A,B@soon", false},
		{"A,B@past", "A,C@past,B@past", false},
		{"A,B", "A,B,A@past", false},
	} {
		d.store(expand(c.next))
		want := ask(t, d.owner, table)
		d.store(expand(c.stored))
		if !c.allowed {
			want = ask(t, d.owner, table)
		}
		err := db.StoreSecrets(t.Context(), d.owner, expand(c.next), db.SecretsConfig{})
		if c.allowed && err != nil || !c.allowed && !errors.Is(err, db.ErrKeysWouldChange) || ask(t, d.owner, table) != want {
			t.Errorf("%+v: got %v, and the table %s", c, err, ask(t, d.owner, table))
		}
	}
}

func TestStoringSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	role, pool := d.role()
	store := func(pool *pgxpool.Pool, list string, cfg db.SecretsConfig, want error) {
		t.Helper()
		if err := db.StoreSecrets(t.Context(), pool, list, cfg); !errors.Is(err, want) || strings.Contains(fmt.Sprint(err), secretA[:8]) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	store(d.owner, secretA, db.SecretsConfig{}, db.ErrNotInstalled)
	d.install(role)
	store(pool, secretA, db.SecretsConfig{}, db.ErrPermission)
	store(d.owner, secretA, db.SecretsConfig{}, nil)

	// Without an ID space, only a layout can show that a start lies in the future.
	withLayout := db.SecretsConfig{Layout: snowflake.DefaultLayout()}
	store(d.owner, secretA+","+secretB+startIn(time.Hour), db.SecretsConfig{}, db.ErrKeysWouldChange)
	store(d.owner, secretA+","+secretB+startIn(-time.Hour), withLayout, db.ErrKeysWouldChange)
	store(d.owner, secretA+","+secretB+startIn(time.Hour), withLayout, nil)
}

func TestOfTwoFirstListsOnlyOneIsStored(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.install()
	tx := must.Get(d.admin.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.Get(tx.Exec(t.Context(), "LOCK pgsnow_keys.secrets IN SHARE MODE"))
	results := make(chan error)
	for _, list := range []string{secretA, secretB} {
		go func() { results <- db.StoreSecrets(t.Context(), d.owner, list, db.SecretsConfig{}) }()
	}
	must.Eventually(t, "both wait", func() bool {
		return ask(t, d.admin, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'") == "2"
	})
	must.OK(t, tx.Rollback(t.Context()))
	if first, second := <-results, <-results; (first == nil) == (second == nil) || !errors.Is(errors.Join(first, second), db.ErrKeysWouldChange) {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestTheServersLogHoldsNoSecret(t *testing.T) {
	t.Parallel()
	d := installed(t)
	var log strings.Builder
	cfg := d.admin.Config()
	cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	cfg.ConnConfig.RuntimeParams = map[string]string{"log_statement": "all", "client_min_messages": "log"}
	cfg.ConnConfig.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprintln(&log, n.Message, n.Detail) }
	pool := must.Get(pgxpool.NewWithConfig(t.Context(), cfg))
	must.OK(t, db.StoreSecrets(t.Context(), pool, secretA+","+secretB, db.SecretsConfig{}))
	pool.Close()
	if !strings.Contains(log.String(), "COPY") || strings.Contains(log.String(), secretB) {
		t.Errorf("the log is\n%s", &log)
	}
}

func TestADumpRestoresWithOrWithoutTheSecrets(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	dump, psql := pgtest.Tool(t, "pg_dump"), pgtest.Tool(t, "psql")
	d := installed(t)
	for flag, want := range map[string]string{"--no-owner": exampleKey, "--exclude-table-data=pgsnow_keys.secrets": "55000"} {
		url := pgtest.URL(t)
		restore := exec.CommandContext(t.Context(), psql, "-X", "-v", "ON_ERROR_STOP=1", url)
		restore.Stdin = strings.NewReader(string(must.Get(exec.CommandContext(t.Context(), dump, flag, d.url).Output())))
		if out, err := restore.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		expect(t, pgtest.Connect(t, url), want, maskSQL, "usr", exampleID)
	}
}
