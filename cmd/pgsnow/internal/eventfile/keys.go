package eventfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/snowflake"
)

// maxSpellings bounds the IDs that are watched for a second letter case.
const maxSpellings = 50_000

var grouped = regexp.MustCompile(`^[1-9]\d{0,2}(?:[,'\pZ]\d{3})+$`)

// keys turns IDs into keys, so that two spellings of one ID give one key.
type keys struct {
	ignoreCase bool
	note       func(string)

	spellings map[rolling.Key]rolling.Key // from an ID in lower case to its first spelling
	noted     bool                        // of letter case

	notedMissing, sawNumber bool
}

func (k *keys) of(r entry) (rolling.Key, error) {
	id := strings.TrimRight(r.id, "\x00") // as a fixed-width export pads it
	if !isASCII(id) && utf8.ValidString(id) {
		id = norm.NFC.String(width.Fold.String(id))
	}
	switch id {
	case "":
		return 0, errors.New("the ID is empty")
	case `\N`, "NULL", "null", "NaN", "N/A", "n/a", "#N/A", "#VALUE!", "#REF!", "#DIV/0!", "<NA>", "<nil>", "<null>", "(null)", "[null]", "[NULL]":
		return 0, fmt.Errorf("the ID is missing (%s)", id)
	case "None", "nan", "NA", "nil", "undefined", "-": // these can be names too
		if !k.notedMissing {
			k.notedMissing = true
			k.note(fmt.Sprintf("line %d: %q counts as an ID; if it stands for none, remove such rows", r.line, id))
		}
	}
	if id[0] >= '0' && id[0] <= '9' {
		var err error
		if id, err = plainNumber(id); err != nil {
			return 0, err
		}
		if !k.sawNumber && table.LooksRounded(id) {
			k.note(fmt.Sprintf("line %d: %s has only zeros after its 15th digit; "+
				"if a spreadsheet rounded the IDs, the count is too low", r.line, id))
		}
		k.sawNumber = true
	}

	key, lower := rolling.Text(id), lowerCase(id)
	switch {
	case k.ignoreCase || isUUID(lower):
		return rolling.Text(lower), nil
	case !k.noted && !table.IsDigits(id):
		k.watchCase(r, key, rolling.Text(lower))
	}
	return key, nil
}

// plainNumber undoes what a spreadsheet or a data frame does to a whole number,
// where that can be done. It returns any other ID as it is.
func plainNumber(id string) (string, error) {
	// Without one of these, 12e45678 is hexadecimal and no exponent.
	if !strings.ContainsAny(id, ".,+' \u00a0\u202f") {
		return id, nil
	}
	if grouped.MatchString(id) {
		return strings.Join(strings.FieldsFunc(id, func(r rune) bool { return r < '0' || r > '9' }), ""), nil
	}
	if _, err := snowflake.Parse(id); errors.Is(err, snowflake.ErrLostDigits) {
		return "", err
	}
	for _, suffix := range [...]string{".0", ",0", ".00", ",00"} {
		if whole, ok := strings.CutSuffix(id, suffix); ok && table.IsDigits(whole) {
			return whole, nil
		}
	}
	return id, nil
}

// watchCase remarks, once, on two IDs that differ only in letter case.
func (k *keys) watchCase(r entry, key, folded rolling.Key) {
	first, seen := k.spellings[folded]
	switch {
	case seen && first != key:
		k.note(fmt.Sprintf("line %d: %.60q differs from an earlier ID only in letter case; "+
			"such IDs count apart unless you give --ignore-case", r.line, r.id))
		k.noted, k.spellings = true, nil
	case k.spellings == nil:
		k.spellings = map[rolling.Key]rolling.Key{folded: key}
	case !seen && len(k.spellings) < maxSpellings:
		k.spellings[folded] = key
	}
}

// lowerCase keeps the bytes of text that is not UTF-8, which strings.ToLower
// would merge into one replacement character.
func lowerCase(s string) string {
	if utf8.ValidString(s) {
		return strings.ToLower(s)
	}
	b := []byte(s)
	for i, c := range b {
		if c >= 'A' && c <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}

func isUUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' &&
		strings.Trim(s, "0123456789abcdef-") == ""
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}
