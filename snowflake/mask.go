package snowflake

import (
	"crypto/aes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"unicode"
)

// Mask holds the secrets of [Masked] forms. One serves any number of prefixes,
// and is safe for concurrent use. Make it with [NewMask] or [ParseMask].
type Mask struct {
	// These are functions so that printing a Mask cannot show a secret.
	encrypt func(dst, src []byte)
	decrypt []func(dst, src []byte)

	scratch sync.Pool // of *scratch
}

// NewMask returns a mask that writes with key, and reads with key and otherKeys.
// Each is 16, 24 or 32 random bytes; any other length is an [ErrInvalidForm].
//
// To rotate, first deploy the new key among otherKeys, so that every replica can
// read it. Then make it the first, and keep the old one for as long as its links
// must work. Each key gives an ID another text, so compare keys and not texts.
func NewMask(key []byte, otherKeys ...[]byte) (*Mask, error) {
	m := &Mask{}
	m.scratch.New = func() any { return &scratch{tags: map[string]uint64{}} }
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

// seal returns the two halves of the encrypted block for an ID.
func (m *Mask) seal(prefix string, id ID) (high, low uint64) {
	s := m.scratch.Get().(*scratch)
	high, low = s.apply(m.encrypt, uint64(id), s.tag(prefix))
	m.scratch.Put(s)
	return high, low
}

// open undoes seal, if one of the secrets made this block for this prefix. A
// made-up block passes with odds of one in 2^65 for each secret.
func (m *Mask) open(prefix string, high, low uint64) (id ID, ok bool) {
	s := m.scratch.Get().(*scratch)
	want := s.tag(prefix)
	for _, decrypt := range m.decrypt {
		if plain, tag := s.apply(decrypt, high, low); tag == want && ID(plain) >= 0 {
			id, ok = ID(plain), true
			break
		}
	}
	m.scratch.Put(s)
	return id, ok
}

// scratch is one goroutine's working memory. It is pooled because a block that
// is passed to a cipher cannot stay on the stack.
type scratch struct {
	block [aes.BlockSize]byte
	tags  map[string]uint64 // by prefix, since hashing costs more than all the rest
}

// maxTags bounds the memory of a tool that takes its prefixes from input.
const maxTags = 1024

// tag returns the first eight bytes of the prefix's SHA-256.
func (s *scratch) tag(prefix string) uint64 {
	tag, known := s.tags[prefix]
	if !known {
		if len(s.tags) == maxTags {
			clear(s.tags)
		}
		sum := sha256.Sum256([]byte(prefix))
		tag = binary.BigEndian.Uint64(sum[:])
		s.tags[strings.Clone(prefix)] = tag
	}
	return tag
}

func (s *scratch) apply(cipher func(dst, src []byte), high, low uint64) (uint64, uint64) {
	binary.BigEndian.PutUint64(s.block[:8], high)
	binary.BigEndian.PutUint64(s.block[8:], low)
	cipher(s.block[:], s.block[:])
	return binary.BigEndian.Uint64(s.block[:8]), binary.BigEndian.Uint64(s.block[8:])
}
