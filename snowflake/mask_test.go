package snowflake_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestEachIDHasOnlyTheSecretsOfItsSpan(t *testing.T) {
	a, b, c, d := secret16, secret32, strings.Repeat("c", 48), strings.Repeat("d", 32)
	form := snowflake.Masked("usr", must.Get(snowflake.ParseMask(a+","+b+"@100\r\n"+c+"@200, "+d+"@200,"+a+"@300")))
	for id, readers := range map[snowflake.ID][]string{
		0: {a}, 99: {a}, 100: {b}, 199: {b}, 200: {c, d}, 299: {c, d}, 300: {a}, math.MaxInt64: {a},
	} {
		if got, want := must.Get(form.Format(id)), plainMasked("usr", readers[0], uint64(id)); got != want {
			t.Errorf("ID %d is written as %s, want %s", id, got, want)
		}
		for _, secret := range []string{a, b, c, d} {
			got, err := form.Parse(plainMasked("usr", secret, uint64(id)))
			if reads := slices.Contains(readers, secret); reads && got != id || !reads && !errors.Is(err, snowflake.ErrInvalidID) {
				t.Errorf("ID %d under %s: got %d, %v", id, secret, got, err)
			}
		}
	}
}

func TestStartsAreCheckedAndNeverShown(t *testing.T) {
	const old = secret16 + ","
	for text, want := range map[string]string{
		secret16 + "@7":                          "secret 1 has a start",
		old + secret32 + "@7," + secret32:        "secret 3 starts before secret 2",
		old + secret32 + "@7," + secret32 + "@6": "secret 3 starts before secret 2",
		old + secret32 + "@":                     "secret 2 has no ID",
		old + secret32 + "@-1":                   "secret 2 has no ID",
		old + secret32 + "@+1":                   "secret 2 has no ID",
		old + secret32 + "@1@2":                  "secret 2 has no ID",
		old + secret32 + "@2031-01-01":           "secret 2 has no ID",
		old + secret32 + "@9223372036854775808":  "secret 2 has no ID",
		old + secret32 + "@" + secret16:          "secret 2 has no ID",
		old + secret32 + " @7":                   "secret 3 has 0 characters",
	} {
		_, err := snowflake.ParseMask(text)
		if !errors.Is(err, snowflake.ErrInvalidForm) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret16[:8]) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
