package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/snowflake"
)

const latestSchema = 3

// Settings are those of an ID space.
type Settings struct {
	Layout        snowflake.Layout
	WorkerRange   db.WorkerRange
	Horizon, Skew time.Duration
	// FirstSchema installs version 1 of the schema, which has no quick workers.
	FirstSchema bool
	// SecondSchema installs version 2, whose horizon cannot be raised.
	SecondSchema bool
	// FewestForQuick replaces the 16 workers that quick ones need to start, so that a small cluster can crowd them.
	FewestForQuick int
}

// Cluster is a database with its copies, its clients and the checks on them.
type Cluster struct {
	scheduler
	Settings
	// DB is the database that a new connection reaches.
	DB *Database
	// Network decides the fate of each call. Nil delivers all.
	Network func(*Process) Fate
	// Log, if set, gets a line for each event.
	Log func(line string)

	operator  Host
	processes []*Process
	grants    map[int][]grant // by worker
	lastGrant int64           // the highest clock of any database at a grant
	raisedTo  time.Duration   // the longest horizon that was asked for
	serial    int
	used      map[snowflake.ID]usage
	tally     tally
	ignore    func(rule) bool
	violation *violation
}

// NewCluster returns a freshly installed space with no clients.
func NewCluster(seed uint64, settings Settings) *Cluster {
	c := &Cluster{Settings: settings, grants: map[int][]grant{}, used: map[snowflake.ID]usage{}}
	c.rand = rand.New(rand.NewPCG(seed, 1))
	c.operator.s = &c.scheduler
	version := latestSchema
	if settings.FirstSchema {
		version = 1
	} else if settings.SecondSchema {
		version = 2
	}
	c.DB = c.newDatabase()
	c.DB.install(c.DB.millis(), c.unique(), c.WorkerRange, version)
	return c
}

func (c *Cluster) unique() string {
	c.serial++
	return strconv.Itoa(c.serial)
}

// Run runs script in virtual time until it returns, and then ends all that is
// left. It stops early, with an error, where a check fails.
func (c *Cluster) Run(script func()) (err error) {
	defer func() {
		if r := recover(); r != nil {
			c.fail(misuse, "panic: %v", r)
		}
		if c.violation != nil {
			err = c.violation
		}
		c.kill(nil)
	}()
	c.operator.Go(func() {
		script()
		c.halted = true
	})
	for !c.halted {
		if !c.step() {
			c.fail(stall, "every goroutine waits for ever")
			break
		}
	}
	return nil
}

// Wait lets d pass for the script.
func (c *Cluster) Wait(d time.Duration) { c.operator.Wait(d) }

// WithTimeout returns a context that is cancelled after d of virtual time. It names no deadline.
func (c *Cluster) WithTimeout(d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	c.After(d, cancel)
	return ctx
}

func (c *Cluster) logf(format string, args ...any) {
	if c.Log != nil {
		c.Log(fmt.Sprintf("%11.6f ", c.now.Seconds()) + fmt.Sprintf(format, args...))
	}
}

// rule names something that must not happen. docs/guarantees.md lists the invariants.
type rule string

const (
	repeat     rule = "IDs repeat"
	stall      rule = "minting stalls"
	starve     rule = "extras or bridges crowd others out"
	invariant1 rule = "invariant 1"
	invariant2 rule = "invariant 2"
	invariant3 rule = "invariant 3"
	invariant4 rule = "invariant 4"
	invariant5 rule = "invariant 5"
	invariant6 rule = "invariant 6"
	invariant7 rule = "invariant 7"
	flood      rule = "a provider floods the database"
	misdated   rule = "an ID is misdated"
	misuse     rule = "a contract is broken"
)

type violation struct {
	rule   rule
	at     time.Duration
	detail string
}

func (v *violation) Error() string { return fmt.Sprintf("%s: after %s, %s", v.rule, v.at, v.detail) }

// fail records the first violation and halts the run.
func (c *Cluster) fail(r rule, format string, args ...any) {
	if c.violation == nil && (c.ignore == nil || !c.ignore(r)) {
		c.violation, c.halted = &violation{r, c.now, fmt.Sprintf(format, args...)}, true
	}
}

// event is something that a run of many schedules must not be without.
type event uint8

const (
	idMinted event = iota
	idAhead
	callFailed
	callCancelled
	patienceSpent
	lostRequest
	lostGrant
	lateGrant
	repeatedRequest
	partition
	longOutage
	pause
	suspend
	processCrash
	clientClockStep
	serverClockStep
	serverCrash
	failover
	failoverUnderFence
	lostCommits
	operatorFence
	rangeChange
	reinstall
	closeDuringMint
	closeDuringRenewal
	closeTwice
	extraGranted
	extraGivenBack
	answeredWait
	answeredLost
	answeredFull
	answeredCrowded
	answeredClock
	answeredReplaced
	answeredRetired
	answeredMoved
	answeredBridge
	answeredBridgeWait
	answeredBridgeLost
	answeredNoBridge
	mainOnQuick
	firstReleaseOnQuick
	bridgeTaken
	upgraded
	lostUpgrade
	restored
	cutOver
	cutOverKilled
	takenOverAlone
	wentBack
	staleCutOver
	lateRows
	swappedBack
	fencedAtClockLimit
	fencedUntil
	horizonRaised
	raiseCutShort
	raiseFinishedByFence
	events
)

type tally [events]int

func (c *Cluster) saw(e event) { c.tally[e]++ }
