package storetest

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/scope"
)

// A replica is a store of an earlier release, in another process. It prunes after every call.
type replica struct {
	clock *Clock
	in    *json.Encoder
	out   *json.Decoder
}

// Released starts a store of a release, with the suite's policy. For
// kind and address, see testdata/replica. It is not safe for concurrent use.
func Released(t *testing.T, release *released.Release, clock *Clock, kind, address string) rolling.Store {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), release.Program(t, "rolling/internal/storetest/testdata/replica"), kind, address)
	cmd.Stderr = os.Stderr
	r := &replica{clock, json.NewEncoder(must.Get(cmd.StdinPipe())), json.NewDecoder(must.Get(cmd.StdoutPipe()))}
	must.OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	must.OK(t, r.Add(t.Context(), home)) // answered once it has set up its server
	return r
}

func (r *replica) call(s scope.Scope, events []rolling.Event, window time.Duration) (result rolling.Result, err error) {
	err = r.in.Encode(struct {
		Now    time.Time
		Scope  scope.Scope
		Events []rolling.Event
		Window time.Duration
	}{r.clock.Now(), s, events, window})
	if err == nil {
		err = r.out.Decode(&result)
	}
	return result, err
}

func (r *replica) Add(_ context.Context, s scope.Scope, events ...rolling.Event) error {
	_, err := r.call(s, events, 0)
	return err
}

func (r *replica) Count(_ context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	return r.call(s, nil, window)
}

func (r *replica) Policy() rolling.Policy { return r.clock.Policy() }

// Deploy lets a release fill a store, and then runs today's beside it.
// Here subject.New must open what the release has stored.
func Deploy(test *testing.T, release *released.Release, subject Subject, kind, address string) {
	clock := NewClock()
	old := Released(test, release, clock, kind, address)
	t := &trial{T: test, subject: subject, clock: clock, store: old}
	east, west := scope.MustNew("shop", "East side", ""), scope.MustNew("shop", "west", "")
	t.add(east, Events(0, 300, t.ago(100*time.Minute))...)
	t.add(west, Events(200, 400, t.ago(10*time.Minute))...)

	today := must.Get(subject.New(test, clock.Policy()))
	checkBoth := func() {
		t.Helper()
		for _, t.store = range []rolling.Store{old, today} {
			for _, s := range []scope.Scope{east, west, east.Global()} {
				t.check(s, Retention)
				t.check(s, 15*time.Minute)
			}
		}
	}
	checkBoth()
	if _, ok := today.(rolling.Forgetter); ok {
		t.forget(west, Key(200), Key(399))
		t.forget(east.Global(), Key(0), Key(201))
		t.checkSeen(east.Global(), Retention, 0, 450)
		checkBoth()
	}
	for step := range 4 {
		t.store = []rolling.Store{old, today}[step%2]
		t.add([]scope.Scope{east, west}[step/2], Events(step*100, step*100+250, t.ago(0))...)
		checkBoth()
		clock.Advance(45 * time.Minute)
	}
}
