package snowflake

import (
	"math"
	"strconv"
	"strings"
)

// Parse reads an ID in decimal. It accepts ASCII digits and nothing else: no
// sign, space or separator. Leading zeros are allowed.
//
// Its errors are [ErrInvalidID]. One for a number in floating-point form, such
// as 1.58292E+18, is an [ErrLostDigits] too.
func Parse(s string) (ID, error) {
	if id, ok := fastDecimal(s); ok {
		return id, nil
	}
	return slowDecimal(s)
}

// MustParse is [Parse] for constants and tests. It panics on an error.
func MustParse(s string) ID { return orPanic(Parse(s)) }

func orPanic[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

type text interface{ string | []byte }

func parseDecimal[T text](s T) (ID, error) {
	if id, ok := fastDecimal(s); ok {
		return id, nil
	}
	return slowDecimal(string(s))
}

// fastDecimal reads 1 to 19 digits, eight at a time, and refuses all else.
func fastDecimal[T text](s T) (ID, bool) {
	const zeros = 0x3030303030303030 // "00000000"

	// Three words of eight digit values. The words are read overlapping, and a
	// shift replaces the overlap with leading zeros.
	var high, middle, low uint64
	switch n := len(s); {
	case n > maxDigits || n == 0:
		return 0, false
	case n > 16:
		high = (word(s) ^ zeros) << (8 * uint(24-n) & 63)
		middle = word(s[n-16:]) ^ zeros
		low = word(s[n-8:]) ^ zeros
	case n > 8:
		middle = (word(s) ^ zeros) << (8 * uint(16-n) & 63)
		low = word(s[n-8:]) ^ zeros
	default:
		for i := range n {
			low = low>>8 | uint64(s[i]^'0')<<56
		}
	}

	// A byte is above 9 if its top bit is set before or after adding 0x76.
	const add, tops = 0x7676767676767676, 0x8080808080808080
	if (high|middle|low|(high+add)|(middle+add)|(low+add))&tops != 0 {
		return 0, false
	}
	v := fold(high)*1e16 + fold(middle)*1e8 + fold(low) // 19 digits fit a uint64
	return ID(v), v <= math.MaxInt64
}

// word returns the first eight bytes of s, the first byte lowest.
func word[T text](s T) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// fold returns the number whose eight digits are the bytes of w, the most
// significant lowest. It joins neighbours: into pairs, then fours, then eight.
func fold(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// slowDecimal takes what fastDecimal refused: padded IDs, and errors to explain.
func slowDecimal(s string) (ID, error) {
	switch {
	case s == "":
		return 0, invalidID(s, whyEmpty)
	case isDigits(s):
		v, err := strconv.ParseInt(s, 10, 64)
		if err != nil {
			return 0, invalidID(s, whyTooLarge)
		}
		return ID(v), nil
	case s[0] == '-' && isDigits(s[1:]):
		return 0, invalidID(s, whyNegative)
	case isRounded(s):
		return 0, lostDigits(s)
	}
	return 0, invalidID(s, "want decimal digits only")
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// exactFloats is the first integer that a float64 shares with a neighbour.
const exactFloats = 1 << 53

// isRounded reports whether s is how floating point prints a large integer:
// with an exponent, or with a decimal point or comma after more digits than a
// float64 holds.
func isRounded(s string) bool {
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(s), "e")
	whole, fraction, pointed := strings.Cut(strings.Replace(mantissa, ",", ".", 1), ".")
	if !isDigits(whole) || pointed && !isDigits(fraction) {
		return false
	}
	if scientific {
		return isDigits(strings.TrimPrefix(exponent, "+"))
	}
	v, _ := strconv.ParseUint(whole, 10, 64) // too many digits give the maximum
	return v >= exactFloats && strings.Trim(fraction, "0") == ""
}
