package snowflake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
)

// Key is the key of one entity. Its value is its public text, in the [Form] that
// T gives, and only the database sees the plain bigint. So a library that knows
// nothing of this package treats a key as a string, and can neither show its ID
// nor set it.
//
// A key that was converted from a string, or set by such a library, is unchecked.
// If its text is wrong, [Key.ID] and every query that it is passed to fail with
// an [ErrInvalidID].
//
// The zero value is no key. As text it reads and writes as empty, and SQL refuses
// it. For NULL use *Key[T]. Keys can be compared with ==, but < does not give the
// order of their IDs: use [Key.Compare].
//
// Name the entity itself, Key[User] and not Key[*User]. For a shorter name use an
// alias. Without the "=" the type would be a plain string, which takes and shows
// plain IDs:
//
//	type UserID = snowflake.Key[User]
type Key[T Entity] string

// KeyOf returns the key of an ID. It fails only for a negative ID, and with an
// [ErrInvalidForm] where T's form has a malformed prefix or no mask.
//
// KeyOf[T](0) comes before every row, so it is the cursor of a first page.
func KeyOf[T Entity](id ID) (Key[T], error) {
	text, err := formOf[T]().Format(id)
	return Key[T](text), err
}

// ParseKey reads a key in T's form, as [Form.Parse] does. Where the form also reads
// older spellings, as with [Form.AcceptDecimal] or a replaced secret, the result has
// the present one. So two parsed keys are equal exactly when their IDs are.
func ParseKey[T Entity](s string) (Key[T], error) {
	id, err := parseKey(formOf[T](), s)
	if err != nil {
		return "", err
	}
	return KeyOf[T](id)
}

// MustKeyOf is [KeyOf] for tests. It panics on an error.
func MustKeyOf[T Entity](id ID) Key[T] { return orPanic(KeyOf[T](id)) }

// MustParseKey is [ParseKey] for tests. It panics on an error.
func MustParseKey[T Entity](s string) Key[T] { return orPanic(ParseKey[T](s)) }

// ID returns the plain ID. Its errors are those of [ParseKey], and it also refuses
// the older spellings that ParseKey converts. Otherwise an unchecked key could
// name a row and yet differ from that row's key.
func (k Key[T]) ID() (ID, error) {
	form := formOf[T]()
	id, err := parseKey(form, string(k))
	if err != nil {
		return 0, err
	}
	var buf [maxKeyLen]byte
	if own, _ := form.append(buf[:0], id); string(own) != string(k) { // a form can write what it has read
		return 0, errOlderSpelling
	}
	return id, nil
}

var (
	errOlderSpelling error = &valueError{why: "it is not in the spelling that its form writes; read it with ParseKey"}
	errPlainNumber   error = &valueError{why: "a plain number was put in a key without a check; make the key with KeyOf"}
)

// IsZero reports whether k is empty, and so no key.
func (k Key[T]) IsZero() bool { return k == "" }

// Equal is ==.
func (k Key[T]) Equal(other Key[T]) bool { return k == other }

// Compare returns -1, 0 or 1, in the order of the IDs. Keys without an ID, such
// as the empty one, come first, in the order of their texts.
func (k Key[T]) Compare(other Key[T]) int {
	rank := func(key Key[T]) ID {
		if id, err := key.ID(); err == nil {
			return id
		}
		return -1
	}
	return cmp.Or(cmp.Compare(rank(k), rank(other)), cmp.Compare(k, other))
}

// String returns the key's text.
func (k Key[T]) String() string { return string(k) }

// Format implements [fmt.Formatter]. As with an [Of], every verb prints the text,
// with one exception. pgx puts a parameter that it cannot send into its error with
// %#v, so that verb does not repeat a text that is no key.
func (k Key[T]) Format(f fmt.State, verb rune) {
	if verb == 'v' && f.Flag('#') && k != "" {
		if _, err := k.ID(); err != nil {
			k = "<not a key>"
		}
	}
	formatText(f, verb, string(k))
}

// MarshalText implements [encoding.TextMarshaler].
//
// It makes only one check: a prefixed or masked key must not be a plain number. Some
// libraries copy a bigint into any string, and writing that would show the ID.
func (k Key[T]) MarshalText() ([]byte, error) {
	if startsWithDigit(string(k)) && k.isPlainNumber() {
		return nil, errPlainNumber
	}
	return []byte(k), nil
}

// AppendText implements [encoding.TextAppender], as [Key.MarshalText]. It allocates nothing if b has room.
func (k Key[T]) AppendText(b []byte) ([]byte, error) {
	if startsWithDigit(string(k)) && k.isPlainNumber() {
		return b, errPlainNumber
	}
	return append(b, k...), nil
}

// startsWithDigit spares a good key, which starts with a letter, the call of isPlainNumber.
func startsWithDigit(s string) bool { return s != "" && s[0]-'0' <= 9 }

func (k Key[T]) isPlainNumber() bool { return isDigits(string(k)) && !formOf[T]().isDecimal() }

// UnmarshalText implements [encoding.TextUnmarshaler]. It accepts what [ParseKey]
// accepts, and empty text as the zero key. It leaves k unchanged on an error.
func (k *Key[T]) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*k = ""
		return nil
	}
	return k.set(parseKey(formOf[T](), text))
}

// set stores the key of id unless err is set.
func (k *Key[T]) set(id ID, err error) error {
	if err != nil {
		return err
	}
	key, err := KeyOf[T](id)
	if err == nil {
		*k = key
	}
	return err
}

// UnmarshalJSON implements [json.Unmarshaler]. It accepts a string, and a number
// where the form reads decimal. Null and errors leave k unchanged.
func (k *Key[T]) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	text, err := jsonText(data)
	if err != nil {
		return hideFor[T](err)
	}
	return k.UnmarshalText(text)
}

// MarshalBinary implements [encoding.BinaryMarshaler], for go-redis, gob and
// MessagePack. The bytes are those of [Key.MarshalText].
func (k Key[T]) MarshalBinary() ([]byte, error) { return k.MarshalText() }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler], as [Key.UnmarshalText].
func (k *Key[T]) UnmarshalBinary(data []byte) error { return k.UnmarshalText(data) }

// UnmarshalParam is [Key.UnmarshalText] for the parameters of gin and echo.
func (k *Key[T]) UnmarshalParam(s string) error { return k.UnmarshalText([]byte(s)) }

// Bind is [Key.UnmarshalText] for the parameters of oapi-codegen.
func (k *Key[T]) Bind(s string) error { return k.UnmarshalParam(s) }

// MarshalGQLContext writes the key as a string, for gqlgen.
func (k Key[T]) MarshalGQLContext(_ context.Context, w io.Writer) error {
	quoted, err := json.Marshal(k) // an unchecked key may need escapes
	if err == nil {
		_, err = w.Write(quoted)
	}
	return err
}

// UnmarshalGQLContext reads a key for gqlgen: a string, or an integer where the
// form reads decimal.
func (k *Key[T]) UnmarshalGQLContext(_ context.Context, v any) error {
	text, err := graphQLText(v)
	if err != nil {
		return err
	}
	return k.UnmarshalParam(text)
}
