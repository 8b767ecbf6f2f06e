package snowflake_test

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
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
	event    struct{}
	team     struct{}
	maskless struct{}
	user     struct { // an entity holds its own key, and may be large
		ID      userID
		Profile [40]string
	}
	userID = snowflake.Of[user]
)

func (event) IDForm() snowflake.Form    { return snowflake.Form{} }
func (team) IDForm() snowflake.Form     { return snowflake.Prefixed("team") }
func (user) IDForm() snowflake.Form     { return snowflake.Masked("usr", mask16).AcceptDecimal(1000) }
func (maskless) IDForm() snowflake.Form { return snowflake.Masked("usr", nil) }

// The rules of reflect are the compiler's.
func TestKeysOfTwoEntitiesDoNotMix(t *testing.T) {
	key := reflect.TypeFor[snowflake.Of[event]]()
	for _, other := range []reflect.Type{reflect.TypeFor[snowflake.Of[team]](), reflect.TypeFor[snowflake.ID](), reflect.TypeFor[int64]()} {
		if other.ConvertibleTo(key) || key.ConvertibleTo(other) {
			t.Errorf("%v converts to or from %v", key, other)
		}
	}
	if key.Size() != 8 || !key.Comparable() {
		t.Errorf("a key has %d bytes; comparable: %v", key.Size(), key.Comparable())
	}
	if err := new(userID).Scan(snowflake.Of[team]{ID: 7}); !errors.Is(err, snowflake.ErrInvalidID) {
		t.Errorf("scanning another entity's key: %v", err)
	}
}

func TestCompare(t *testing.T) {
	keys := snowflake.ListOf[user]{{ID: 9}, {}, {ID: 3}}
	slices.SortFunc(keys, userID.Compare)
	if !keys[0].IsZero() || keys[1].IsZero() || !keys[1].Equal(userID{ID: 3}) || keys[1].Equal(keys[2]) {
		t.Errorf("sorted: %v", keys)
	}
}

type stored struct {
	Event snowflake.Of[event]
	Team  snowflake.Of[team]
	User  userID
	None  *userID
	Users snowflake.ListOf[user]
	Roles map[userID]int
}

// storedPlain is what v0.1 could store.
type storedPlain struct {
	ID   snowflake.ID
	Null snowflake.NullID
	List snowflake.IDs
}

func TestKeysAreStoredFormats(t *testing.T) {
	key := userID{ID: tweet}
	want := stored{snowflake.Of[event]{ID: tweet}, snowflake.Of[team]{ID: tweet}, key, nil, snowflake.ListOf[user]{key}, map[userID]int{key: 1}}

	const asJSON = `{"Event":"1541815603606036480","Team":"team_1asd13xh1f800","User":"` + tweetAsUser +
		`","None":null,"Users":["` + tweetAsUser + `"],"Roles":{"` + tweetAsUser + `":1}}`
	var fromJSON stored
	must.OK(t, json.Unmarshal([]byte(asJSON), &fromJSON))
	if wrote := must.Get(json.Marshal(want)); string(wrote) != asJSON || !reflect.DeepEqual(fromJSON, want) {
		t.Errorf("JSON: wrote %s, read %v", wrote, fromJSON)
	}

	var fromText, fromBinary userID
	must.OK(t, errors.Join(fromText.UnmarshalText([]byte(tweetAsUser)), fromBinary.UnmarshalBinary([]byte(tweetAsUser))))
	text, binary := must.Get(key.MarshalText()), must.Get(key.MarshalBinary())
	if string(text) != tweetAsUser || string(binary) != tweetAsUser || fromText != key || fromBinary != key {
		t.Errorf("text and binary: wrote %s and %s, read %v and %v", text, binary, fromText, fromBinary)
	}

	checkGob(t, want, "testdata/typed.gob.hex")
	checkGob(t, storedPlain{tweet, snowflake.NullID{ID: tweet, Valid: true}, snowflake.IDs{tweet}}, "testdata/plain.gob.hex")
}

