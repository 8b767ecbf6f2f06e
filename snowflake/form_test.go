package snowflake_test

import (
	"bytes"
	"crypto/aes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	secret16 = "000102030405060708090a0b0c0d0e0f"
	secret32 = secret16 + "101112131415161718191a1b1c1d1e1f"

	tweet       snowflake.ID = 1541815603606036480
	tweetAsUser              = "usr_6n6x88tv1n1jeh3hv5m1rwhf7r" // under secret16
)

var (
	mask16 = must.Get(snowflake.ParseMask(secret16))
	mask32 = must.Get(snowflake.ParseMask(secret32))
)

// These texts are in users' links and caches, and must never change.
func TestFormsAreStoredFormats(t *testing.T) {
	for _, c := range []struct {
		form snowflake.Form
		id   snowflake.ID
		text string
	}{
		{snowflake.Form{}, tweet, "1541815603606036480"},
		{snowflake.Prefixed("usr"), tweet, "usr_1asd13xh1f800"},
		{snowflake.Prefixed("usr"), 0, "usr_0000000000000"},
		{snowflake.Prefixed("s3_key"), math.MaxInt64, "s3_key_7zzzzzzzzzzzz"},
		{snowflake.Masked("usr", mask16), tweet, tweetAsUser},
		{snowflake.Masked("usr", mask16), 0, "usr_0pm02eq6mqgw8abzp00czfkx4z"},
		{snowflake.Masked("ord", mask16), tweet, "ord_4ck4e085gmgmg6pxq6bgadnj7s"},
		{snowflake.Masked("api_key", mask32), math.MaxInt64, "api_key_37rcmsvnwr4bj3951dgeeee15g"},
	} {
		if text, err := c.form.Format(c.id); text != c.text || err != nil {
			t.Errorf("Format(%d) = %q, %v; want %q", c.id, text, err, c.text)
		}
		if id, err := c.form.Parse(c.text); id != c.id || err != nil {
			t.Errorf("Parse(%q) = %d, %v; want %d", c.text, id, err, c.id)
		}
	}
}

// plainMasked is the masked form, written straight from its description.
func plainMasked(prefix, secret string, id uint64) string {
	tag := sha256.Sum256([]byte(prefix))
	block := append(binary.BigEndian.AppendUint64(nil, id), tag[:8]...)
	must.Get(aes.NewCipher(must.Get(hex.DecodeString(secret)))).Encrypt(block, block)
	return prefix + "_" + strings.Map(func(r rune) rune {
		return rune("0123456789abcdefghjkmnpqrstvwxyz"[strings.IndexRune("0123456789abcdefghijklmnopqrstuv", r)])
	}, fmt.Sprintf("%026s", new(big.Int).SetBytes(block).Text(32)))
}

func TestFormsAgreeWithTheirDescription(t *testing.T) {
	var wg sync.WaitGroup
	for seed := range uint64(4) { // one mask, shared
		wg.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for i := range 1500 { // more prefixes than a mask remembers
				id, prefix := snowflake.ID(random.Int64()>>random.IntN(63)), fmt.Sprint("p", i)
				for want, form := range map[string]snowflake.Form{
					prefix + "_" + strings.ToLower(snowflake.Crockford.Format(id)): snowflake.Prefixed(prefix),
					plainMasked(prefix, secret32, uint64(id)):                      snowflake.Masked(prefix, mask32),
				} {
					text, _ := form.Format(id)
					if back, err := form.Parse(want); text != want || back != id || err != nil {
						t.Errorf("%d: wrote %q, want %q; read %d, %v", id, text, want, back, err)
						return
					}
				}
			}
		})
	}
	wg.Wait()
}

