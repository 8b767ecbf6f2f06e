package migrations

import (
	"embed"
	"io/fs"
	"time"

	"github.com/pgsnow/pgsnow/internal/migrate"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// A released migration is never edited, and neither is what it is given here.
//
//go:embed sql
var files embed.FS

// The counter of next_id() has 12 bits for a sequence.
const counterSequenceBits = 12

// constants is what the SQL templates see: complete settings, and the numbers
// that follow from them.
type constants struct {
	Config
	Own string // starts the names of the counter and its functions
}

// OnNode returns the constants for the counter of a Citus node.
func (c constants) OnNode() constants { return constants{c.Config, "node_"} }

// CitusStride is in milliseconds. Citus starts its copy of a sequence at the node's group
// times 2^48, which to our counter is a multiple of this.
func (constants) CitusStride() int64 { return 1 << (48 - 22) }

func set(c Config) migrate.Set[constants] {
	root, err := fs.Sub(files, "sql")
	if err != nil {
		panic(err) // the path is valid
	}
	return migrate.Set[constants]{
		Schema: c.schema(), VersionTable: "pgsnow_version", Files: root, Data: constants{Config: c.withDefaults()},
		VersionSQL: pg.VersionSQL(c.schema()),
	}
}

func (constants) Mask(bits int) int64 { return 1<<bits - 1 }
func (c constants) TimeShift() int    { return c.Layout.WorkerBits + c.Layout.SequenceBits }
func (c constants) MaxID() int64      { return c.Mask(c.Layout.TimeBits + c.TimeShift()) }
func (c constants) EndMillis() int64  { return c.Layout.End().UnixMilli() }
func (c constants) EpochText() string { return c.Layout.Epoch().UTC().Format(time.RFC3339Nano) }
func (c constants) EndText() string   { return c.Layout.End().UTC().Format(time.RFC3339Nano) }
func (c constants) CounterSize() int  { return 1 << min(c.Layout.SequenceBits, counterSequenceBits) }

func (c constants) CounterEpoch() int64 {
	return pg.CounterEpoch(c.Layout.EpochMillis, c.Layout.TimeBits)
}

// EarlyMask serves version 2 alone. It is the low bits of the counter that pick the calls which catch up early. Twice
// the mask is at most CounterSize, so that next_id() can tell those calls from the gap. Without
// sequence bits that cannot be, and no call is early.
func (c constants) EarlyMask() int { return max(1, min(c.CounterSize()/2, 16)-1) }

// ClosedCount is where close_counter() leaves the counter: in the middle of a millisecond's gap,
// which the calls after a full millisecond do not reach.
func (constants) ClosedCount() int { return 1 << 21 }

// QuickMillis is the horizon of a quick worker.
func (constants) QuickMillis() int64 { return 1000 }

// LongestWait is how many milliseconds next_id() waits for the clock at most.
func (c constants) LongestWait() int64 { return min(c.Skew, 2*time.Second).Milliseconds() }

func (c constants) CounterOffset() int64 { return c.CounterEpoch() - c.Layout.EpochMillis }

// CounterIsID says whether the counter's fields lie where an ID's do.
func (c constants) CounterIsID() bool {
	return c.Layout.WorkerBits == 10 && c.Layout.SequenceBits == counterSequenceBits
}
