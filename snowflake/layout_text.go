package snowflake

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// namedLayouts are stored by name in databases and configs: never change one.
// Discord, Instagram, Mastodon, pgEdge and TSID give their time the sign bit
// too. An ID cannot use it, so each has one time bit fewer here.
var namedLayouts = [...]struct {
	name   string
	layout Layout
}{
	{"default", Layout{EpochMillis: 1567906170596, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12}},
	{"javascript", Layout{EpochMillis: 1735689600000, TickMillis: 1, TimeBits: 40, WorkerBits: 6, SequenceBits: 7}},
	{"twitter", Layout{EpochMillis: 1288834974657, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12, DatacenterBits: 5}},
	{"discord", Layout{EpochMillis: 1420070400000, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12, DatacenterBits: 5}},
	{"instagram", Layout{EpochMillis: 1314220021721, TickMillis: 1, TimeBits: 40, WorkerBits: 13, SequenceBits: 10}},
	{"sonyflake", Layout{EpochMillis: 1409529600000, TickMillis: 10, TimeBits: 39, WorkerBits: 16, SequenceBits: 8, SequenceFirst: true}},
	{"sonyflake2", Layout{EpochMillis: 1735689600000, TickMillis: 10, TimeBits: 39, WorkerBits: 16, SequenceBits: 8, SequenceFirst: true}},
	{"mastodon", Layout{EpochMillis: 0, TickMillis: 1, TimeBits: 47, WorkerBits: 0, SequenceBits: 16}},
	{"pgedge", Layout{EpochMillis: 1672531200000, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12}},
	{"tsid", Layout{EpochMillis: 1577836800000, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12}},
}

const (
	customExample      = "epoch=2024-01-01T00:00:00Z,time=41,worker=10,sequence=12"
	orderWorkerFirst   = "time-worker-sequence"
	orderSequenceFirst = "time-sequence-worker"
)

// DefaultLayout returns 41 bits of milliseconds since 2019-09-08T01:29:30.596Z,
// 10 of worker and 12 of sequence. It ends in May 2089.
func DefaultLayout() Layout { return namedLayouts[0].layout }

// LayoutNames returns the names that [ParseLayout] knows, "default" first.
func LayoutNames() []string {
	names := make([]string, len(namedLayouts))
	for i, named := range namedLayouts {
		names[i] = named.name
	}
	return names
}