// checkGob reads a recorded stream and a fresh one. Their bytes may differ, since
// gob numbers types in the order that a process meets them.
func checkGob[T any](t *testing.T, want T, file string) {
	t.Helper()
	recorded := bytes.TrimSpace(must.Get(os.ReadFile(file)))
	var fresh bytes.Buffer
	must.OK(t, gob.NewEncoder(&fresh).Encode(want))
	for _, stream := range []io.Reader{hex.NewDecoder(bytes.NewReader(recorded)), &fresh} {
		var got T
		if err := gob.NewDecoder(stream).Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("gob: got %v, %v; want %v", got, err, want)
		}
	}
}

func TestKeyFromJSON(t *testing.T) {
	const unchanged = 5
	for data, want := range map[string]snowflake.ID{
		`"usr\u005f` + tweetAsUser[4:] + `"`: tweet, `"1000"`: 1000, `1000`: 1000, `null`: unchanged,
		`1001`: -1, `""`: -1, `"\x"`: -1, `true`: -1, `{"ID":7}`: -1, `7.0`: -1, `"null"`: -1,
	} {
		key := userID{ID: unchanged}
		err := key.UnmarshalJSON([]byte(data))
		if want < 0 && (!errors.Is(err, snowflake.ErrInvalidID) || key.ID != unchanged) || want >= 0 && (err != nil || key.ID != want) {
			t.Errorf("%s: got %d, %v", data, key.ID, err)
		}
	}
}

func TestKeyInGraphQL(t *testing.T) {
	var out strings.Builder
	must.OK(t, userID{ID: tweet}.MarshalGQLContext(t.Context(), &out))
	if out.String() != `"`+tweetAsUser+`"` {
		t.Errorf("wrote %s", &out)
	}
	for input, want := range map[any]snowflake.ID{tweetAsUser: tweet, 7: 7, int64(8): 8, json.Number("9"): 9, 7.0: 0, int64(tweet): 0, nil: 0} {
		var key userID
		if err := key.UnmarshalGQLContext(t.Context(), input); key.ID != want || (want == 0) != errors.Is(err, snowflake.ErrInvalidID) {
			t.Errorf("%#v: got %d, %v", input, key.ID, err)
		}
	}
}

// showsTweet reports whether text has the ID in any spelling that needs no secret.
func showsTweet(text string) bool {
	return slices.ContainsFunc([]string{"541815603606", "1565a11f6217", "1asd13xh1f8", fmt.Sprintf("%o", tweet), fmt.Sprintf("%b", tweet)},
		func(plain string) bool { return strings.Contains(strings.ToLower(text), plain) })
}

func TestNothingPrintsAMaskedID(t *testing.T) {
	key := userID{ID: tweet}
	for _, value := range []any{key, &key, snowflake.ListOf[user]{key}, user{ID: key}, map[userID]bool{key: true}, struct{ Key *userID }{&key}} {
		var texts []string
		for _, verb := range strings.Fields("%v %+v %#v %s %q %d %x %X %o %b %c %U %e %t %40v %-40d %#x") {
			texts = append(texts, fmt.Sprintf(verb, value))
		}
		var asText, asJSON, page strings.Builder
		slog.New(slog.NewTextHandler(&asText, nil)).Info("", "key", value)
		slog.New(slog.NewJSONHandler(&asJSON, nil)).Info("", "key", value)
		must.OK(t, template.Must(template.New("").Parse("{{.}}")).Execute(&page, value))
		for _, text := range append(texts, asText.String(), asJSON.String(), page.String()) {
			if showsTweet(text) || !strings.Contains(text, tweetAsUser) {
				t.Errorf("%T is printed as %s", value, text)
			}
		}
	}
	if text := must.Get(xml.Marshal(user{ID: key})); !bytes.Contains(text, []byte("<ID>"+tweetAsUser+"</ID>")) {
		t.Errorf("XML: %s", text)
	}
}

