package sim

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // schedules leave much garbage and keep nothing
	os.Exit(pgtest.Main(m))
}

func raceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func envNumber(t *testing.T, name string) (n uint64, set bool) {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return 0, false
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s=%s: want a whole number", name, text)
	}
	return n, true
}

func eventNames() [events]string {
	return [events]string{
		idMinted: "IDs", idAhead: "calls that led the clock", callFailed: "failed calls", callCancelled: "cancelled calls",
		patienceSpent: "calls that waited in vain", lostRequest: "lost requests", lostGrant: "grants whose reply was lost",
		lateGrant: "grants whose reply came late or second", repeatedRequest: "repeated requests", partition: "partitions",
		longOutage: "long outages", pause: "pauses", suspend: "suspends", processCrash: "client crashes",
		clientClockStep: "client clock steps", serverClockStep: "server clock steps", serverCrash: "server crashes",
		failover: "failovers", failoverUnderFence: "failovers under a fence", lostCommits: "losses of commits",
		operatorFence: "operator fences", rangeChange: "range changes", reinstall: "new installations",
		closeDuringMint: "closes during a mint", closeDuringRenewal: "closes during a renewal", closeTwice: "second closes",
		extraGranted: "grants of extras", extraGivenBack: "releases before Close",
		answeredWait: "answers of wait", answeredLost: "answers of lost", answeredFull: "answers of full",
		answeredCrowded: "answers of crowded", answeredClock: "answers of clock", answeredReplaced: "answers of replaced",
		answeredRetired: "calls to a retired space", answeredMoved: "answers of moved", answeredBridge: "grants to bridges",
		answeredBridgeWait: "answers of bridge_wait", answeredBridgeLost: "answers of bridge_lost", answeredNoBridge: "answers of no_bridge",
		mainOnQuick: "grants to main leases on quick workers", firstReleaseOnQuick: "of those to v0.1", bridgeTaken: "workers taken from bridges",
		upgraded: "upgrades", lostUpgrade: "lost upgrades", restored: "restored copies", cutOver: "cut-overs", cutOverKilled: "cut-overs killed half-way",
		takenOverAlone: "cut-overs without the old database", wentBack: "cut-overs back", staleCutOver: "stale cut-over commands",
		lateRows: "subscriptions that lagged past a cut-over", swappedBack: "copies swapped in by name and out again",
		fencedAtClockLimit: "fences by a clock at its very limit", fencedUntil: "restores past that limit, with fence --until",
		horizonRaised: "raised horizons", raiseCutShort: "raises that were killed or refused", raiseFinishedByFence: "raises that a fence finished",
	}
}

func TestSchedules(t *testing.T) {
	pgtest.Full(t)
	if seed, replay := envNumber(t, "PGSNOW_SIM_SEED"); replay {
		s := newSchedule(seed)
		s.Log = func(line string) { fmt.Fprintln(t.Output(), line) }
		if err := s.run(); err != nil {
			t.Fatal(err)
		}
		return
	}
	count, set := envNumber(t, "PGSNOW_SIM_SCHEDULES")
	if !set {
		if count = 5000; raceDetector() {
			count = 500
		}
	}

	var (
		next    atomic.Uint64
		mu      sync.Mutex
		total   tally
		seconds float64
		runners sync.WaitGroup
	)
	skipped, _ := envNumber(t, "PGSNOW_SIM_SKIP")
	next.Store(skipped)
	for range runtime.GOMAXPROCS(0) {
		runners.Go(func() {
			for seed := next.Add(1); seed <= skipped+count && !t.Failed(); seed = next.Add(1) {
				s := newSchedule(seed)
				if err := s.run(); err != nil {
					t.Errorf("seed %d: %v\nreplay it with: PGSNOW_TEST_FULL=1 PGSNOW_SIM_SEED=%d go test ./internal/test/sim -run TestSchedules -v", seed, err, seed)
				}
				if seed%50_000 == 0 {
					t.Logf("reached seed %d", seed)
				}
				mu.Lock()
				for e, n := range s.tally {
					total[e] += n
				}
				seconds += s.now.Seconds()
				mu.Unlock()
			}
		})
	}
	runners.Wait()
	if t.Failed() {
		return
	}
	t.Logf("%d schedules, %.1f hours of virtual time", count, seconds/3600)
	for e, name := range eventNames() {
		t.Logf("%12d %s", total[e], name)
		if total[e] < int(count/500) {
			t.Errorf("only %d %s in %d schedules", total[e], name, count)
		}
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	run := func(seed uint64, logged bool) (trace uint64, lines []string) {
		s := newSchedule(seed)
		if logged {
			s.Log = func(line string) { lines = append(lines, line) }
		}
		if err := s.run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		return s.trace, lines
	}
	seeds := map[uint64]uint64{}
	for seed := range uint64(30) {
		quiet, _ := run(seed, false)
		trace, lines := run(seed, true)
		_, again := run(seed, true)
		if trace != quiet || len(lines) == 0 || !slices.Equal(lines, again) {
			t.Errorf("seed %d ran in two ways", seed)
		}
		if other, ok := seeds[trace]; ok {
			t.Errorf("seeds %d and %d ran alike", other, seed)
		}
		seeds[trace] = seed
	}
}
