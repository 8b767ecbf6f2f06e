package sim

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

// Random calls go to the model and to the real SQL, which must answer alike and leave the same tables.
// PGSNOW_SIM_ROUNDS repeats it with other seeds.
func TestModelMatchesSQL(t *testing.T) {
	pgtest.Full(t)
	const steps = 500
	// The horizons are the shortest allowed, and the shortest with quick workers.
	small := migrations.Config{Horizon: 100 * time.Millisecond, WorkerRange: db.WorkerRange{First: 1, Last: 7}}
	quick := migrations.Config{Horizon: 2 * time.Second, WorkerRange: db.WorkerRange{First: 1, Last: 17}}
	runs := []struct {
		cfg       migrations.Config
		version   int // at the start
		upgradeAt int // the step
	}{{small, 1, steps * 3 / 4}, {quick, 1, steps / 10}, {quick, 2, steps * 3 / 4}, {quick, latestSchema, 0}}
	rounds, _ := envNumber(t, "PGSNOW_SIM_ROUNDS")
	seen := map[string]int{}
	for seed := range max(rounds, 1) * uint64(len(runs)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			run := runs[int(seed)%len(runs)]
			w := newTwin(t, seed, run.version, run.cfg, seen)
			for step := range steps {
				w.tick()
				did := "upgrade"
				if w.version < latestSchema && step == run.upgradeAt {
					w.upgradeBoth()
				} else {
					did = w.act()
				}
				w.compare(fmt.Sprintf("step %d, %s", step, did))
				seen[did]++
			}
		})
	}
	for _, what := range []string{
		"ok", "wait", "lost", "full", "crowded", "clock", "replaced", "extra", "tie", "release",
		"moved", "moved, v0.1", "bridge", "bridge_wait", "bridge_lost", "no_bridge", "bridge taken", "second bridge",
		"restore", "fence", "reset_fence", "marks reset", "set_worker_range", "down: true", "down: false",
		"upgrade", "retire", "refused as retired", "take_over", "take_over alone", "replicate",
		"announce_horizon: true", "announce_horizon: false", "adopt_horizon: true", "adopt_horizon: false", "fence_until",
	} {
		if seen[what] == 0 {
			t.Errorf("no step met %q", what)
		}
	}
	t.Log(seen)
}

// act does one random thing to both, and names it.
func (w *twin) act() string {
	ctx, now := w.t.Context(), w.clock.UnixMilli()
	switch n := w.rand.IntN(200); {
	case w.cutover.retired && n%3 == 0, w.version > 1 && n == 0:
		return w.takeOverBoth()
	case n < 4 && w.version > 2:
		return w.horizonStep("announce_horizon", w.horizon+w.rand.Int64N(100)-30, w.announceHorizon)
	case n < 8 && w.version > 2:
		return w.horizonStep("adopt_horizon", w.fenceHorizon+w.rand.Int64N(3)-1, w.adoptHorizon)
	case n < 10 && w.version > 2:
		until := now + w.rand.Int64N(3*w.horizon) - w.horizon
		_, err := db.FenceUntil(ctx, w.pool, "", time.UnixMilli(until))
		w.sameError(err, w.fenceUntil(now, until))
		return "fence_until"
	case n < 140:
		w.acquireBoth()
		return "acquire"
	case n < 175:
		leases := w.recent(w.leases, w.recent(w.bridges, nil))
		for i := range leases {
			leases[i].LastUsed = min(w.rand.Int64N(4), 1) * (now + w.rand.Int64N(3*w.horizon) - w.horizon)
		}
		w.sameError(w.store.Release(ctx, leases), w.release(leases))
		return "release"
	case n < 179:
		w.save()
		return "backup"
	case n < 182 && !w.cutover.retired:
		w.restore()
		return "restore"
	case n < 184:
		fence := must.Get(db.Fence(ctx, w.pool, ""))
		if w.raiseFence(now); fence.UnixMilli() != w.fence {
			w.t.Fatalf("fence() = %d; the model has %d", fence.UnixMilli(), w.fence)
		}
		return "fence"
	case n < 188:
		lowered := must.Get(db.ResetFence(ctx, w.pool, ""))
		if want := w.resetFence(now); lowered != want {
			w.t.Fatalf("reset_fence() = %d; the model has %d", lowered, want)
		}
		w.seen["marks reset"] += lowered
		return "reset_fence"
	case n < 191:
		workers := w.someRange()
		w.sameError(db.SetWorkerRange(ctx, w.pool, "", workers), w.setWorkerRange(now, workers))
		return "set_worker_range"
	case n < 194 && w.version > 1:
		w.retireBoth()
		return "retire"
	case n < 197 && w.version > 1 && w.backup.workers == w.workers:
		w.replicateBoth()
		return "replicate"
	}
	return fmt.Sprint("down: ", w.tryDown())
}

