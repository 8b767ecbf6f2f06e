package snowflake

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding"
	"fmt"
	"io"
)

// Of is the key of one entity as a struct that holds the plain ID. It is comparable
// and takes 8 bytes. Its zero value is the zero ID, an ordinary value; for NULL use *Of[T].
//
// To the database it is the plain bigint. In JSON, logs, URLs and caches it has the
// [Form] that T gives. The keys of two entities can be neither assigned nor converted
// to each other.
//
// A library that walks a struct's fields, as BSON and mapstructure do, reads and sets
// the plain ID. So for keys that meet a request, prefer a [Key].
//
// Name the entity itself, Of[User] and not Of[*User]. For a shorter name use an
// alias, with the "=":
//
//	type UserID = snowflake.Of[User]
type Of[T Entity] struct {
	guard[T] //nolint:unused // it acts by its type alone

	// ID is the plain ID, which is never masked.
	//
	// GORM takes any slice of structs for models, and makes conditions of their
	// fields. Without an exported field, db.Where(c).Delete(&User{}, keys) would
	// drop the keys and delete every row that matches c. With the first tag that
	// call fails, and its error names the cure.
	//
	// The other tags keep request binders from setting this field directly, by a
	// parameter such as "owner.ID". There is no json tag: JSON never looks at the
	// field, and BSON and mapstructure can be told to store data by that tag.
	ID ID `gorm:"column:give a slice of keys to Where with id IN" form:"-" uri:"-" header:"-" schema:"-" query:"-" params:"-" reqHeader:"-" respHeader:"-" cookie:"-" yaml:"-" toml:"-" cbor:"-"`
}

// ParseOf reads a key in T's form, as [Form.Parse] does.
func ParseOf[T Entity](s string) (Of[T], error) {
	id, err := parseKey(formOf[T](), s)
	return Of[T]{ID: id}, err
}

// MustParseOf is [ParseOf] for tests. It panics on an error.
func MustParseOf[T Entity](s string) Of[T] { return orPanic(ParseOf[T](s)) }

// IsZero reports whether the ID is zero, as JSON's omitzero option asks.
func (k Of[T]) IsZero() bool { return k.ID == 0 }

// Compare returns -1, 0 or 1, in the order of the IDs.
func (k Of[T]) Compare(other Of[T]) int { return cmp.Compare(k.ID, other.ID) }

// Equal is ==. Without it, go-cmp would panic on every struct that holds a key.
func (k Of[T]) Equal(other Of[T]) bool { return k == other }

// String returns the key in T's form. Where [Of.MarshalText] would fail, it
// returns the error's text within "%!(" and ")".
func (k Of[T]) String() string {
	text, err := formOf[T]().Format(k.ID)
	if err != nil {
		return "%!(" + err.Error() + ")"
	}
	return text
}

// Format implements [fmt.Formatter], so that %d, %x and %#v print [Of.String] too.
//
// Package fmt calls no method on a value in an unexported field, nor for %p and
// %w, which go vet refuses for a key. There it prints the plain ID.
func (k Of[T]) Format(f fmt.State, verb rune) { formatText(f, verb, k.String()) }

// AppendText implements [encoding.TextAppender]. It allocates nothing if b has room.
func (k Of[T]) AppendText(b []byte) ([]byte, error) {
	return formOf[T]().append(b, k.ID)
}

// MarshalText implements [encoding.TextMarshaler], which makes a key a string in JSON.
func (k Of[T]) MarshalText() ([]byte, error) {
	return formOf[T]().marshal(k.ID)
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It accepts what [ParseOf]
// accepts, and leaves k unchanged on an error.
func (k *Of[T]) UnmarshalText(text []byte) error {
	return k.ID.set(parseKey(formOf[T](), text))
}

// UnmarshalJSON implements [json.Unmarshaler]. It accepts a string, and a number
// where the form reads decimal. Null and errors leave k unchanged.
func (k *Of[T]) UnmarshalJSON(data []byte) error {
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
// MessagePack. The bytes are those of [Of.MarshalText].
func (k Of[T]) MarshalBinary() ([]byte, error) { return k.MarshalText() }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler], as [Of.UnmarshalText].
func (k *Of[T]) UnmarshalBinary(data []byte) error { return k.UnmarshalText(data) }

// UnmarshalParam is [Of.UnmarshalText] for the parameters of gin and echo.
func (k *Of[T]) UnmarshalParam(s string) error {
	return k.ID.set(parseKey(formOf[T](), s))
}

// Bind is [Of.UnmarshalText] for the parameters of oapi-codegen.
func (k *Of[T]) Bind(s string) error { return k.UnmarshalParam(s) }

// MarshalGQLContext writes the key as a string, for gqlgen.
func (k Of[T]) MarshalGQLContext(_ context.Context, w io.Writer) error {
	b, err := k.AppendText(append(make([]byte, 0, maxKeyLen+2), '"'))
	if err != nil {
		return err
	}
	_, err = w.Write(append(b, '"'))
	return err
}

// UnmarshalGQLContext reads a key for gqlgen: a string, or an integer where the
// form reads decimal.
func (k *Of[T]) UnmarshalGQLContext(_ context.Context, v any) error {
	text, err := graphQLText(v)
	if err != nil {
		return err
	}
	return k.UnmarshalParam(text)
}

// guard makes each entity's key a struct of its own, so that no conversion mixes
// them. [Of] overrides all its methods. They are what is left to a type declared
// as "type UserID snowflake.Of[User]", which so fails and does not show its ID.
type guard[T Entity] struct{}

// Only a mistake calls guard's methods, so this tells the linter that they are in use.
var _ interface {
	fmt.Formatter
	encoding.TextMarshaler
	encoding.TextUnmarshaler
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	driver.Valuer
	sql.Scanner
	UnmarshalParam(string) error
	Bind(string) error
} = (*guard[Entity])(nil)

var errNoAlias = fmt.Errorf(`%w: a type defined as a snowflake.Of loses its methods; `+
	`write "type UserID = snowflake.Of[User]", with the =`, ErrInvalidForm)

func (guard[T]) Format(f fmt.State, _ rune)     { fmt.Fprintf(f, "%%!(%v)", errNoAlias) }
func (guard[T]) MarshalText() ([]byte, error)   { return nil, errNoAlias }
func (guard[T]) MarshalBinary() ([]byte, error) { return nil, errNoAlias }
func (guard[T]) Value() (driver.Value, error)   { return noRow, errNoAlias }
func (*guard[T]) UnmarshalText([]byte) error    { return errNoAlias }
func (*guard[T]) UnmarshalBinary([]byte) error  { return errNoAlias }
func (*guard[T]) UnmarshalParam(string) error   { return errNoAlias }
func (*guard[T]) Bind(string) error             { return errNoAlias }
func (*guard[T]) Scan(any) error                { return errNoAlias }
