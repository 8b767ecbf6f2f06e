package snowflake

import (
	"fmt"
	"strings"
	"unsafe"
)

// Form is how an entity's keys are written outside the database. The zero Form
// is decimal, as an [ID] is. [Prefixed] and [Masked] make the others.
//
// A form's text is a stored format: the same prefix, secret and ID give the same
// text in every version of this package.
type Form struct {
	// Four words are the most that the compiler keeps in registers, so mask also tells the kind of form.
	prefix       string
	mask         *Mask  // nil for decimal, and unmasked for prefixed
	decimalBelow uint64 // a prefixed or masked form also reads decimal IDs below this
}

// These stand for the mask of a prefixed form, and of a masked form that was given none.
var unmasked, missingMask Mask

const (
	maxPrefixLen   = 63
	prefixedDigits = crockfordLen
	maskedDigits   = 2 * crockfordLen
	maxKeyLen      = maxPrefixLen + len("_") + maskedDigits
)

// Prefixed returns the form usr_1asd13xh1f800: the prefix, "_", and the ID's 13
// [Crockford] characters in lower case. It sorts as the IDs do and hides nothing.
//
// A prefix is up to 63 of a-z, 0-9 and _, with a letter first and no _ last.
// With any other, writing or reading a key is an [ErrInvalidForm].
func Prefixed(prefix string) Form { return Form{prefix: prefix, mask: &unmasked} }

// Masked returns the form usr_6n6x88tv1n1jeh3hv5m1rwhf7r: a prefix as for
// [Prefixed], "_", and 26 characters that hide the ID's time, worker and order.
// Without the secret, nobody can guess a key or move one to another prefix. That
// is no access check: whoever was shown a key can use it.
//
// The characters are one AES block in Crockford's base 32, big-endian after two
// zero bits. The block encrypts the ID's 8 big-endian bytes, followed by the
// first 8 bytes of the prefix's SHA-256.
//
// With a nil mask, writing or reading a key is an [ErrInvalidForm].
func Masked(prefix string, mask *Mask) Form {
	if mask == nil {
		mask = &missingMask
	}
	return Form{prefix: prefix, mask: mask}
}

// AcceptDecimal returns a Form that writes as f does, and also reads decimal for
// IDs up to last. So links from before a change of form keep working. Their rows
// stay guessable, and later rows do not. A decimal form reads every ID regardless.
func (f Form) AcceptDecimal(last ID) Form {
	f.decimalBelow = 0
	if last >= 0 {
		f.decimalBelow = uint64(last) + 1
	}
	return f
}

// Format returns id as text in f. It is for tools that learn the form at run
// time; a program's own keys are a [Key].
func (f Form) Format(id ID) (string, error) {
	text, err := f.marshal(id)
	return unsafe.String(unsafe.SliceData(text), len(text)), err // nothing else holds text
}

// Parse reads what [Form.Format] writes. A prefixed or masked key has one
// spelling, so upper case and spaces are refused. Wrong text is an
// [ErrInvalidID] that names the prefix. A masked form's errors never repeat the
// text, which could be the plain ID.
func (f Form) Parse(s string) (ID, error) { return parseKey(f, s) }

func (f Form) isDecimal() bool { return f.mask == nil }
func (f Form) isMasked() bool  { return f.mask != nil && f.mask != &unmasked }

// digits returns how many characters follow the prefix and its "_".
func (f Form) digits() int {
	if f.isMasked() {
		return maskedDigits
	}
	return prefixedDigits
}

// check reports what is wrong with a prefixed or masked form.
func (f Form) check() error {
	if !isPrefix(f.prefix) {
		return fmt.Errorf(`%w: prefix %s: want up to %d of a-z, 0-9 and _, with a letter first and no _ last, such as "usr"`,
			ErrInvalidForm, quote(f.prefix), maxPrefixLen)
	}
	if f.isMasked() && f.mask.spans == nil {
		return fmt.Errorf("%w: prefix %s has no mask; make one with NewMask or ParseMask before the first key is written or read",
			ErrInvalidForm, quote(f.prefix))
	}
	return nil
}

