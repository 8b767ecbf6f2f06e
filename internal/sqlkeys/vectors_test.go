package sqlkeys_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

type vector struct{ Form, Prefix, Secrets, ID, Key, Why string }

type vectorFile struct {
	Secrets         map[string]string
	Valid           []vector
	ReadOnly        []vector                `json:"read_only"`
	InvalidKeys     []vector                `json:"invalid_keys"`
	InvalidIDs      []string                `json:"invalid_ids"`
	InvalidPrefixes []string                `json:"invalid_prefixes"`
	InvalidSecrets  []struct{ Text string } `json:"invalid_secrets"`
}

func readVectors(t *testing.T) vectorFile {
	var f vectorFile
	must.OK(t, json.Unmarshal(must.Get(os.ReadFile("../../codecs/vectors.json")), &f))
	if min(len(f.Valid), len(f.ReadOnly), len(f.InvalidKeys), len(f.InvalidIDs), len(f.InvalidPrefixes), len(f.InvalidSecrets)) == 0 {
		t.Fatal("a member of vectors.json is missing")
	}
	return f
}

func (f vectorFile) form(v vector) snowflake.Form {
	switch v.Form {
	case "masked":
		return masked(v.Prefix, f.Secrets[v.Secrets])
	case "prefixed":
		return snowflake.Prefixed(v.Prefix)
	}
	return snowflake.Form{}
}

func TestGoAgreesWithTheVectors(t *testing.T) {
	f := readVectors(t)
	for _, v := range f.Valid {
		if key, err := f.form(v).Format(snowflake.MustParse(v.ID)); key != v.Key {
			t.Errorf("%+v: wrote %q, %v", v, key, err)
		}
	}
	for _, v := range slices.Concat(f.Valid, f.ReadOnly) {
		if id, err := f.form(v).Parse(v.Key); err != nil || id.String() != v.ID {
			t.Errorf("%+v: read %d, %v", v, id, err)
		}
	}
	for _, v := range f.InvalidKeys {
		if id, err := f.form(v).Parse(v.Key); !errors.Is(err, snowflake.ErrInvalidID) {
			t.Errorf("%+v: read %d, %v", v, id, err)
		}
	}
	for _, text := range f.InvalidIDs {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			continue // no ID holds it
		}
		for _, form := range []snowflake.Form{{}, snowflake.Prefixed("usr"), masked("usr", secretA)} {
			if key, err := form.Format(snowflake.ID(id)); err == nil {
				t.Errorf("%d is written as %s", id, key)
			}
		}
	}
	for _, prefix := range f.InvalidPrefixes {
		for _, form := range []snowflake.Form{snowflake.Prefixed(prefix), masked(prefix, secretA)} {
			if key, err := form.Format(1); !errors.Is(err, snowflake.ErrInvalidForm) {
				t.Errorf("prefix %q: wrote %q, %v", prefix, key, err)
			}
		}
	}
	for _, list := range f.InvalidSecrets {
		if _, err := snowflake.ParseMask(list.Text); !errors.Is(err, snowflake.ErrInvalidForm) {
			t.Errorf("secrets %q: got %v", list.Text, err)
		}
	}
}

func TestSQLAgreesWithTheVectors(t *testing.T) {
	t.Parallel()
	f, d := readVectors(t), installed(t)
	each := func(vectors []vector, check func(vector)) {
		for _, v := range vectors {
			if v.Form == "masked" {
				d.store(f.Secrets[v.Secrets])
				check(v)
			}
		}
	}
	each(f.Valid, func(v vector) { expect(t, d.owner, v.Key, maskSQL, v.Prefix, v.ID) })
	each(slices.Concat(f.Valid, f.ReadOnly), func(v vector) { expect(t, d.owner, v.ID, unmaskSQL, v.Prefix, v.Key) })
	each(f.InvalidKeys, func(v vector) { expect(t, d.owner, "22P02", unmaskSQL, v.Prefix, v.Key) })
	for _, id := range f.InvalidIDs {
		expect(t, d.owner, "22003", maskSQL, "usr", id)
	}
	for _, prefix := range f.InvalidPrefixes {
		expect(t, d.owner, "22023", maskSQL, prefix, 1)
		expect(t, d.owner, "22023", unmaskSQL, prefix, prefix+exampleKey[3:])
	}
	for _, list := range f.InvalidSecrets {
		if err := db.StoreSecrets(t.Context(), d.owner, list.Text, db.SecretsConfig{Force: true}); !errors.Is(err, db.ErrInvalidConfig) {
			t.Errorf("secrets %q: got %v", list.Text, err)
		}
	}
}
