package lease_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
)

func TestRetiredSpaceIsReportedUntilTheEndpointMoves(t *testing.T) {
	simulate(t, 1, roomy(), func(r rig) {
		var log strings.Builder
		cfg := defaults()
		cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
		p := r.start(cfg)
		successor := r.DB.Copy(0)
		r.CutOver(r.DB, successor)
		r.trickle(p, horizon-time.Second)
		r.wantError(p.Engine.Stats().Cause, db.ErrRetired)
		r.Wait(2 * time.Second)
		_ = r.wantNextError(p, 5*time.Second, db.ErrRetired)
		r.wantError(p.Engine.Ready(), db.ErrRetired)
		r.wantError(r.NewProcess(defaults()).Start(t.Context()), db.ErrRetired)

		r.DB = successor
		r.wantTime(0, 500*ms, func() { r.wantOnTime(p) })
		if text := log.String(); strings.Count(text, "WARN") != 1 || !strings.Contains(text, "is retired") || !strings.Contains(text, "renewed again") {
			t.Errorf("the log has:\n%s", text)
		}
	})
}

func TestCutOverKeepsTrueTimes(t *testing.T) {
	for seed := range uint64(10) {
		simulate(t, seed, roomy(), func(r rig) {
			p := r.start(defaults())
			successor := r.DB.Copy(0)
			r.trickle(p, 10*time.Second+time.Duration(seed)*500*ms)
			r.CutOver(r.DB, successor)
			r.After(10*time.Second, func() { r.DB = successor })
			if w := r.watch(p, horizon+10*time.Second); w != (worst{}) {
				t.Errorf("seed %d: callers saw %+v", seed, w)
			}
			r.wantSteady(p)
		})
	}
}
