package sqlgen_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func TestInstallFileUnderGoose(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	pool := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	cfg := migrations.Config{Schema: `I"Ds; --`, Horizon: time.Minute, Skew: time.Millisecond, Grant: []string{role}}
	file, err := sqlgen.Install(cfg)
	if err != nil {
		t.Fatal(err)
	}
	handle, err := sql.Open("pgx", url)
	if err != nil {
		t.Fatal(err)
	}
	defer handle.Close()
	stock, err := goose.NewProvider(goose.DialectPostgres, handle, fstest.MapFS{"00007_pgsnow.sql": {Data: []byte(file)}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := stock.Up(ctx); err != nil {
		t.Fatal(err)
	}
	// The minting role cannot apply anything, so this shows that nothing is left to apply.
	if err := migrations.Up(ctx, pgtest.Connect(t, roleURL), cfg); err != nil {
		t.Fatal(err)
	}

	const versions = `"I""Ds; --".pgsnow_version`
	pgtest.Exec(t, pool, "INSERT INTO "+versions+" (version_id, is_applied) VALUES (99, true)")
	if _, err := stock.Down(ctx); err == nil || !strings.Contains(err.Error(), "has been upgraded") {
		t.Fatalf("Down on a newer schema: got %v, want a refusal", err)
	}
	pgtest.Exec(t, pool, "DELETE FROM "+versions+" WHERE version_id = 99")
	if _, err := db.Fence(ctx, pool, cfg.Schema); err != nil {
		t.Fatal(err)
	}
	if _, err := stock.Down(ctx); err == nil || !strings.Contains(err.Error(), "IDs are reserved until") {
		t.Fatalf("Down behind a fence: got %v, want a refusal", err)
	}
	if _, err := db.ResetFence(ctx, pool, cfg.Schema); err != nil {
		t.Fatal(err)
	}
	must.Eventually(t, "the clock has passed next_id(), which the fence moved ahead", func() bool {
		_, err := stock.Down(ctx)
		if err != nil && !strings.Contains(err.Error(), "IDs are reserved until") {
			t.Fatal(err)
		}
		return err == nil
	})
	if _, err := db.ReadSpace(ctx, pool, cfg.Schema); !errors.Is(err, db.ErrNotInstalled) {
		t.Fatalf("after Down: %v", err)
	}

	if err := migrations.Up(ctx, pool, cfg); err != nil {
		t.Fatal(err)
	}
	if _, err := stock.Up(ctx); err == nil || !strings.Contains(err.Error(), "(SQLSTATE P0001)") {
		t.Fatalf("installing twice: got %v, want the file's own refusal", err)
	}
}
