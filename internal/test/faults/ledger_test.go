//go:build unix

package faults

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

// ledger is the checker. It holds that each holder's IDs strictly increase and
// that no two holders use one millisecond of a worker; so no ID repeats. It keeps
// a bit for each such millisecond, however many IDs that had.
type ledger struct {
	layout snowflake.Layout

	mu           sync.Mutex
	used         map[page]uint64
	ids, holders int64
	latest       time.Time // of any ID
	violations   int64
	examples     []error
}

// page is 64 milliseconds of one worker.
type page struct {
	worker int
	number int64
}

// holder is one provider, from its start to its end.
type holder struct {
	name string
	last snowflake.ID
}

func newLedger(layout snowflake.Layout) *ledger {
	return &ledger{layout: layout, used: map[page]uint64{}}
}

// record takes a holder's next IDs.
func (l *ledger) record(h *holder, runs []Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	bits := l.layout.SequenceBits
	for _, r := range runs {
		if h.last == 0 {
			l.holders++
		}
		if r.First <= h.last {
			l.violate("%s minted %d after %d", h.name, r.First, h.last)
		}
		for slot := r.First >> bits; slot <= r.Last()>>bits; slot++ {
			if slot != h.last>>bits {
				l.use(h, slot<<bits)
			}
		}
		h.last = r.Last()
		l.ids += r.Count
	}
}

func (l *ledger) use(h *holder, id snowflake.ID) {
	at := l.layout.Time(id)
	p, bit := page{l.layout.Worker(id), at.UnixMilli() / 64}, uint64(1)<<(at.UnixMilli()%64)
	if l.used[p]&bit != 0 {
		l.violate("%s used worker %d at %s, which was used before", h.name, p.worker, at.Format(time.RFC3339Nano))
	}
	l.used[p] |= bit
	if at.After(l.latest) {
		l.latest = at
	}
}

func (l *ledger) violate(format string, args ...any) {
	if l.violations++; len(l.examples) < 3 {
		l.examples = append(l.examples, fmt.Errorf(format, args...))
	}
}

func (l *ledger) count() (ids int64, pages int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ids, len(l.used)
}

func (l *ledger) latestTime() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

func (l *ledger) err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.violations == 0 {
		return nil
	}
	return fmt.Errorf("%d violations among %d IDs: %w", l.violations, l.ids, errors.Join(l.examples...))
}

func TestLedger(t *testing.T) {
	layout := snowflake.DefaultLayout()
	id := func(ms int64, worker, sequence int) snowflake.ID {
		id, err := layout.Compose(time.UnixMilli(1_800_000_000_000+ms), worker, sequence)
		must.OK(t, err)
		return id
	}
	type ids = []snowflake.ID
	for name, c := range map[string]struct {
		a, b ids
		want string
	}{
		"neighbours":             {ids{id(0, 1, 0), id(0, 1, 1), id(0, 1, 9)}, ids{id(0, 2, 0), id(1, 1, 0), id(64, 1, 0)}, ""},
		"the same ID":            {ids{id(0, 1, 5)}, ids{id(0, 1, 5)}, "used before"},
		"the same millisecond":   {ids{id(0, 1, 5)}, ids{id(0, 1, 6)}, "used before"},
		"a run over two workers": {ids{id(0, 1, 4095), id(0, 2, 0)}, ids{id(0, 2, 7)}, "used before"},
		"twice from one holder":  {ids{id(0, 1, 5), id(0, 1, 5)}, nil, "after"},
		"a step back":            {ids{id(1, 1, 0), id(0, 1, 0)}, nil, "after"},
		"zero":                   {ids{0}, nil, "after"},
	} {
		l := newLedger(layout)
		l.record(&holder{name: "a"}, ToRuns(c.a))
		l.record(&holder{name: "b"}, ToRuns(c.b))
		if err := l.err(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if n, _ := l.count(); n != int64(len(c.a)+len(c.b)) {
			t.Errorf("%s: counted %d IDs", name, n)
		}
	}
}
