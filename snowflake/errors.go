package snowflake

import (
	"errors"
	"fmt"
	"strconv"
)

// Errors of this package wrap these. Test for them with [errors.Is].
var (
	// ErrInvalidID means that a text, JSON or database value is not an ID.
	ErrInvalidID = errors.New("invalid ID")

	// ErrLostDigits means that a value has been through floating point, as in
	// a spreadsheet or JavaScript, and may no longer be the ID that it was.
	// Such an error is an [ErrInvalidID] too.
	ErrLostDigits = errors.New("digits were lost")

	// ErrInvalidForm means that a [Form] has a malformed prefix or no mask, or
	// that a secret is malformed. It is the program's fault, where an
	// [ErrInvalidID] is the input's.
	ErrInvalidForm = errors.New("invalid ID form")

	// ErrInvalidEncoding means that a name or a value is not an [Encoding].
	ErrInvalidEncoding = errors.New("invalid encoding")

	// ErrInvalidLayout means that a [Layout] is malformed, or cannot do what
	// was asked of it, such as mint or hold a given worker.
	ErrInvalidLayout = errors.New("invalid layout")

	// ErrTimeRange means that a time is before a layout's epoch or past its end.
	ErrTimeRange = errors.New("time outside the layout")
)

const (
	whyEmpty    = "it is empty"
	whyNegative = "an ID is never negative"
	whyTooLarge = "it is above the largest ID, 9223372036854775807"
)

// valueError is an [ErrInvalidID] about a value. It keeps the value apart from
// the reason, so that a masked form can leave the value out.
type valueError struct {
	quoted string // the value; empty if it is hidden
	why    string
	lost   bool // whether this is an ErrLostDigits too
}

func (e *valueError) Error() string {
	if e.quoted == "" {
		return fmt.Sprintf("%v: %s", ErrInvalidID, e.why)
	}
	return fmt.Sprintf("%v %s: %s", ErrInvalidID, e.quoted, e.why)
}

func (e *valueError) Unwrap() error        { return ErrInvalidID }
func (e *valueError) Is(target error) bool { return e.lost && target == ErrLostDigits }

func invalidID(text, why string) error { return &valueError{quoted: quote(text), why: why} }

func lostDigits(text string) error {
	return &valueError{quoted: quote(text), lost: true, why: ErrLostDigits.Error() +
		" in floating point, as in a spreadsheet or JavaScript; take the ID from its source again and keep it as text"}
}

// hide returns err without the value that it quotes, if f is masked.
func (f Form) hide(err error) error {
	if e, ok := errors.AsType[*valueError](err); ok && f.isMasked() {
		return &valueError{why: e.why, lost: e.lost}
	}
	return err
}

// hideFor is hide in T's form. Without an error it does not ask for the form.
func hideFor[T Entity](err error) error {
	if err == nil {
		return nil
	}
	return formOf[T]().hide(err)
}

// quote returns text in quotes, cut short so that input cannot flood a log.
func quote(text string) string {
	const limit = 48
	if len(text) > limit {
		return strconv.Quote(text[:limit]) + "..."
	}
	return strconv.Quote(text)
}
