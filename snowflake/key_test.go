package snowflake_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

type (
	userKey = snowflake.Key[user]

	// replaced is a user whose secret has been replaced.
	replaced struct{}
)

var replacedMask = must.Get(snowflake.ParseMask(secret32 + "," + secret16))

func (replaced) IDForm() snowflake.Form { return snowflake.Masked("usr", replacedMask) }

// readers returns every way in which text enters a key with a check.
func readers[T snowflake.Entity](t *testing.T) map[string]func(*snowflake.Key[T], string) error {
	type key = snowflake.Key[T]
	return map[string]func(*key, string) error{
		"text":   func(k *key, s string) error { return k.UnmarshalText([]byte(s)) },
		"binary": func(k *key, s string) error { return k.UnmarshalBinary([]byte(s)) },
		"JSON":   func(k *key, s string) error { return json.Unmarshal(must.Get(json.Marshal(s)), k) },
		"gqlgen": func(k *key, s string) error { return k.UnmarshalGQLContext(t.Context(), s) },
		"param":  (*key).UnmarshalParam,
		"Bind":   (*key).Bind,
		"string": func(k *key, s string) error { return k.Scan(s) },
		"bytes":  func(k *key, s string) error { return k.Scan([]byte(s)) },
		"key":    func(k *key, s string) error { return k.Scan(key(s)) },
	}
}

// checkReads checks that every reader turns text into want.
func checkReads[T snowflake.Entity](t *testing.T, text string, want snowflake.Key[T]) {
	t.Helper()
	for name, read := range readers[T](t) {
		got := snowflake.Key[T]("before")
		if err := read(&got, text); err != nil || got != want {
			t.Errorf("%s reads %q as %q, %v; want %q", name, text, got, err, want)
		}
	}
}

func checkKey[T snowflake.Entity](t *testing.T, id snowflake.ID, text string) {
	t.Helper()
	key := snowflake.MustKeyOf[T](id)
	if string(key) != text || snowflake.MustParseKey[T](text) != key || must.Get(key.ID()) != id || snowflake.MustParseOf[T](text).ID != id {
		t.Errorf("the key of %d is %s, want %s", id, key, text)
	}
	checkReads(t, text, key)
	checkReads[T](t, "", "")
	if must.Get(key.Value()) != id.Int64() || must.Get(key.Int64Value()).Int64 != id.Int64() || must.Get(key.TextValue()).String != id.String() {
		t.Errorf("SQL does not see %s as %d", key, id)
	}
	if _, err := snowflake.KeyOf[T](-1); !errors.Is(err, snowflake.ErrInvalidID) {
		t.Errorf("a negative ID: %v", err)
	}
}

func TestKeyIsItsTextInEveryForm(t *testing.T) {
	checkKey[event](t, tweet, tweet.String())
	checkKey[event](t, 0, "0")
	checkKey[team](t, tweet, "team_1asd13xh1f800")
	checkKey[user](t, tweet, tweetAsUser)
	checkKey[user](t, math.MaxInt64, plainMasked("usr", secret16, math.MaxInt64))
}

// checkRefused checks that text, put in a key without a check, has no ID and does not reach SQL.
func checkRefused[T snowflake.Entity](t *testing.T, text string) {
	t.Helper()
	key := snowflake.Key[T](text)
	if id, err := key.ID(); id != 0 || !errors.Is(err, snowflake.ErrInvalidID) {
		t.Errorf("%q has the ID %d, %v", text, id, err)
	}
	one, oneErr := key.Value()
	list, listErr := snowflake.Keys[T]{snowflake.MustKeyOf[T](7), key}.Value()
	if one != int64(-1) || list != "{-1}" {
		t.Errorf("%q is sent as %#v, and in a list as %#v", text, one, list)
	}
	for _, err := range []error{oneErr, listErr, errorOf(key.Int64Value()), errorOf(key.TextValue())} {
		if !errors.Is(err, snowflake.ErrInvalidID) || strings.ContainsAny(err.Error(), `'"\?$`) {
			t.Fatalf("%q: %v", text, err)
		}
		for i := 0; i+3 <= len(text); i++ {
			if strings.Contains(err.Error(), text[i:i+3]) {
				t.Errorf("the error repeats a part of %q: %v", text, err)
			}
		}
	}
}

func TestABadKeyNeverReachesSQL(t *testing.T) {
	for _, text := range []string{"", "x'),(1)--", "zzz_1asd13xh1f800", "-12345", strings.ToUpper(tweetAsUser), "1.5e18"} {
		checkRefused[event](t, text)
		checkRefused[team](t, text)
		checkRefused[user](t, text)
	}
	checkRefused[team](t, tweet.String())
	checkRefused[user](t, tweet.String())
	checkRefused[team](t, string(snowflake.Key[team](snowflake.MustKeyOf[user](tweet)))) // the conversion compiles

	if v, err := snowflake.Key[maskless](tweetAsUser).Value(); v != int64(-1) || !errors.Is(err, snowflake.ErrInvalidForm) {
		t.Errorf("without a mask: %v, %v", v, err)
	}
}

func TestNoReaderTakesAPlainID(t *testing.T) {
	for name, read := range readers[user](t) {
		for _, text := range []string{tweet.String(), "team_1asd13xh1f800", "usr_1asd13xh1f800", "'"} {
			key := userKey("before")
			if err := read(&key, text); !errors.Is(err, snowflake.ErrInvalidID) || key != "before" || showsTweet(err.Error()) {
				t.Errorf("%s reads %q as %q, %v", name, text, key, err)
			}
		}
	}
	for _, data := range []string{tweet.String(), `{"ID":7000}`, `true`} {
		if err := json.Unmarshal([]byte(data), new(userKey)); !errors.Is(err, snowflake.ErrInvalidID) {
			t.Errorf("JSON %s: %v", data, err)
		}
	}
}

func TestAnOlderSpellingIsConvertedOrRefused(t *testing.T) {
	checkReads(t, "1000", snowflake.MustKeyOf[user](1000))
	checkRefused[user](t, "1000")
	checkReads[event](t, "007", "7")
	checkRefused[event](t, "007")
	checkReads(t, tweetAsUser, snowflake.Key[replaced](plainMasked("usr", secret32, uint64(tweet))))
	checkRefused[replaced](t, tweetAsUser)
	if key := snowflake.MustParseKey[replaced](tweetAsUser); key != snowflake.MustKeyOf[replaced](tweet) {
		t.Errorf("ParseKey gives %s", key)
	}
}

func TestKeysSortByTheirIDs(t *testing.T) {
	want := snowflake.Keys[user]{"", "another", "bad"}
	for id := range snowflake.ID(50) {
		want = append(want, snowflake.MustKeyOf[user](id))
	}
	got := slices.Clone(want)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(got), reflect.Swapper(got))
	if slices.SortFunc(got, userKey.Compare); !slices.EqualFunc(got, want, userKey.Equal) || !got[0].IsZero() || got[3].IsZero() {
		t.Errorf("sorted: %v", got)
	}
	if ids := slices.SortedFunc(slices.Values([]snowflake.ID{9, 0, 3}), snowflake.ID.Compare); !slices.IsSorted(ids) {
		t.Errorf("sorted: %v", ids)
	}
}

func TestKeyScans(t *testing.T) {
	type wrapped struct{ userKey } // as ent needs
	want := userKey(tweetAsUser)
	for _, src := range []any{int64(tweet), want, &want, wrapped{want}, &wrapped{want}} {
		var key userKey
		if err := key.Scan(src); err != nil || key != want {
			t.Errorf("%T: got %v, %v", src, key, err)
		}
	}
	for _, src := range []any{nil, (*userKey)(nil), (*wrapped)(nil), int64(-tweet), 7000.0, 7000, snowflake.MustKeyOf[team](7)} {
		if err := new(userKey).Scan(src); !errors.Is(err, snowflake.ErrInvalidID) || showsTweet(err.Error()) {
			t.Errorf("%T: %v", src, err)
		}
	}
	if err := new(userKey).ScanFloat64(pgtype.Float8{Float64: float64(tweet), Valid: true}); !errors.Is(err, snowflake.ErrLostDigits) {
		t.Errorf("a rounded ID: %v", err)
	}
}

func TestAnUnsetKeyLooksUnset(t *testing.T) {
	row := struct {
		Plain   userKey
		Omitted userKey `json:",omitempty"`
		Null    *userKey
	}{}
	var page strings.Builder
	must.OK(t, template.Must(template.New("").Parse("{{if .Plain}}set{{end}}{{.Plain}}")).Execute(&page, row))
	if data := must.Get(json.Marshal(row)); string(data) != `{"Plain":"","Null":null}` || page.Len() > 0 {
		t.Errorf("wrote %s and %q", data, &page)
	}
}

func TestAnUncheckedKeyIsWrittenSafely(t *testing.T) {
	var out strings.Builder
	must.OK(t, userKey(`a"b`).MarshalGQLContext(t.Context(), &out))
	if out.String() != `"a\"b"` {
		t.Errorf("gqlgen gets %s", &out)
	}
	plain := userKey(tweet.String())
	for _, err := range []error{errorOf(json.Marshal(plain)), errorOf(plain.MarshalBinary()), plain.MarshalGQLContext(t.Context(), &out)} {
		if !errors.Is(err, snowflake.ErrInvalidID) || showsTweet(err.Error()) {
			t.Errorf("a plain number: %v", err)
		}
	}
	const format, want = "%v %[1]d %[1]q %#[1]v %#v", tweetAsUser + " " + tweetAsUser + ` "` + tweetAsUser + `" "` + tweetAsUser + `" "<not a key>"`
	if got := fmt.Sprintf(format, userKey(tweetAsUser), plain); got != want {
		t.Errorf("printed %s", got)
	}
}

func TestKeyTakesThePlaceOfOf(t *testing.T) {
	for method := range reflect.TypeFor[*userID]().Methods() {
		if _, ok := reflect.TypeFor[*userKey]().MethodByName(method.Name); !ok {
			t.Errorf("Key has no method %s", method.Name)
		}
	}
	type row[K comparable] struct{ User K }
	old := row[userID]{userID{ID: tweet}}
	var fromJSON, fromGob row[userKey]
	var stream bytes.Buffer
	must.OK(t, errors.Join(json.Unmarshal(must.Get(json.Marshal(old)), &fromJSON), gob.NewEncoder(&stream).Encode(old)))
	must.OK(t, gob.NewDecoder(&stream).Decode(&fromGob))
	if fromJSON.User != tweetAsUser || fromGob != fromJSON {
		t.Errorf("what Of wrote reads as %v and %v", fromJSON, fromGob)
	}
}

func TestMustFormsPanic(t *testing.T) {
	for name, call := range map[string]func(){
		"MustKeyOf":    func() { snowflake.MustKeyOf[user](-1) },
		"MustParseKey": func() { snowflake.MustParseKey[user]("") },
		"MustParseOf":  func() { snowflake.MustParseOf[user]("") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, snowflake.ErrInvalidID) {
					t.Errorf("panicked with %v", err)
				}
			}()
			call()
		})
	}
}
