package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestStoredSecretsAndDoctor(t *testing.T) {
	url := pgtest.URL(t)
	pool := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	old, other := strings.Repeat("a1", 16), strings.Repeat("b2", 16)
	t.Setenv("DATABASE_URL", url)
	// expect runs a command with these secrets in its environment. Of doctor, only the check "secrets" counts.
	expect := func(secrets, command string, code int, says string) string {
		t.Helper()
		t.Setenv(secretVariable, secrets)
		got := cli(t, "", strings.Fields(command)...)
		if strings.HasPrefix(command, "doctor") {
			if got.code = 0; strings.Contains(got.stdout, "PROBLEM  secrets") {
				got.code = 1
			}
		}
		all := got.stdout + got.stderr
		if got.code != code || !strings.Contains(all, says) || strings.Contains(all, old[:8]) || strings.Contains(all, other[:8]) {
			t.Errorf("%s: got %+v, want status %d and %q", command, got, code, says)
		}
		return got.stdout
	}

	expect(old, "migrate --grant "+role, 0, "")
	expect(old, "doctor", 0, "pgsnow_keys is not installed")
	expect(old, "secret --store", 1, "pgsnow sql keys")
	pgtest.Exec(t, pool, expect(old, "sql keys --format plain", 0, "pgsnow_keys.mask"))
	expect(old, "sql keys --grant=", 2, "the name is empty")
	expect(old, "doctor", 1, "has no secrets")
	expect("", "secret --store", 1, secretVariable)
	expect(old, "secret --force", 2, "are for --store")
	expect(old, "secret --store --from 2040-01-01", 2, "none of the others")
	expect("", "secret --store --secret-file "+old, 1, "want the path")
	expect(old, "secret --store", 0, "stored")

	expect(old, "doctor", 0, "the stored secrets are those in")
	expect("", "doctor", 0, "not compared")
	expect(old+"0", "doctor", 1, "cannot be read")
	expect(other, "doctor", 1, "SQL writes other keys")
	expect(old+","+other, "doctor", 1, "SQL lacks a secret")
	expect(other, "secret --store", 1, "--force")

	rotated := old + "\n" + expect("", "secret --from 2040-01-01", 0, "@")
	expect(rotated, "doctor", 1, "SQL writes other keys")
	file := filepath.Join(t.TempDir(), "mask.secret")
	must.OK(t, os.WriteFile(file, []byte(rotated), 0o600))
	expect(other, "secret --store --secret-file "+file, 0, "stored")
	expect(rotated, "doctor", 0, "the stored secrets are those in")

	expect(other+","+old, "secret --store --force", 0, "stored")
	expect(other, "doctor", 1, "a secret that you have dropped")

	// The advice for a role that may not compare, and for one that may read too much, works.
	follow := func(report, verb string) {
		t.Helper()
		_, rest, _ := strings.Cut(report, verb)
		statement, _, _ := strings.Cut(rest, "\n")
		pgtest.Exec(t, pool, verb+statement)
	}
	follow(expect(other, "doctor --database-url "+roleURL, 0, "to compare the stored secrets"), "GRANT USAGE ON SCHEMA pgsnow_keys")
	expect(other, "doctor --database-url "+roleURL, 1, "differ")
	pgtest.Exec(t, pool, "GRANT SELECT (secret) ON pgsnow_keys.secrets TO "+role)
	follow(expect(other+","+old, "doctor", 1, role+" may use the table"), "REVOKE ALL ON pgsnow_keys")
	pgtest.Exec(t, pool, "UPDATE pg_proc SET proacl = NULL WHERE pronamespace = 'pgsnow_keys'::regnamespace") // as after pg_restore --no-acl
	follow(expect(other+","+old, "doctor", 1, "may make any row's key"), "REVOKE ALL ON FUNCTION")
	expect(other+","+old, "doctor", 0, "the stored secrets are those in")
}
