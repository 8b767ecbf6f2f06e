// Package scope names whose data something is: an app, a namespace and a group.
//
// Make a [Scope] once, at the edge of a program, with [New] or [FromHeader].
// From there it travels as a value or in a context, and to the next service in
// HTTP headers or gRPC metadata.
package scope

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// The names that stand in for empty ones. Apart from these and [Global], names
// that start with two underscores are reserved.
const (
	DefaultApp       = "__default_app__"
	DefaultNamespace = "__default_ns__"
	DefaultGroup     = "__default_gp__"
)

// Global is the namespace that asks for the union over all namespaces of an app and group.
const Global = "__global__"

// MaxNameLength is the most bytes that an app, a namespace or a group may have.
const MaxNameLength = 256

var (
	// ErrTooLong is returned for a name of more than [MaxNameLength] bytes.
	ErrTooLong = errors.New("scope name too long")
	// ErrReserved is returned for a name that starts with two underscores and
	// has no meaning in its place.
	ErrReserved = errors.New("reserved scope name")
)

// A Scope is an app, a namespace and a group. The zero value is the default
// scope. Every Scope is valid and normalised, so two are the same scope exactly
// when they are ==.
type Scope struct {
	app, namespace, group string // empty for the default
}

// New returns the scope with these names, an empty one standing for its default.
// A name may hold any bytes and is kept as it is, letter case and spaces
// included. New does not allocate unless it fails.
func New(app, namespace, group string) (Scope, error) {
	var s Scope
	var err error
	if s.app, err = normalise("app", app, DefaultApp); err != nil {
		return Scope{}, err
	}
	if namespace == Global {
		s.namespace = Global
	} else if s.namespace, err = normalise("namespace", namespace, DefaultNamespace); err != nil {
		return Scope{}, err
	}
	if s.group, err = normalise("group", group, DefaultGroup); err != nil {
		return Scope{}, err
	}
	return s, nil
}

// MustNew is like [New] but panics on an error. It is for names that are constants.
func MustNew(app, namespace, group string) Scope {
	s, err := New(app, namespace, group)
	if err != nil {
		panic(err)
	}
	return s
}

func normalise(part, name, defaultName string) (string, error) {
	switch {
	case name == defaultName:
		return "", nil
	case len(name) > MaxNameLength:
		return "", fmt.Errorf("%w: the %s that starts %.20q has %d bytes; use at most %d",
			ErrTooLong, part, name, len(name), MaxNameLength)
	case strings.HasPrefix(name, "__"):
		return "", fmt.Errorf("%w: %s %q; choose one that does not start with two underscores",
			ErrReserved, part, name)
	}
	return name, nil
}

// App returns the app's name, which is never empty.
func (s Scope) App() string { return cmp.Or(s.app, DefaultApp) }

// Namespace returns the namespace's name, which is never empty.
func (s Scope) Namespace() string { return cmp.Or(s.namespace, DefaultNamespace) }

// Group returns the group's name, which is never empty.
func (s Scope) Group() string { return cmp.Or(s.group, DefaultGroup) }

// Global returns the union of s's app and group over all namespaces.
func (s Scope) Global() Scope {
	s.namespace = Global
	return s
}

// IsGlobal reports whether s's namespace is [Global].
func (s Scope) IsGlobal() bool { return s.namespace == Global }

// String returns "app/namespace/group", in which every byte of a name other
// than an ASCII letter, a digit or one of "-._~" is percent-encoded. Different
// scopes give different strings and the form never changes, so it can be a key.
func (s Scope) String() string {
	return escape(s.App()) + "/" + escape(s.Namespace()) + "/" + escape(s.Group())
}

// MarshalText returns the form of [Scope.String], so that a scope survives JSON.
func (s Scope) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the form of [Scope.String]. After an error s is unchanged.
func (s *Scope) UnmarshalText(text []byte) error {
	names := strings.SplitN(string(text), "/", 4)
	if len(names) != 3 {
		return fmt.Errorf("invalid scope %.60q: want app/namespace/group, with a slash inside a name as %%2F", text)
	}
	for i, name := range names {
		var err error
		if names[i], err = url.PathUnescape(name); err != nil {
			return fmt.Errorf("invalid scope %.60q: %w; write a percent sign as %%25", text, err)
		}
	}
	read, err := New(names[0], names[1], names[2])
	if err == nil {
		*s = read
	}
	return err
}

// escape differs from a query's escaping only in how it writes a space.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }
