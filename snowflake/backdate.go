package snowflake

import (
	"fmt"
	"time"
)

// Backdater is for converting a table once: it gives the old rows IDs that carry
// the rows' own times. Do not use it for imports that recur. Two jobs on one worker
// get the same IDs for rows of the same millisecond, and no error says so. A routine
// import takes fresh IDs from a provider, and keeps the old time in a column;
// docs/taking-over.md has the recipe.
//
// Give each job a worker of its own that nothing has ever used: outside the range of
// every ID space, and clear of static providers and older generators.
//
// One Backdater never returns the same ID twice, whatever the order of the times, and
// times in ascending order get ascending IDs. Sparse rows spread evenly over id % n.
// It is deterministic: the same layout, worker and times in the same order give the
// same IDs, in every version of this package. So a job that stopped can be run again
// from its first row.
//
// It keeps up to 40 bytes for each distinct millisecond, and is not safe for
// concurrent use. Make one with [NewBackdater].
type Backdater struct {
	layout Layout
	worker int
	// next holds, for each millisecond in use, the slot at which to look for a
	// free one. A slot is tick<<SequenceBits | sequence, so the slot after a
	// millisecond's last is the next one's first.
	next map[int64]uint64
}

// NewBackdater returns a Backdater for one worker of a layout that can mint.
// Its errors are [ErrInvalidLayout].
func NewBackdater(layout Layout, worker int) (*Backdater, error) {
	if err := layout.CanMint(); err != nil {
		return nil, err
	}
	if err := layout.checkWorker(worker); err != nil {
		return nil, err
	}
	return &Backdater{layout: layout, worker: worker, next: map[int64]uint64{}}, nil
}

// Next returns an unused ID in t's millisecond or, if that is full, in the
// first later one with room. A time before the layout's epoch or past its end
// is an [ErrTimeRange], and uses up no ID.
func (b *Backdater) Next(t time.Time) (ID, error) {
	l := b.layout
	first, err := l.tick(t)
	if err != nil {
		return 0, err
	}
	slot, used := b.next[first]
	if !used {
		slot = b.firstSlot(first)
	}
	// Follow full milliseconds to one whose slot lies within itself.
	tick := first
	for b.tickOf(slot) != tick {
		tick = b.tickOf(slot)
		if further, used := b.next[tick]; used {
			slot = further
		}
	}
	if tick>>l.TimeBits != 0 {
		return 0, fmt.Errorf("%w: every ID of worker %d is used from %s to the end of layout %s, %s",
			ErrTimeRange, b.worker, date(t), l, date(l.End()))
	}
	// Point those that were passed straight here, so that no walk is repeated.
	for passed := first; passed != tick; {
		following := b.tickOf(b.next[passed])
		b.next[passed] = slot
		passed = following
	}
	b.next[tick] = slot + 1
	return l.pack(tick, b.worker, int(int64(slot)&mask(l.SequenceBits))), nil
}

func (b *Backdater) tickOf(slot uint64) int64 { return int64(slot >> b.layout.SequenceBits) }

// firstSlot starts a millisecond's sequence somewhere in its lowest quarter, so
// that sparse rows spread evenly over id % n. The mix is SplitMix64's, and must
// never change: see the promise of determinism.
func (b *Backdater) firstSlot(tick int64) uint64 {
	x := uint64(tick)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	x ^= x >> 31
	return uint64(tick)<<b.layout.SequenceBits | x&uint64(mask(b.layout.SequenceBits)>>2)
}