// checkFor reports why a prefixed or masked form cannot write id.
func (f Form) checkFor(id ID) error {
	if id < 0 {
		return errNegativeKey
	}
	return f.check()
}

func isPrefix(s string) bool {
	if s == "" || len(s) > maxPrefixLen || s[0] < 'a' || s[len(s)-1] == '_' {
		return false
	}
	for i := range len(s) {
		if c := s[i]; (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_' {
			return false
		}
	}
	return true
}

// marshal returns id's text in a new slice.
func (f Form) marshal(id ID) ([]byte, error) {
	if f.isDecimal() {
		return id.MarshalText()
	}
	if err := f.checkFor(id); err != nil {
		return nil, err
	}
	n := len(f.prefix)
	text := make([]byte, n+1+f.digits())
	copy(text, f.prefix)
	text[n] = '_'
	if f.isMasked() {
		f.mask.seal((*[maskedDigits]byte)(text[n+1:]), f.prefix, id)
	} else {
		putGroup(text[n+1:], 0, uint64(id))
	}
	return text, nil
}

// append is marshal without an allocation.
func (f Form) append(b []byte, id ID) ([]byte, error) {
	if f.isDecimal() {
		return id.AppendText(b)
	}
	if err := f.checkFor(id); err != nil {
		return b, err
	}
	b = append(append(b, f.prefix...), '_')
	if !f.isMasked() {
		b = append(b, make([]byte, prefixedDigits)...)
		putGroup(b[len(b)-prefixedDigits:], 0, uint64(id))
		return b, nil
	}
	digits := scratch.Get().(*[maskedDigits]byte)
	f.mask.seal(digits, f.prefix, id)
	b = append(b, digits[:]...)
	scratch.Put(digits)
	return b, nil
}

func parseKey[T text](f Form, s T) (ID, error) {
	if f.isDecimal() {
		return parseDecimal(s)
	}
	if err := f.check(); err != nil {
		return 0, err
	}
	n := len(f.prefix)
	if len(s) != n+1+f.digits() || string(s[:n]) != f.prefix || s[n] != '_' {
		if id, ok := fastDecimal(s); ok && uint64(id) < f.decimalBelow {
			return id, nil
		}
		return 0, f.refuse(string(s[:min(len(s), 2*maxKeyLen)]))
	}

	// In both forms the first group is two zero bits and 63 others.
	digits := s[n+1:]
	top, first, ok := parseGroup(digits)
	if !ok || top != 0 || first>>63 != 0 {
		return 0, f.refuse(string(s))
	}
	if !f.isMasked() {
		return ID(first), nil
	}
	if top, low, ok := parseGroup(digits[crockfordLen:]); ok {
		if id, ok := f.mask.open(f.prefix, first<<1|top, low); ok {
			return id, nil
		}
	}
	return 0, f.refuse(string(s))
}

// refuse returns the error for text that is no key of a prefixed or masked form.
func (f Form) refuse(s string) error {
	cut := strings.LastIndexByte(s, '_')
	prefix, digits := s[:max(cut, 0)], s[cut+1:]
	why := "it is mistyped, or was not made here"
	switch {
	case s == "":
		why = whyEmpty
	case isDigits(s):
		why = "it is a plain number"
	case prefix == f.prefix && len(digits) != f.digits():
		why = "it has the wrong length"
	case prefix != f.prefix && isPrefix(prefix) && !strings.ContainsAny(prefix, "0123456789"): // digits could spell an ID
		why = "it starts with " + prefix + "_"
	case s != strings.ToLower(s):
		why = "it has upper-case letters"
	}
	return f.hide(invalidID(s, fmt.Sprintf("%s; want %s_ and %d characters", why, f.prefix, f.digits())))
}
