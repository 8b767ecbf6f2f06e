package snowflake

import (
	"crypto/aes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	secretlist "github.com/pgsnow/pgsnow/internal/secrets"
)

// Mask holds the secrets of [Masked] forms. One serves any number of prefixes,
// and is safe for concurrent use. Make it with [NewMask] or [ParseMask].
type Mask struct {
	spans []span // the newest first, since most keys in use are recent

	tags [64]atomic.Pointer[knownTag] // a hash table of lists, by prefix
}

// span is a range of IDs with its secrets. A mask's spans hold each ID exactly once.
type span struct {
	first, last ID

	// These are functions so that printing a Mask cannot show a secret.
	encrypt func(dst, src []byte)
	decrypt []func(dst, src []byte) // the first one undoes encrypt
}

// NewMask returns a mask that writes with key, and reads with key and otherKeys.
// Each is 16, 24 or 32 random bytes; any other length is an [ErrInvalidForm].
//
// To give a secret a start, so that a rotation changes no key, use [ParseMask].
func NewMask(key []byte, otherKeys ...[]byte) (*Mask, error) {
	list := []secretlist.Entry{{Secret: key}}
	for _, other := range otherKeys {
		list = append(list, secretlist.Entry{Secret: other})
	}
	return newMask(list)
}

// ParseMask reads secrets as a variable or a file holds them: each in hexadecimal,
// with commas or white space between them. Its errors are [ErrInvalidForm], and
// show no part of a secret.
//
// In "OLD,NEW@ID", NEW masks the IDs from ID on, and OLD those below. That is how
// to rotate: no existing key changes, and OLD cannot forge the key of a later row.
// The command "pgsnow secret --from TIME" prints such an entry. Every replica must
// have it before that time, and its start must never move afterwards.
//
// Where secrets have the same start, or none, the first one writes and all read.
// That is how to replace a secret that has leaked. Deploy "OLD,NEW", so that every
// replica can read NEW's keys, then "NEW,OLD", and at last "NEW". Each of OLD's
// keys then has another text.
func ParseMask(secrets string) (*Mask, error) {
	list, err := secretlist.Parse(secrets)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidForm, err)
	}
	return newMask(list)
}

// newMask takes a list whose starts begin at 0 and never descend.
func newMask(list []secretlist.Entry) (*Mask, error) {
	var spans []span
	for i, entry := range list {
		block, err := aes.NewCipher(entry.Secret)
		if err != nil {
			return nil, fmt.Errorf("%w: secret %d has %d bytes; want 16, 24 or 32, or use ParseMask for hexadecimal text",
				ErrInvalidForm, i+1, len(entry.Secret))
		}
		if i == 0 || entry.Start > list[i-1].Start {
			if i > 0 {
				spans[len(spans)-1].last = ID(entry.Start - 1)
			}
			spans = append(spans, span{first: ID(entry.Start), last: math.MaxInt64, encrypt: block.Encrypt})
		}
		newest := &spans[len(spans)-1]
		newest.decrypt = append(newest.decrypt, block.Decrypt)
	}
	slices.Reverse(spans)
	return &Mask{spans: spans}, nil
}

// scratch lends buffers to a cipher, since one that is passed to it cannot stay on the stack.
var scratch = sync.Pool{New: func() any { return new([maskedDigits]byte) }}

// seal writes the characters of an ID that is not negative. It builds the block in their place.
func (m *Mask) seal(digits *[maskedDigits]byte, prefix string, id ID) {
	i := 0
	for id < m.spans[i].first {
		i++
	}
	high, low := crypt(m.spans[i].encrypt, digits[:aes.BlockSize], uint64(id), m.tag(prefix))
	putGroup(digits[:], 0, high>>1)
	putGroup(digits[crockfordLen:], high&1, low)
}

// open returns the ID in a block, if one of that ID's secrets made it for this prefix.
// A made-up block passes with odds of one in 2^65 for each secret.
func (m *Mask) open(prefix string, high, low uint64) (ID, bool) {
	buf := scratch.Get().(*[maskedDigits]byte)
	defer scratch.Put(buf)
	want := m.tag(prefix)
	for _, span := range m.spans {
		for _, decrypt := range span.decrypt {
			plain, tag := crypt(decrypt, buf[:aes.BlockSize], high, low)
			if id := ID(plain); tag == want && span.first <= id && id <= span.last {
				return id, true
			}
		}
	}
	return 0, false
}

// crypt passes a block's two halves through the cipher, by way of buf.
func crypt(cipher func(dst, src []byte), buf []byte, high, low uint64) (uint64, uint64) {
	binary.BigEndian.PutUint64(buf[:8], high)
	binary.BigEndian.PutUint64(buf[8:], low)
	cipher(buf, buf)
	return binary.BigEndian.Uint64(buf[:8]), binary.BigEndian.Uint64(buf[8:])
}

// knownTag is an entry of a list, and never changes.
type knownTag struct {
	prefix string
	tag    uint64
	next   *knownTag
}

// tag returns the first eight bytes of the prefix's SHA-256. It remembers them,
// since the hash costs more than all the rest.
func (m *Mask) tag(prefix string) uint64 {
	const maxList = 16 // bounds the memory of a tool that takes its prefixes from input

	var hash uint
	for i := range len(prefix) {
		hash = hash*31 + uint(prefix[i])
	}
	list := &m.tags[hash%uint(len(m.tags))]
	first, length := list.Load(), 0
	for known := first; known != nil; known = known.next {
		if known.prefix == prefix {
			return known.tag
		}
		length++
	}
	sum := sha256.Sum256([]byte(prefix))
	tag := binary.BigEndian.Uint64(sum[:])
	if length < maxList {
		list.CompareAndSwap(first, &knownTag{strings.Clone(prefix), tag, first}) // if it loses, the next call adds it
	}
	return tag
}
