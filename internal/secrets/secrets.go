// Package secrets reads the list of secrets behind masked keys, as in "OLD,NEW@ID".
//
// An entry's start is the first ID that it serves. Entries with the same start
// form a span, which reaches up to the next greater start. The first entry of a
// span writes its keys, and all its entries read them. No entry serves an ID
// outside its span.
package secrets

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Entry is one secret of a list.
type Entry struct {
	Secret []byte // 16, 24 or 32 bytes
	Start  int64  // 0 for an entry without "@"
}

const wantSecret = "want 32, 48 or 64 hexadecimal digits"

// Parse reads entries with commas or white space between them. It returns them in
// the order given: there is at least one, the first starts at 0, and the starts
// never descend. Its errors show no part of the text.
func Parse(text string) ([]Entry, error) {
	var list []Entry
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		entry, err := parseEntry(field)
		if err == nil {
			err = checkOrder(list, entry)
		}
		if err != nil {
			return nil, fmt.Errorf("secret %d %w", len(list)+1, err)
		}
		list = append(list, entry)
	}
	if len(list) == 0 {
		return nil, errors.New("the secret is empty; " + wantSecret)
	}
	return list, nil
}

func parseEntry(field string) (Entry, error) {
	digits, start, hasStart := strings.Cut(field, "@")
	if n := len(digits); n != 32 && n != 48 && n != 64 {
		return Entry{}, fmt.Errorf("has %d characters; %s", n, wantSecret)
	}
	secret, err := hex.DecodeString(digits)
	if err != nil {
		return Entry{}, errors.New("has a character other than 0-9 and a-f; " + wantSecret)
	}
	if !hasStart {
		return Entry{Secret: secret}, nil
	}
	id, err := strconv.ParseUint(start, 10, 63)
	if err != nil {
		return Entry{}, errors.New(`has no ID after its "@"; want a decimal ID, as "pgsnow secret --from TIME" prints it`)
	}
	return Entry{Secret: secret, Start: int64(id)}, nil
}

// checkOrder reports why entry cannot follow the list.
func checkOrder(list []Entry, entry Entry) error {
	switch n := len(list); {
	case n == 0 && entry.Start > 0:
		return errors.New("has a start, so the IDs below it have no secret; keep the earlier secrets in front, as in OLD,NEW@ID")
	case n > 0 && entry.Start < list[n-1].Start:
		return fmt.Errorf(`starts before secret %d; put the secrets without "@" first, and the others in the order of their starts`, n)
	}
	return nil
}
