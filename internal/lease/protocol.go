package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pgsnow/pgsnow/snowflake"
)

// The causes. See package idprovider.
var (
	ErrClosed        = errors.New("the ID provider is closed")
	ErrNoWorker      = errors.New("every worker is held")
	ErrClockGap      = errors.New("the clocks are too far apart")
	ErrFenced        = errors.New("minting is fenced off")
	ErrSpaceReplaced = errors.New("the ID space was replaced")
)

// Store is an ID space. An engine makes one call at a time, and each must end
// in bounded time. Its errors wrap those of package cause.
type Store interface {
	// Space reads the settings.
	Space(ctx context.Context) (Space, error)
	// Acquire returns a nil error only if the reply was committed, since the
	// engine takes every grant in it as acknowledged (invariant 4).
	Acquire(ctx context.Context, req Request) (Reply, error)
	// Release ends leases.
	Release(ctx context.Context, leases []Lease) error
	// Close frees the store's connection.
	Close()
}

// Space holds the settings of an ID space.
type Space struct {
	Identity                string // differs between installations
	Layout                  snowflake.Layout
	FirstWorker, LastWorker int // the range; one of its workers is never leased
	Horizon, Skew           time.Duration
	KnowsBridges            bool // it may have quick workers
}

func (s Space) workerRange() string { return fmt.Sprintf("%d-%d", s.FirstWorker, s.LastWorker) }

// Lease is one claim on a worker.
type Lease struct {
	Worker   int
	Token    string // fresh for each claim
	LastUsed int64  // in a release: the last millisecond used, or 0
}

// Request renews and claims leases in one round trip.
type Request struct {
	Identity string
	NotAfter int64 // refuse if the store's clock is past this Unix millisecond
	Renew    []Lease
	Needed   int // workers to claim
	Extras   int // more to claim, if there is room

	// A bridge is a lease on a quick worker that covers a gap in the other leases' ranges.
	RenewBridges  []Lease
	BridgesWanted int // bridges to claim, beyond those renewed
}

// Reply answers a request.
type Reply struct {
	Now     time.Time // the store's clock
	Answers []Answer  // renewals, then claims, then the same for bridges
}

// Answer is one row of the result of the SQL function acquire_leases, which
// documents the fields.
type Answer struct {
	Status Status
	Worker int
	Token  string
	Lo, Hi int64
}

// Status is the kind of an answer.
type Status string

// The statuses.
const (
	OK       Status = "ok"
	Wait     Status = "wait"
	Lost     Status = "lost"
	Full     Status = "full"
	Crowded  Status = "crowded"
	Clock    Status = "clock"
	Replaced Status = "replaced"
	Outdated Status = "outdated"
	Moved    Status = "moved" // as Lost, for a lease that the same reply moves to an ordinary worker

	Bridge     Status = "bridge"      // as OK, for a bridge
	BridgeWait Status = "bridge_wait" // as Wait
	BridgeLost Status = "bridge_lost" // as Lost
	NoBridge   Status = "no_bridge"   // one was wanted, and there is no quick worker for it
)

func (a Answer) lease() Lease { return Lease{Worker: a.Worker, Token: a.Token} }

// wait returns what the store's clock must gain before a Wait or BridgeWait turns into a grant.
func (a Answer) wait() time.Duration { return millis(a.Lo - a.Hi + 1) }