// horizonStep makes one of the two commits that raise the horizon.
func (w *twin) horizonStep(function string, length int64, inModel func(now, length int64) bool) string {
	_, err := w.pool.Exec(w.t.Context(), "SELECT pgsnow."+function+"($1::bigint)", length)
	if accepted := inModel(w.clock.UnixMilli(), length); accepted != (err == nil) {
		w.t.Fatalf("%s(%d) on %+v: %v; the model says %t", function, length, w.tables, err, accepted)
	}
	return fmt.Sprint(function, ": ", err == nil)
}

// sameError checks that both succeeded, or both refused as retired, and reports the former.
func (w *twin) sameError(got, want error) bool {
	w.t.Helper()
	if (got != nil || want != nil) && (!errors.Is(got, db.ErrRetired) || !errors.Is(want, db.ErrRetired)) {
		w.t.Fatalf("at %d on %+v\n  SQL %v\nmodel %v", w.clock.UnixMilli(), w.tables, got, want)
	}
	if got != nil {
		w.seen["refused as retired"]++
	}
	return got == nil
}

func (w *twin) someRange() db.WorkerRange {
	first := w.rand.IntN(3)
	return db.WorkerRange{First: first, Last: first + max(1, w.cfg.WorkerRange.Last+1-w.rand.IntN(8))}
}

// recent adds a few recent claims to picked, each on a worker of its own.
func (w *twin) recent(claims, picked []lease.Lease) []lease.Lease {
	for range min(len(claims), w.rand.IntN(4)) {
		if l := claims[len(claims)-1-w.rand.IntN(min(len(claims), 6))]; !names(picked, l.Worker) {
			picked = append(picked, l)
		}
	}
	return picked
}

func (w *twin) someRequest() lease.Request {
	req := lease.Request{
		Identity: w.identity, NotAfter: w.clock.UnixMilli() + w.rand.Int64N(40) - 1,
		Needed: max(0, w.rand.IntN(5)-2), Extras: max(0, w.rand.IntN(6)-2),
	}
	if w.rand.IntN(12) == 0 {
		req.Needed = w.rand.IntN(len(w.rows) + 1)
	}
	if w.rand.IntN(40) == 0 {
		req.Identity = w.uuid()
	}
	req.RenewBridges, req.BridgesWanted = w.recent(w.bridges, nil), max(0, w.rand.IntN(6)-2)
	req.Renew = w.recent(w.leases, slices.Clone(req.RenewBridges))[len(req.RenewBridges):]
	return req
}

// acquireAsFirstRelease calls the function acquire, whatever the schema's version.
func (w *twin) acquireAsFirstRelease(req lease.Request) (lease.Reply, error) {
	workers, tokens := []int32{}, []string{}
	for _, l := range req.Renew {
		workers, tokens = append(workers, int32(l.Worker)), append(tokens, l.Token)
	}
	rows, _ := w.pool.Query(w.t.Context(), `
		SELECT status, coalesce(worker, 0), coalesce(token::text, ''), coalesce(lo, 0), coalesce(hi, 0)
		  FROM pgsnow.acquire($1::uuid, 1, $2::bigint, 'twin', $3::integer[], $4::uuid[], $5::integer, $6::integer)`,
		req.Identity, req.NotAfter, workers, tokens, req.Needed, req.Extras)
	answers, err := pgx.CollectRows(rows, pgx.RowToStructByPos[lease.Answer])
	if err != nil {
		return lease.Reply{}, pg.Explain(err, db.DefaultSchema)
	}
	return lease.Reply{Now: time.UnixMicro(answers[0].Lo), Answers: answers[1:]}, nil
}

