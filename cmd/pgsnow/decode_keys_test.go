package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	testSecret   = "000102030405060708090a0b0c0d0e0f"
	plainUser    = "1541815603606036480"
	prefixedUser = "usr_1asd13xh1f800"
	maskedUser   = "usr_6n6x88tv1n1jeh3hv5m1rwhf7r"
)

// decodeKey returns the ID and the key that decode prints for one input.
func decodeKey(t *testing.T, stdin string, args ...string) (id, key string) {
	t.Helper()
	got := cli(t, stdin, append([]string{"decode", "--json"}, args...)...)
	var printed struct{ ID, Key string }
	if err := json.Unmarshal([]byte(got.stdout), &printed); err != nil || got.code != 0 || got.stderr != "" {
		t.Fatalf("%q: got %+v", args, got)
	}
	return printed.ID, printed.Key
}

func TestDecodeGoesFromALinkToARowAndBack(t *testing.T) {
	t.Setenv(secretVariable, testSecret)
	for _, c := range []struct{ args, stdin, key string }{
		{prefixedUser, "", prefixedUser},
		{maskedUser, "", maskedUser},
		{"https://example.com/my_team/users/" + maskedUser + "?tab=bills#top", "", maskedUser},
		{"https://example.com/in?next=%2Fusers%2F" + maskedUser + "%3Fa", "", maskedUser},
		{"https://example.com/users/" + maskedUser + "?utm_campaign=spring_2024newsletter", "", maskedUser},
		{"https://example.com/in?user=" + maskedUser + "&utm_campaign=spring_2024newsletter", "", maskedUser},
		{"https://example.com/2024/users/" + plainUser + "?utm_campaign=spring_2024newsletter", "", ""},
		{"", "example.com/users/" + plainUser + "/bills?since=1709287200000000\n", ""},
		{"", maskedUser + "\n", maskedUser},
		{"--column owner", "id,owner\n5," + maskedUser, maskedUser},
		{"", `{"id":"` + maskedUser + `"}`, maskedUser},
		{"--masked usr " + plainUser, "", maskedUser},
		{"--prefixed usr_ " + plainUser, "", prefixedUser},
		{"--masked ord " + prefixedUser, "", "ord_4ck4e085gmgmg6pxq6bgadnj7s"},
	} {
		if id, key := decodeKey(t, c.stdin, strings.Fields(c.args)...); id != plainUser || key != c.key {
			t.Errorf("%s < %q: got %s and %s, want the key %s", c.args, c.stdin, id, key, c.key)
		}
	}
	if got := cli(t, "", "decode", maskedUser); !strings.HasPrefix(got.stdout, "id        "+plainUser+"\nkey       "+maskedUser+"\n") {
		t.Errorf("one key: got %+v", got)
	}
	if got := cli(t, plainUser, "decode", "--masked", "usr"); !strings.Contains(got.stdout, "SEQUENCE  KEY\n") || !strings.HasSuffix(got.stdout, "  "+maskedUser+"\n") {
		t.Errorf("a list: got %+v", got)
	}
}

func TestSecretsRotate(t *testing.T) {
	fresh := cli(t, "", "secret").stdout
	if len(fresh) != 65 || fresh == cli(t, "", "secret").stdout {
		t.Fatalf("want 64 random digits and a line ending, got %q", fresh)
	}
	want := must.Get(snowflake.Masked("usr", must.Get(snowflake.ParseMask(fresh))).Format(snowflake.MustParse(plainUser)))
	path := filepath.Join(t.TempDir(), "secrets")
	must.OK(t, os.WriteFile(path, []byte("\ufeff"+fresh+"\r\n"+testSecret+"\r\n"), 0o600))

	t.Setenv(secretVariable, "the file comes first")
	if _, key := decodeKey(t, "", "--secret-file", path, "--masked", "usr", maskedUser); key != want {
		t.Errorf("from a file: got %s, want %s", key, want)
	}
	decodeKey(t, "", prefixedUser) // needs no secret
	t.Setenv(secretVariable, strings.TrimSpace(fresh)+","+testSecret)
	if _, key := decodeKey(t, "", "--masked", "usr", maskedUser); key != want {
		t.Errorf("from the variable: got %s, want %s", key, want)
	}
}

func TestKeyErrorsNameTheCauseAndShowNoSecret(t *testing.T) {
	const secret = "feedfacefeedfacefeedfacefeedface"
	for _, c := range []struct {
		variable, args, stdin string
		code                  int
		want                  string
	}{
		{"", "decode " + maskedUser, "", 1, "set " + secretVariable},
		{"", "decode --masked usr 1", "", 1, "set " + secretVariable},
		{secret, "decode " + maskedUser, "", 1, "its secret is not among those given"},
		{testSecret, "decode ord" + maskedUser[3:], "", 1, "not made here"},
		{testSecret, "decode " + strings.ToUpper(maskedUser), "", 1, "upper-case letters; want usr_ and 26 characters\n"},
		{testSecret, "decode https://example.com/in?user=" + maskedUser[:25], "", 1, "not 21"},
		{"", "decode https://example.com/users/12", "", 1, "invalid ID"},
		{testSecret, "decode " + maskedUser[:25], "", 1, "or 26 if it is masked, not 21"},
		{secret + "0", "decode " + maskedUser, "", 1, secretVariable + ": "},
		{secret, "decode --masked= 1", "", 2, "prefix is empty"},
		{secret, "decode --masked Usr 1", "", 2, "--masked: "},
		{secret, "decode --masked usr --prefixed usr 1", "", 2, "not both"},
		{secret, "decode --masked usr --at now", "", 2, "plain IDs"},
		{secret, "decode --masked " + secret + " 1", "", 2, "not a secret"},
		{"", "decode --secret-file " + secret + " " + maskedUser, "", 1, "want the path"},
		{"", "decode --secret=" + secret, "", 2, "unknown flag"},
		{"", "decode -s" + secret, "", 2, "unknown shorthand"},
		{"", "decode " + secret + secret, "", 1, "may be a secret"},
		{"", "decode", secret + "\n", 1, "may be a secret"},
		{"", "decode", secretVariable + "=" + secret + secret + "\n", 1, "may be a secret"},
		{"", "secret " + secret, "", 2, "no arguments"},
	} {
		t.Setenv(secretVariable, c.variable)
		got := cli(t, c.stdin, strings.Fields(c.args)...)
		if got.code != c.code || got.stdout != "" || !strings.Contains(got.stderr, c.want) || strings.Contains(got.stderr, secret[:8]) {
			t.Errorf("%s: got %+v, want status %d and %q", c.args, got, c.code, c.want)
		}
	}
}