// ParseLayout returns the layout with one of the [LayoutNames], in any letter
// case, or a custom one written as comma-separated settings in any order:
//
//	epoch=2024-01-01T00:00:00Z,time=41,worker=10,sequence=12
//
// Those four are required. The epoch is an RFC 3339 time, a date (midnight UTC)
// or milliseconds since 1970; the others are numbers of bits. The optional
// settings are datacenter (bits), tick (a duration, 1ms unless given) and order
// (time-worker-sequence unless given as time-sequence-worker).
//
// There are at most 63 bits in all, and at most 31 each for worker and sequence.
// The datacenter's are the worker's high bits. An epoch so small that it could be
// seconds is refused.
//
// The result is valid, and errors are [ErrInvalidLayout].
func ParseLayout(s string) (Layout, error) {
	s = strings.TrimSpace(s)
	for _, named := range namedLayouts {
		if strings.EqualFold(s, named.name) {
			return named.layout, nil
		}
	}
	if !strings.Contains(s, "=") {
		return Layout{}, invalidLayout("unknown name %s; want one of %s, or settings such as %s",
			quote(s), strings.Join(LayoutNames(), ", "), customExample)
	}

	l := Layout{TickMillis: 1}
	seen := map[string]bool{}
	for setting := range strings.SplitSeq(s, ",") {
		key, value, _ := strings.Cut(setting, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		if seen[key] {
			return Layout{}, invalidLayout("%s is given twice", key)
		}
		seen[key] = true
		if err := l.apply(key, strings.TrimSpace(value)); err != nil {
			return Layout{}, invalidLayout("%s: %v", quote(setting), err)
		}
	}
	for _, key := range [...]string{"epoch", "time", "worker", "sequence"} {
		if !seen[key] {
			return Layout{}, invalidLayout("%s is missing; want settings such as %s", key, customExample)
		}
	}
	if err := l.Validate(); err != nil {
		return Layout{}, err
	}
	return l, nil
}

func (l *Layout) apply(key, value string) (err error) {
	switch key {
	case "epoch":
		l.EpochMillis, err = parseEpoch(value)
	case "tick":
		l.TickMillis, err = parseTick(value)
	case "time":
		l.TimeBits, err = parseBits(value)
	case "worker":
		l.WorkerBits, err = parseBits(value)
	case "sequence":
		l.SequenceBits, err = parseBits(value)
	case "datacenter":
		l.DatacenterBits, err = parseBits(value)
	case "order":
		l.SequenceFirst = strings.EqualFold(value, orderSequenceFirst)
		if !l.SequenceFirst && !strings.EqualFold(value, orderWorkerFirst) {
			err = errors.New("want " + orderWorkerFirst + " or " + orderSequenceFirst)
		}
	default:
		err = errors.New("unknown setting; want epoch, time, worker, sequence, datacenter, tick or order")
	}
	return err
}

func parseEpoch(s string) (int64, error) {
	if ms, err := strconv.ParseInt(s, 10, 64); err == nil {
		// Up to 1973 it is far more likely seconds, a year or a compact date.
		if ms > 0 && ms < 1e11 {
			return 0, fmt.Errorf("as milliseconds since 1970 this is %s; write out the time that you mean, in that form",
				date(time.UnixMilli(ms)))
		}
		return ms, nil
	}
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t, err = time.Parse(time.DateOnly, s)
	}
	if err != nil || t.Nanosecond()%1e6 != 0 {
		return 0, errors.New("want an RFC 3339 time in whole milliseconds, a date, or milliseconds since 1970")
	}
	return t.UnixMilli(), nil
}

func parseTick(s string) (int64, error) {
	if ms, err := strconv.ParseInt(strings.TrimSuffix(s, "ms"), 10, 64); err == nil {
		return ms, nil
	}
	d, err := time.ParseDuration(s)
	if err != nil || d%time.Millisecond != 0 {
		return 0, errors.New("want a whole number of milliseconds, such as 10ms or 1s")
	}
	return d.Milliseconds(), nil
}

func parseBits(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil {
		return 0, errors.New("want a number of bits")
	}
	return n, nil
}

// String returns l's name if it has one, and otherwise its settings. For a
// valid layout, [ParseLayout] turns the result back into l.
func (l Layout) String() string {
	if l == (Layout{}) {
		return "unset"
	}
	for _, named := range namedLayouts {
		if l == named.layout {
			return named.name
		}
	}
	s := fmt.Sprintf("epoch=%s,time=%d,worker=%d,sequence=%d", date(l.Epoch()), l.TimeBits, l.WorkerBits, l.SequenceBits)
	if l.DatacenterBits != 0 {
		s += fmt.Sprintf(",datacenter=%d", l.DatacenterBits)
	}
	if l.TickMillis != 1 {
		s += fmt.Sprintf(",tick=%dms", l.TickMillis)
	}
	if l.SequenceFirst {
		s += ",order=" + orderSequenceFirst
	}
	return s
}

// MarshalText implements [encoding.TextMarshaler]. The text is that of
// [Layout.String], and empty for the zero Layout.
func (l Layout) MarshalText() ([]byte, error) {
	if l == (Layout{}) {
		return []byte{}, nil
	}
	if err := l.Validate(); err != nil {
		return nil, err
	}
	return []byte(l.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It accepts what
// [ParseLayout] accepts, and empty text for the zero Layout.
func (l *Layout) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*l = Layout{}
		return nil
	}
	parsed, err := ParseLayout(string(text))
	if err == nil {
		*l = parsed
	}
	return err
}
