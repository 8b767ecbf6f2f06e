package snowflake

import (
	"crypto/aes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// Mask holds the secrets of [Masked] forms. One serves any number of prefixes,
// and is safe for concurrent use. Make it with [NewMask] or [ParseMask].
type Mask struct {
	// These are functions so that printing a Mask cannot show a secret.
	encrypt func(dst, src []byte)
	decrypt []func(dst, src []byte)

	tags [64]atomic.Pointer[knownTag] // a hash table of lists, by prefix
}

// NewMask returns a mask that writes with key, and reads with key and otherKeys.
// Each is 16, 24 or 32 random bytes; any other length is an [ErrInvalidForm].
//
// To rotate, first deploy the new key among otherKeys, so that every replica can
// read it. Then make it the first, and keep the old one for as long as its links
// must work. Each key gives an ID another text, so compare keys and not texts.
func NewMask(key []byte, otherKeys ...[]byte) (*Mask, error) {
	m := &Mask{}
	for i, secret := range append([][]byte{key}, otherKeys...) {
		block, err := aes.NewCipher(secret)
		if err != nil {
			return nil, fmt.Errorf("%w: secret %d has %d bytes; want 16, 24 or 32, or use ParseMask for hexadecimal text",
				ErrInvalidForm, i+1, len(secret))
		}
		if i == 0 {
			m.encrypt = block.Encrypt
		}
		m.decrypt = append(m.decrypt, block.Decrypt)
	}
	return m, nil
}

// ParseMask is [NewMask] for secrets as a variable or a file holds them: each in
// hexadecimal, with commas or white space between them. The first one writes.
// Its errors are [ErrInvalidForm], and show no part of a secret.
func ParseMask(secrets string) (*Mask, error) {
	const want = "want 32, 48 or 64 hexadecimal digits"
	var keys [][]byte
	for secret := range strings.FieldsFuncSeq(secrets, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		key, err := hex.DecodeString(secret)
		if n := len(secret); n != 32 && n != 48 && n != 64 {
			return nil, fmt.Errorf("%w: secret %d has %d characters; %s", ErrInvalidForm, len(keys)+1, n, want)
		} else if err != nil {
			return nil, fmt.Errorf("%w: secret %d has a character other than 0-9 and a-f; %s", ErrInvalidForm, len(keys)+1, want)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%w: the secret is empty; %s", ErrInvalidForm, want)
	}
	return NewMask(keys[0], keys[1:]...)
}

// scratch lends buffers to a cipher, since one that is passed to it cannot stay on the stack.
var scratch = sync.Pool{New: func() any { return new([maskedDigits]byte) }}

// seal writes the characters of an ID. It builds the block in their place.
func (m *Mask) seal(digits *[maskedDigits]byte, prefix string, id ID) {
	high, low := crypt(m.encrypt, digits[:aes.BlockSize], uint64(id), m.tag(prefix))
	putGroup(digits[:], 0, high>>1)
	putGroup(digits[crockfordLen:], high&1, low)
}

// open returns the ID in a block, if one of the secrets made it for this prefix.
// A made-up block passes with odds of one in 2^65 for each secret.
func (m *Mask) open(prefix string, high, low uint64) (ID, bool) {
	buf := scratch.Get().(*[maskedDigits]byte)
	defer scratch.Put(buf)
	want := m.tag(prefix)
	for _, decrypt := range m.decrypt {
		if plain, tag := crypt(decrypt, buf[:aes.BlockSize], high, low); tag == want && ID(plain) >= 0 {
			return ID(plain), true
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
