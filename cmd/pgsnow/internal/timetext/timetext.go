// Package timetext reads times as people and programs write them. It does not
// guess: text with two readings is an error that names both.
package timetext

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	// ErrInvalid means that text is not a time.
	ErrInvalid = errors.New("not a time")
	// ErrAmbiguous means that text can be read as several times.
	ErrAmbiguous = errors.New("ambiguous time")
	// ErrDateOrder is the ambiguity of a date such as 01/02/2024, which a later
	// date may settle. It comes wrapped together with ErrAmbiguous.
	ErrDateOrder = errors.New("the order of day and month is unknown")
	// ErrZone is the ambiguity of a zone's abbreviation, such as CST or IST. It
	// comes wrapped together with ErrAmbiguous.
	ErrZone = errors.New("an abbreviation does not fix a time zone")
)

// Format settles what the text alone cannot.
type Format string

// The formats. Each affects only the spelling that it is about.
const (
	Auto      Format = "auto"
	DMY       Format = "dmy"
	MDY       Format = "mdy"
	YMD       Format = "ymd"
	Unix      Format = "unix"
	UnixMilli Format = "unix-ms"
	UnixMicro Format = "unix-us"
	UnixNano  Format = "unix-ns"
	Excel     Format = "excel"
)

// Formats returns the name of every Format.
func Formats() []string {
	return []string{
		string(Auto), string(DMY), string(MDY), string(YMD),
		string(Unix), string(UnixMilli), string(UnixMicro), string(UnixNano), string(Excel),
	}
}

// Parser reads the times of one source, and learns its order of day and month
// from them. The zero Parser is Auto, in UTC.
type Parser struct {
	Format Format
	Zone   *time.Location // of times that name none

	ruledOut   [len(dateOrders)]bool
	sawSeconds bool // a number too small or large for a spreadsheet's day count
}

// Parse reads one time. Its errors are [ErrInvalid] or [ErrAmbiguous].
func (p *Parser) Parse(s string) (time.Time, error) {
	s = strings.TrimSpace(s)
	if whole, fraction, ok := splitNumber(s); ok {
		return p.number(s, whole, fraction)
	}
	if layout := commonLayout(s); layout != "" {
		if t, err := time.ParseInLocation(layout, s, p.zone()); err == nil {
			return t, nil
		}
	}
	return p.written(s)
}

// commonLayout returns the likely layout of a time in RFC 3339 or as a database
// prints it. Package time reads those many times faster than written does.
func commonLayout(s string) string {
	n := len(s)
	if n < len(time.DateTime) || s[4] != '-' {
		return ""
	}
	layouts := [...]string{time.DateTime, time.DateTime + "Z07", time.DateTime + "Z07:00"}
	if s[10] == 'T' {
		layouts = [...]string{"2006-01-02T15:04:05", "2006-01-02T15:04:05Z07", time.RFC3339}
	}
	switch {
	case s[n-1] == 'Z' || s[n-6] == '+' || s[n-6] == '-':
		return layouts[2]
	case s[n-3] == '+' || s[n-3] == '-':
		return layouts[1]
	}
	return layouts[0]
}

// Resembles reports whether s is a time under some reading.
func Resembles(s string) bool {
	_, err := new(Parser).Parse(s)
	return !errors.Is(err, ErrInvalid)
}

// IsDate reports whether s is a date with no time of day, under some reading.
func IsDate(s string) bool { return !strings.Contains(s, ":") && Resembles(s+" 00:00") }

func (p *Parser) zone() *time.Location {
	if p.Zone == nil {
		return time.UTC
	}
	return p.Zone
}

func invalid(s, why string) error {
	return fmt.Errorf("%.60q is %w: %s", s, ErrInvalid, why)
}

func unknownSpelling(s string) error {
	return invalid(s, "want a date and time such as 2024-01-31T09:30:00Z, or a Unix time")
}