func TestNoErrorShowsAMaskedID(t *testing.T) {
	var key userID
	var list snowflake.ListOf[user]
	decimal, negative := tweet.String(), userID{ID: -tweet}
	failures := []error{
		key.UnmarshalJSON([]byte(decimal)), key.UnmarshalJSON([]byte(`"\x` + decimal + `"`)),
		key.Scan(float64(tweet)), key.Scan("{" + decimal + "}"), key.Scan(int64(-tweet)),
		key.ScanInt64(pgtype.Int8{Int64: int64(-tweet), Valid: true}),
		key.ScanFloat64(pgtype.Float8{Float64: float64(tweet), Valid: true}),
		list.Scan("{{" + decimal + "}}"), list.Scan("{" + decimal + ".0}"), list.Scan(decimal),
		errorOf(negative.Value()), errorOf(negative.Int64Value()), errorOf(negative.TextValue()), errorOf(negative.MarshalText()),
		errorOf(snowflake.ListOf[user]{negative}.Value()),
	}
	for _, text := range []string{decimal, " " + decimal, "usr_" + decimal, "usr_1asd13xh1f800", "a" + decimal + "_x", "1.541815603606036e+18"} {
		failures = append(failures, key.UnmarshalParam(text))
	}
	for i, err := range failures {
		if !errors.Is(err, snowflake.ErrInvalidID) || showsTweet(fmt.Sprintf("%v %#[1]v", err)) {
			t.Errorf("failure %d: %v", i, err)
		}
	}
	if err := key.Scan(float64(tweet)); !errors.Is(err, snowflake.ErrLostDigits) {
		t.Errorf("a rounded ID: %v", err)
	}
	if err := new(snowflake.Of[team]).Scan("seven"); !strings.Contains(err.Error(), `"seven"`) {
		t.Errorf("a form that hides nothing should quote the value: %v", err)
	}
}

func TestMistakesFailAndShowNoID(t *testing.T) {
	type defined snowflake.Of[user] // the "=" is missing
	for why, key := range map[string]any{"with the =": &defined{ID: tweet}, "no mask": &snowflake.Of[maskless]{ID: tweet}} {
		for i, err := range []error{
			errorOf(json.Marshal(key)), json.Unmarshal([]byte(`"`+tweetAsUser+`"`), key), gob.NewEncoder(io.Discard).Encode(key),
		} {
			if !errors.Is(err, snowflake.ErrInvalidForm) || !strings.Contains(err.Error(), why) {
				t.Errorf("%T, call %d: %v", key, i, err)
			}
		}
		if text := fmt.Sprintf("%v %[1]d %#[1]v", key); showsTweet(text) || !strings.Contains(text, why) {
			t.Errorf("%T is printed as %s", key, text)
		}
	}
	if !errors.Is(errorOf(driver.Valuer(defined{}).Value()), snowflake.ErrInvalidForm) ||
		!errors.Is(sql.Scanner(&defined{}).Scan(int64(7)), snowflake.ErrInvalidForm) {
		t.Error("a defined type reaches the database")
	}
}

func TestKeyScansItsOwnKind(t *testing.T) {
	type wrapped struct{ userID } // as ent needs
	want := userID{ID: tweet}
	for _, src := range []any{want, &want, wrapped{want}, &wrapped{want}, tweet, tweet.String()} {
		var key userID
		if err := key.Scan(src); err != nil || key != want {
			t.Errorf("%T: got %v, %v", src, key, err)
		}
	}
	for _, src := range []any{nil, (*userID)(nil), (*wrapped)(nil), tweetAsUser} {
		if err := new(userID).Scan(src); !errors.Is(err, snowflake.ErrInvalidID) {
			t.Errorf("%T: %v", src, err)
		}
	}
}

func TestNullIDPrints(t *testing.T) {
	if got := fmt.Sprint(snowflake.NullID{ID: tweet, Valid: true}, snowflake.NullID{}); got != "1541815603606036480 null" {
		t.Errorf("got %s", got)
	}
}