func TestWrongTextNamesThePrefix(t *testing.T) {
	masked, prefixed := snowflake.Masked("usr", mask16), snowflake.Prefixed("usr")
	for _, c := range []struct {
		form      snowflake.Form
		text, why string
	}{
		{masked, "", "empty"},
		{masked, tweet.String(), "plain number"},
		{masked, "ord_4ck4e085gmgmg6pxq6bgadnj7s", "starts with ord_"},
		{masked, "usr_4ck4e085gmgmg6pxq6bgadnj7s", "not made here"}, // an order's, under another prefix
		{masked, plainMasked("usr", secret32, 7), "not made here"},
		{masked, plainMasked("usr", secret16, 1<<63), "not made here"},
		{masked, strings.ToUpper(tweetAsUser), "upper-case"},
		{masked, tweetAsUser + "\n", "length"},
		{masked, "usr_1asd13xh1f800", "length"},
		{masked, strings.Repeat("x", 1<<20), "mistyped"},
		{prefixed, tweetAsUser, "length"},
		{prefixed, "usr_8000000000000", "mistyped"},
		{prefixed, "usr_g000000000000", "mistyped"},
		{prefixed, "usr_1asd13xh1f8o0", "mistyped"},
		{prefixed, "usr_1ASD13XH1F800", "upper-case"},
		{prefixed, "usr-1asd13xh1f800", "mistyped"},
		{prefixed, "api_usr_1asd13xh1f800", "starts with api_usr_"},
		{prefixed, "\x1b[2J_1asd13xh1f800", `\x1b`},
	} {
		id, err := c.form.Parse(c.text)
		if id != 0 || !errors.Is(err, snowflake.ErrInvalidID) {
			t.Fatalf("%.40q: got %d, %v", c.text, id, err)
		}
		if text := err.Error(); !strings.Contains(text, c.why) || !strings.Contains(text, "want usr_") || len(text) > 200 {
			t.Errorf("%.40q: %v; want %q and the prefix", c.text, err, c.why)
		}
	}
}

func TestNoTypoPassesAsAMaskedKey(t *testing.T) {
	form := snowflake.Masked("usr", mask16)
	for i := range len(tweetAsUser) {
		for c := range 256 {
			typo := []byte(tweetAsUser)
			typo[i] = byte(c)
			if id, err := form.Parse(string(typo)); err == nil && string(typo) != tweetAsUser {
				t.Errorf("%q reads as %d", typo, id)
			}
		}
	}
}

func TestRotation(t *testing.T) {
	announced := snowflake.Masked("usr", must.Get(snowflake.ParseMask(secret16+", "+secret32)))
	rotated := snowflake.Masked("usr", must.Get(snowflake.ParseMask(strings.ToUpper(secret32)+"\r\n"+secret16+"\r\n")))
	old, fresh := must.Get(announced.Format(tweet)), must.Get(rotated.Format(tweet))
	if old != tweetAsUser || fresh != plainMasked("usr", secret32, uint64(tweet)) {
		t.Errorf("the first secret does not write: %s, %s", old, fresh)
	}
	for _, form := range []snowflake.Form{announced, rotated} {
		for _, text := range []string{old, fresh} {
			if id, err := form.Parse(text); id != tweet {
				t.Errorf("%s: got %d, %v", text, id, err)
			}
		}
	}
}

func TestAcceptDecimal(t *testing.T) {
	for _, form := range []snowflake.Form{snowflake.Prefixed("usr"), snowflake.Masked("usr", mask16)} {
		for _, c := range []struct {
			last, id snowflake.ID
			accepted bool
		}{{100, 100, true}, {100, 101, false}, {0, 0, true}, {-1, 0, false}, {math.MaxInt64, math.MaxInt64, true}} {
			lenient := form.AcceptDecimal(c.last)
			if id, err := lenient.Parse(c.id.String()); (err == nil) != c.accepted || c.accepted && id != c.id {
				t.Errorf("up to %d, %d: got %d, %v", c.last, c.id, id, err)
			}
			text := must.Get(lenient.Format(c.id))
			if text != must.Get(form.Format(c.id)) || must.Get(lenient.Parse(text)) != c.id {
				t.Errorf("up to %d, %d is written as %s", c.last, c.id, text)
			}
		}
	}
}