func (w *twin) acquireBoth() {
	req, firstRelease := w.someRequest(), w.rand.IntN(3) == 0
	var got lease.Reply
	var err error
	if firstRelease {
		req.RenewBridges, req.BridgesWanted = nil, 0
		got, err = w.acquireAsFirstRelease(req)
	} else {
		got, err = w.store.Acquire(w.t.Context(), req)
	}

	// The model takes the server's tokens, and its choice among ties where that is one of them.
	claims := w.claimsIn(got, req)
	w.choose = func(tied []int) (int, string) {
		if len(claims) == 0 || !slices.Contains(tied, claims[0].Worker) {
			return tied[0], "none"
		}
		a := claims[0]
		if claims = claims[1:]; a.Worker != tied[0] {
			w.seen["tie"]++
		}
		return a.Worker, a.Token
	}
	before := w.clone()
	want, wantErr := w.acquire(w.clock, "twin", req, firstRelease)
	if w.sameError(err, wantErr) && (!got.Now.Equal(want.Now) || !slices.Equal(got.Answers, want.Answers)) {
		w.t.Fatalf("acquire %+v at %d\n   on %+v\n  SQL %v\nmodel %v", req, w.clock.UnixMilli(), before, got, want)
	}
}

// claimsIn returns the answers of a reply that renew nothing. It keeps the new leases, and counts what it sees.
func (w *twin) claimsIn(reply lease.Reply, req lease.Request) (claims []lease.Answer) {
	live := slices.DeleteFunc(slices.Concat(req.Renew, req.RenewBridges), func(l lease.Lease) bool { return w.heldBy(l) == nil })
	count := map[lease.Status]int{}
	for _, a := range reply.Answers {
		w.seen[string(a.Status)]++
		if i := slices.IndexFunc(live, func(l lease.Lease) bool { return l.Worker == a.Worker }); i >= 0 && answersRenewal(a, req) {
			if live = slices.Delete(live, i, i+1); a.Status == lease.Lost {
				w.seen["moved, v0.1"]++
			}
			continue
		}
		if isGrant(a) || a.Status == lease.Wait || a.Status == lease.BridgeWait {
			claims = append(claims, a)
			count[a.Status]++
		}
		if !isGrant(a) {
			continue
		}
		l := lease.Lease{Worker: a.Worker, Token: a.Token}
		if slices.Contains(w.leases, l) || slices.Contains(w.bridges, l) {
			w.t.Fatalf("the token %s is not fresh", a.Token)
		}
		if a.Status == lease.Bridge {
			w.bridges = append(w.bridges, l)
		} else if w.leases = append(w.leases, l); !w.row(a.Worker).free(reply.Now.UnixMilli()) {
			w.seen["bridge taken"]++
		}
	}
	w.seen["extra"] += max(0, count[lease.OK]-req.Needed)
	w.seen["second bridge"] += max(0, count[lease.Bridge]-1)
	return claims
}

// answersRenewal says whether an answer is of a kind that a renewal of its worker can get.
func answersRenewal(a lease.Answer, req lease.Request) bool {
	switch a.Status {
	case lease.OK, lease.Wait, lease.Lost, lease.Moved:
		return names(req.Renew, a.Worker)
	case lease.Bridge, lease.BridgeWait:
		return names(req.RenewBridges, a.Worker)
	}
	return false
}

func (w *twin) upgradeBoth() {
	_, down, err := migrations.Script(w.cfg)
	must.OK(w.t, err)
	w.migrate(must.Get(migrations.UpgradeScript(w.cfg, w.version)), down)
	for w.version < latestSchema {
		w.upgrade(w.clock.UnixMilli())
	}
	w.save()
}

