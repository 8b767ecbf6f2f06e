// Package rule holds what every store shares: the checks on events and windows,
// and the hash.
//
// Times are int64 microseconds since 1970.
package rule

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/scope"
)

// MinTime and MaxTime bound every time that a store holds, so that one fits in
// 59 bits with its sign. They are more than 9,000 years from 1970.
const (
	MinTime = -1 << 58
	MaxTime = 1<<58 - 1
)

// Hash spreads a key's bits, since a Snowflake ID's own are far from random.
// It is the output function of SplitMix64: a bijection, so it merges no keys.
// Stored sketches, buckets and points depend on it, so it can never change.
func Hash(key rolling.Key) uint64 {
	h := uint64(key) + 0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

// A Rule is a checked policy with its defaults filled in.
type Rule struct {
	rolling.Policy
}

// New checks a policy and fills in its defaults.
func New(p rolling.Policy) (Rule, error) {
	if p.Retention < 0 {
		return Rule{}, fmt.Errorf("%w: Retention is %v; make it positive, or zero for 24h", rolling.ErrInvalidConfig, p.Retention)
	}
	if p.MaxSkew < 0 {
		return Rule{}, fmt.Errorf("%w: MaxSkew is %v; make it positive, or zero for 1m", rolling.ErrInvalidConfig, p.MaxSkew)
	}
	p.Retention = cmp.Or(p.Retention, 24*time.Hour)
	p.MaxSkew = cmp.Or(p.MaxSkew, time.Minute)
	if p.Now == nil {
		p.Now = time.Now
	}
	return Rule{p}, nil
}

// A Moment is one reading of the clock. Events in (Expired, Limit] are kept.
type Moment struct {
	Now, Expired, Limit int64
}

// Moment reads the clock.
func (r *Rule) Moment() (Moment, error) {
	t := r.Now()
	now := micros(t)
	m := Moment{Now: now, Expired: now - ceilMicros(r.Retention), Limit: now + r.MaxSkew.Microseconds()}
	if m.Expired < MinTime || m.Limit >= MaxTime {
		return Moment{}, fmt.Errorf("%w: the clock says year %d, which is out of range; check Policy.Now",
			rolling.ErrInvalidConfig, t.Year())
	}
	return m, nil
}

// micros is t.UnixMicro, held to the range where that could overflow.
func micros(t time.Time) int64 {
	switch s := t.Unix(); {
	case s >= MaxTime/1_000_000:
		return MaxTime
	case s <= MinTime/1_000_000:
		return MinTime
	default:
		return s*1_000_000 + int64(t.Nanosecond()/1000)
	}
}

func ceilMicros(d time.Duration) int64 { return (d - 1).Microseconds() + 1 }

// Time returns the time of e, which is now if it has none.
func (m Moment) Time(e *rolling.Event) int64 {
	if e.Time.IsZero() {
		return m.Now
	}
	return micros(e.Time)
}

// CheckTime returns [rolling.ErrFuture] if t is too far ahead.
func (m Moment) CheckTime(t int64) error {
	if t <= m.Limit {
		return nil
	}
	return fmt.Errorf("%w: %s is ahead of the clock, %s, by more than MaxSkew, %v; check the event's time and its unit",
		rolling.ErrFuture, Time(t).Format(time.RFC3339Nano), Time(m.Now).Format(time.RFC3339Nano),
		time.Duration(m.Limit-m.Now)*time.Microsecond)
}

// Time converts microseconds to a time in UTC.
func Time(t int64) time.Time { return time.UnixMicro(t).UTC() }

// Admit reads the clock, and checks that all of events may be added to s.
func (r *Rule) Admit(s scope.Scope, events []rolling.Event) (Moment, error) {
	if s.IsGlobal() {
		return Moment{}, fmt.Errorf("%w: %v is the union of the others; add to one of those", rolling.ErrGlobal, s)
	}
	m, err := r.Moment()
	for i := 0; err == nil && i < len(events); i++ {
		err = m.CheckTime(m.Time(&events[i]))
	}
	return m, err
}

// An Entry is a key's latest time.
type Entry struct {
	Key  rolling.Key
	Time int64
}

// A Window is a question: which keys have a latest time after Start?
type Window struct {
	Moment
	Start int64
}

// Window reads the clock and returns the window of length d that ends now.
func (r *Rule) Window(d time.Duration) (Window, error) {
	if d <= 0 {
		return Window{}, fmt.Errorf("%w: %v; make it positive", rolling.ErrWindow, d)
	}
	if d > r.Retention {
		return Window{}, fmt.Errorf("%w: %v is longer than the retention, %v; shorten it or raise Policy.Retention",
			rolling.ErrWindow, d, r.Retention)
	}
	m, err := r.Moment()
	return Window{m, m.Now - ceilMicros(d)}, err
}

// Result returns the answer to w.
func (w Window) Result(count int64, accuracy rolling.Accuracy, relativeError float64) rolling.Result {
	return rolling.Result{
		Count: count, Accuracy: accuracy, RelativeError: relativeError,
		Start: Time(w.Start), End: Time(w.Now),
	}
}

// Slice returns the k for which t is in (k*width, (k+1)*width]. Slices are open
// on the left as windows are, so a window that starts on an edge is whole slices.
func Slice(t, width int64) int64 {
	if t > 0 {
		return (t - 1) / width
	}
	return t/width - 1
}

// Widen moves the start of w back to the edge of a slice.
func (w Window) Widen(width int64) Window {
	w.Start = Slice(w.Start+1, width) * width
	return w
}

// Bucket returns which of 256 buckets a key belongs to: the top byte of its hash.
func Bucket(key rolling.Key) uint8 { return uint8(Hash(key) >> 56) }

// Names returns the app, namespace and group of s, percent-encoded as in its key.
func Names(s scope.Scope) (app, namespace, group string) {
	names := strings.Split(s.String(), "/")
	return names[0], names[1], names[2]
}

// One returns the answer of SeenMany for a single key.
func One(seen []bool, err error) (bool, error) { return err == nil && seen[0], err }