func TestMalformedFormsWriteAndReadNothing(t *testing.T) {
	forms := []snowflake.Form{snowflake.Masked("usr", nil), snowflake.Masked("usr", new(snowflake.Mask)).AcceptDecimal(9)}
	for _, prefix := range []string{"", "Usr", "usr_", "_usr", "1usr", "u-r", `u"r`, "üsr", "{usr", strings.Repeat("u", 64)} {
		forms = append(forms, snowflake.Prefixed(prefix), snowflake.Masked(prefix, mask16))
	}
	for _, form := range forms {
		text, err := form.Format(tweet)
		if _, parseErr := form.Parse("7"); text != "" || !errors.Is(err, snowflake.ErrInvalidForm) || !errors.Is(parseErr, snowflake.ErrInvalidForm) {
			t.Errorf("%v: wrote %q, %v; read with %v", form, text, err, parseErr)
		}
	}
	longest := snowflake.Masked(strings.Repeat("u", 63), mask16)
	if id, err := longest.Parse(must.Get(longest.Format(tweet))); id != tweet {
		t.Errorf("the longest prefix: %d, %v", id, err)
	}
}

func TestSecretsAreCheckedAndNeverShown(t *testing.T) {
	for text, why := range map[string]string{
		",\n,": "empty", secret16[:31]: "secret 1 has 31", secret16 + "," + secret16[:30] + "zz": "secret 2 has a character",
	} {
		if _, err := snowflake.ParseMask(text); !errors.Is(err, snowflake.ErrInvalidForm) ||
			!strings.Contains(err.Error(), why) || strings.Contains(err.Error(), "0102") {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, key := range [][]byte{nil, make([]byte, 15), []byte(secret32)} {
		if _, err := snowflake.NewMask(make([]byte, 16), key); !errors.Is(err, snowflake.ErrInvalidForm) {
			t.Errorf("%d bytes: %v", len(key), err)
		}
	}

	key := bytes.Repeat([]byte{'Q'}, 16)
	mask := must.Get(snowflake.NewMask(key))
	form := snowflake.Masked("usr", mask)
	before := must.Get(form.Format(tweet))
	printed := fmt.Sprintf("%v %+[1]v %#[1]v %[1]s %[1]x", []any{mask, form})
	for _, spelling := range []string{"QQQQ", "81 81", "51515151", "0x51, 0x51"} {
		if strings.Contains(printed, spelling) {
			t.Errorf("the secret shows in %s", printed)
		}
	}
	clear(key)
	if must.Get(form.Format(tweet)) != before {
		t.Error("the mask depends on the caller's slice")
	}
}

// Whatever a form accepts is the one text that it writes for that ID.
func FuzzFormParse(f *testing.F) {
	for _, seed := range []string{"", "7", tweetAsUser, "usr_1asd13xh1f800", "usr_7zzzzzzzzzzzz", "usr_", "_", `"usr\u005f1asd13xh1f800"`} {
		f.Add(seed, int64(tweet))
	}
	f.Fuzz(func(t *testing.T, text string, n int64) {
		for _, form := range []snowflake.Form{snowflake.Prefixed("usr"), snowflake.Masked("usr", mask16)} {
			id, err := form.Parse(text)
			if err == nil && must.Get(form.Format(id)) != text {
				t.Errorf("%q is a second spelling of %d", text, id)
			}
			if err != nil && (!errors.Is(err, snowflake.ErrInvalidID) || !strings.Contains(err.Error(), "want usr_")) {
				t.Errorf("%q: %v", text, err)
			}
			if id := snowflake.ID(n & math.MaxInt64); must.Get(form.Parse(must.Get(form.Format(id)))) != id {
				t.Errorf("%d does not come back", id)
			}
		}
		var key userID
		if err := key.UnmarshalJSON([]byte(text)); err != nil && (!errors.Is(err, snowflake.ErrInvalidID) || !key.IsZero()) {
			t.Errorf("as JSON, %q: %v, %v", text, key, err)
		}
	})
}
