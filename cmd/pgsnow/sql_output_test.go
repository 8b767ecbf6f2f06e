package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSQLSavesUnderTheNextNumber(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "db", "migrations")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"sql", "install"}, "001_install_pgsnow.sql"},
		{[]string{"sql", "table", "sales.Orders"}, "002_table_sales_orders.sql"},
		{[]string{"sql", "install", "--from", "1"}, "003_upgrade_pgsnow.sql"},
	} {
		printed := cli(t, "", append(c.args, "--format", "tern")...)
		got := cli(t, "", append(c.args, "--format", "tern", "--dir", dir)...)
		saved, err := os.ReadFile(filepath.Join(dir, c.want))
		if err != nil || string(saved) != printed.stdout || got != (outcome{stdout: filepath.Join(dir, c.want) + "\n"}) {
			t.Errorf("%v: got %+v, want %s with what it prints without --dir (%v)", c.args, got, c.want, err)
		}
	}

	for says, args := range map[string][]string{
		"tern or plain":                {"adopt", "a", "--format", "flyway"},
		"name their folder with --dir": {"table", "a", "--format", "golang-migrate"},
		"--dir is empty":               {"table", "a", "--dir", ""},
		"not named for golang-migrate": {"table", "a", "--format", "golang-migrate", "--dir", dir},
		"no upgrade from version 0":    {"install", "--from", "0"},
		"only for sqlc":                {"declarations", "--dir", dir},
	} {
		if got := cli(t, "", append([]string{"sql"}, args...)...); got.code != 2 || got.stdout != "" || !strings.Contains(got.stderr, says) {
			t.Errorf("%v: got %+v, want a wrong call that says %q", args, got, says)
		}
	}
}