func (w *twin) retireBoth() {
	successor := w.cutover.successor
	if successor == "" || w.rand.IntN(2) == 0 {
		successor = w.uuid()
	}
	var got handover
	err := w.pool.QueryRow(w.t.Context(), "SELECT top, quick_top, counter_top, identity::text, first, last FROM pgsnow.retire(1, $1::uuid, 'twin')", successor).
		Scan(&got.top, &got.quickTop, &got.counterTop, &got.identity, &got.workers.First, &got.workers.Last)
	want, wantErr := w.retire(w.clock.UnixMilli(), successor)
	if w.sameError(pg.Explain(err, db.DefaultSchema), wantErr) && got != want {
		w.t.Fatalf("retire() = %+v; the model has %+v", got, want)
	}
}

// takeOverBoth takes over from a made-up database, or from one that is gone.
func (w *twin) takeOverBoth() string {
	now := w.clock.UnixMilli()
	if w.rand.IntN(3) == 0 {
		pgtest.Exec(w.t, w.pool, "SELECT pgsnow.take_over(1)")
		must.OK(w.t, w.takeOver(now, "", nil))
		return "take_over alone"
	}
	ticket, top := w.uuid(), now+w.rand.Int64N(2*w.horizon)
	h := handover{top, top - w.rand.Int64N(2*w.horizon), now + w.rand.Int64N(20) - 10, w.uuid(), w.workers}
	if w.rand.IntN(3) == 0 {
		h.workers = w.someRange()
	}
	pgtest.Exec(w.t, w.pool, "SELECT pgsnow.await_cutover($1::uuid)", ticket)
	w.awaitCutover(ticket)
	w.compare("await_cutover")
	pgtest.Exec(w.t, w.pool, "SELECT pgsnow.take_over(1, $1::uuid, $2::bigint, $3::bigint, $4::bigint, $5::uuid, $6::integer, $7::integer)",
		ticket, h.top, h.quickTop, h.counterTop, h.identity, h.workers.First, h.workers.Last)
	must.OK(w.t, w.takeOver(now, ticket, &h))
	return "take_over"
}

// replicateBoth writes the backup's rows as a subscription would, or from version 3 on as a copying tool.
func (w *twin) replicateBoth() {
	if w.version > 2 {
		pgtest.Exec(w.t, w.pool, `UPDATE pgsnow.space SET (horizon_ms, fenced_until) = (SELECT horizon_ms, fenced_until FROM public.space)`)
	}
	role := "replica"
	if w.version > 2 && w.rand.IntN(2) == 0 {
		role = "origin"
	}
	pgtest.Exec(w.t, w.pool, `
		SET LOCAL session_replication_role = `+role+`;
		UPDATE pgsnow.worker AS w
		   SET (holder, floor, reserved_until, bridging) = (SELECT holder, floor, reserved_until, bridging FROM public.worker WHERE worker = w.worker);
		UPDATE pgsnow.space
		   SET (identity, incarnation, fence, quick_fence, dropped_until) = (SELECT identity, incarnation, fence, quick_fence, dropped_until FROM public.space)`)
	for _, r := range w.backup.rows {
		w.replicateWorker(r)
	}
	w.replicateSpace(w.backup)
}

// tryDown asks whether the space could be removed, half of the time just when it first can.
func (w *twin) tryDown() bool {
	ctx := w.t.Context()
	if w.rand.IntN(2) == 0 {
		latest := max(w.fence, w.droppedUntil, w.counter)
		for _, r := range w.rows {
			latest = max(latest, r.mark)
		}
		w.clock = time.UnixMilli(latest + w.rand.Int64N(2))
		w.setClock()
	}
	pgtest.Exec(w.t, w.pool, "SELECT pgsnow.lock_space()")
	tx := must.Get(w.pool.Begin(ctx))
	defer tx.Rollback(ctx)
	_, err := tx.Exec(ctx, w.down)
	if pg.State(err) != "PS001" {
		must.OK(w.t, err)
	}
	if want := w.removable(w.clock.UnixMilli()); want != (err == nil) {
		w.t.Fatalf("Down at %d on %+v: %v; the model says %t", w.clock.UnixMilli(), w.tables, err, want)
	}
	return err == nil
}
