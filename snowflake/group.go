package snowflake

import "encoding/binary"

// A group is 13 characters of 5 bits each: one top bit and 64 others. A prefixed
// key has one group and a masked key two. The functions have no loop, for speed.
const groupAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"

var (
	groupValues = &newAlphabet(groupAlphabet).values

	// groupPairs holds the two characters of every 10 bits, the first in the low byte.
	groupPairs = func() (pairs [1024]uint16) {
		for i := range pairs {
			pairs[i] = uint16(groupAlphabet[i>>5]) | uint16(groupAlphabet[i&31])<<8
		}
		return pairs
	}()
)

// putGroup writes the first 13 bytes of dst.
func putGroup(dst []byte, top, v uint64) {
	_ = dst[crockfordLen-1]
	dst[0] = groupAlphabet[(top<<4|v>>60)&31]
	binary.LittleEndian.PutUint16(dst[1:], groupPairs[v>>50&1023])
	binary.LittleEndian.PutUint16(dst[3:], groupPairs[v>>40&1023])
	binary.LittleEndian.PutUint16(dst[5:], groupPairs[v>>30&1023])
	binary.LittleEndian.PutUint16(dst[7:], groupPairs[v>>20&1023])
	binary.LittleEndian.PutUint16(dst[9:], groupPairs[v>>10&1023])
	binary.LittleEndian.PutUint16(dst[11:], groupPairs[v&1023])
}

// parseGroup reads the first 13 characters of s.
func parseGroup[T text](s T) (top, v uint64, ok bool) {
	_ = s[crockfordLen-1]
	values := groupValues
	// A character outside the alphabet gives all ones, and so sets the highest bit of rest.
	digit := func(c byte) uint64 { return uint64(values[c]) - 1 }
	first := digit(s[0])
	rest := digit(s[1])<<55 | digit(s[2])<<50 | digit(s[3])<<45 | digit(s[4])<<40 | digit(s[5])<<35 | digit(s[6])<<30 |
		digit(s[7])<<25 | digit(s[8])<<20 | digit(s[9])<<15 | digit(s[10])<<10 | digit(s[11])<<5 | digit(s[12])
	return first >> 4, first<<60 | rest, (first|rest)>>63 == 0
}
