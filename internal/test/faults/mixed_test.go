//go:build unix

package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

// fleet is a few busy clients on few workers, one of each library and each behind a network of its own.
type fleet struct {
	*scene
	pg      *server
	random  *rand.Rand
	members []*client
	routes  []*proxy
}

// TestFaultAfterFault keeps one ledger over a long history. The soak goes on until
// it holds a billion IDs and every fault has struck three times.
func TestFaultAfterFault(t *testing.T) {
	t.Parallel()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PGSNOW_SOAK_SEED"), "1"), 10, 64)
	must.OK(t, err)
	f := &fleet{pg: newServerWithClock(t), random: rand.New(rand.NewPCG(seed, 0))}
	f.scene = newScene(f.pg, space(t, roomy, ample))
	for i := range libraries {
		f.routes = append(f.routes, newProxy(t, f.pg))
		f.members = append(f.members, f.join(i))
	}
	f.members[0].renews()

	faults := []func(member int){f.failOver, f.kill, f.cutOver, f.fence, f.pause, f.partition, f.dropReplies, f.restart, f.crash, f.stepAhead, f.stepBack}
	faults = size(faults[:2], faults) // each has a scenario of its own too
	struck := 0
	for ids, _ := f.ledger.count(); struck < size(1, 3)*len(faults) || ids < size[int64](1, 1e9); ids, _ = f.ledger.count() {
		for _, i := range f.random.Perm(len(faults)) {
			faults[i](f.random.IntN(len(f.members)))
			struck++
			together(f.members...)
			must.OK(t, f.ledger.err())
		}
	}

	ids, pages := f.ledger.count()
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	if memory.HeapAlloc > 128<<20 {
		t.Errorf("the checking process holds %d MiB", memory.HeapAlloc>>20)
	}
	var bridged int64
	byLibrary := map[string]int64{}
	for _, c := range f.clients {
		bridged += c.now().bridged
		byLibrary[c.library] += c.now().ids
	}
	if !f.pg.hasQuickWorkers() || byLibrary[v01] == 0 || byLibrary[v02] == 0 || soak && bridged == 0 {
		t.Errorf("%d IDs came from v0.1, %d from v0.2, and %d from bridges; want some of each", byLibrary[v01], byLibrary[v02], bridged)
	}
	figure(t, "one ledger, seed %d: %d IDs (%d by v0.1, %d by v0.2, %d on bridges) from %d processes under %d faults of %d kinds; it has %d words of bits, and the checking process a heap of %.1f MiB",
		seed, ids, byLibrary[v01], byLibrary[v02], bridged, len(f.clients), struck, len(faults), pages, float64(memory.HeapAlloc)/(1<<20))
}

func (f *fleet) join(member int) *client {
	return f.start(Spec{Name: fmt.Sprint("member ", len(f.clients)), URL: f.routes[member].url(), Busy: true, Library: libraries[member]})
}

// raid has a visitor mint on every worker that it can get, until done.
func (f *fleet) raid(done func() bool) {
	visitor := f.start(Spec{Name: fmt.Sprint("visitor ", len(f.clients)), URL: f.pg.url(), Busy: true, Workers: roomy, Library: libraries[f.random.IntN(len(libraries))]})
	await(f.t, "the visitor has taken the workers over", done)
	together(visitor)
	visitor.stop()
}

// evict takes the workers of a member that cannot renew.
func (f *fleet) evict(i int) { f.raid(func() bool { return !f.pg.knows(f.members[i]) }) }

func (f *fleet) kill(i int) {
	f.members[i].kill()
	f.evict(i)
	f.members[i] = f.join(i)
}

func (f *fleet) pause(i int) {
	f.members[i].signal(syscall.SIGSTOP)
	f.evict(i)
	f.members[i].signal(syscall.SIGCONT)
}

func (f *fleet) partition(i int) {
	f.routes[i].set(partitioned)
	f.evict(i)
	f.routes[i].set(passing)
}

func (f *fleet) dropReplies(i int) {
	route, before := f.routes[i], f.routes[i].dropped.Load()
	route.set(droppingReplies)
	await(f.t, "replies are dropped", func() bool { return route.dropped.Load() > before+1 })
	route.set(passing)
}

func (f *fleet) fence(int)   { f.pg.pgsnow("fence") }
func (f *fleet) restart(int) { f.pg.restart() }

func (f *fleet) crash(int) {
	f.pg.crash()
	f.pg.start()
}

// failOver loses the claims of a new member, and a visitor reaches the new primary first.
func (f *fleet) failOver(i int) {
	old, next := f.pg, f.pg.standby()
	next.detachFrom(old)
	f.members[i].stop()
	f.members[i] = f.join(i)
	old.crash()
	next.promote()
	next.forgot(f.members[i])
	f.pg = next
	f.evict(i)
	for _, route := range f.routes {
		route.redirect(next)
	}
	f.members[i].returns(next)
	old.discard()
}

// cutOver moves to a restored copy that lacks the claims of a new member.
func (f *fleet) cutOver(i int) {
	old, next := f.pg, newServerWithClock(f.t)
	old.dump()(next)
	f.members[i].stop()
	f.members[i] = f.join(i)
	cutOver(old, next)
	next.forgot(f.members[i])
	f.pg = next
	f.evict(i)
	for _, route := range f.routes {
		route.redirect(next)
	}
	follow(next, f.members...)
	old.discard()
}

func (f *fleet) stepAhead(int) {
	const step = 2 * ample
	f.pg.setClock(step)
	f.raid(func() bool { return true })
	f.pg.setClock(0)
	time.Sleep(step) // a failover before that would be one between clocks more than the skew apart
}

func (f *fleet) stepBack(int) {
	f.pg.setClock(-2 * ample)
	f.raid(func() bool { return true })
	f.pg.setClock(0)
}
