package idprovider_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// mintAcrossAnHour fills many milliseconds before and after an hour's sleep, and returns the time of the last ID.
func mintAcrossAnHour(t *testing.T, p *idprovider.Provider) time.Time {
	t.Helper()
	var last snowflake.ID
	for _, pause := range []time.Duration{0, time.Hour} {
		time.Sleep(pause)
		ids := make([]snowflake.ID, 50_000)
		must.OK(t, p.Fill(t.Context(), ids))
		for range 50_000 {
			ids = append(ids, must.Get(p.Next(t.Context())))
		}
		for _, id := range ids {
			if id <= last {
				t.Fatalf("after %d came %d", last, id)
			}
			last = id
		}
	}
	return p.Layout().Time(last)
}

func TestProvidersOnTheBubblesClock(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)))
		ids, err := idprovider.NewFake(idprovider.FakeConfig{Now: time.Now})
		must.OK(t, err)
		for name, p := range map[string]*idprovider.Provider{"fake": ids, "static": must.Get(idprovider.NewStatic(idprovider.StaticConfig{}))} {
			if last := mintAcrossAnHour(t, p); time.Since(last).Abs() > time.Second {
				t.Errorf("%s: the last ID is dated %s, at %s in the bubble", name, last, time.Now())
			}
			time.Sleep(time.Hour)
			if at := p.Layout().Time(p.MustNext()); time.Since(at).Abs() > time.Millisecond {
				t.Errorf("%s: the first ID after a sleep is dated %s, at %s in the bubble", name, at, time.Now())
			}
			must.OK(t, p.Close())
		}
	})
}

// A bubble begins in the year 2000, before the layout's first ID and far from the database's clock.
func TestProvidersOnTheMachinesClockInABubble(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) func() (*idprovider.Provider, error){
		"static": func(*testing.T) func() (*idprovider.Provider, error) {
			return func() (*idprovider.Provider, error) { return idprovider.NewStatic(idprovider.StaticConfig{}) }
		},
		"leased": func(t *testing.T) func() (*idprovider.Provider, error) {
			url := pgtest.URL(t)
			must.OK(t, migrations.Up(t.Context(), pgtest.Connect(t, url), migrations.Config{}))
			return func() (*idprovider.Provider, error) {
				return idprovider.Open(context.Background(), url, idprovider.Config{Timeout: time.Minute})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			start := prepare(t)
			check := func(where string, inBubble func(*testing.T) time.Time) {
				var last time.Time
				before := time.Now()
				synctest.Test(t, func(t *testing.T) { last = inBubble(t) })
				if last.Before(before.Add(-time.Minute)) || last.After(time.Now().Add(time.Minute)) {
					t.Errorf("made %s the bubble at %s, it dated an ID %s", where, before, last)
				}
			}
			check("inside", func(t *testing.T) time.Time {
				p := must.Get(start())
				defer func() { must.OK(t, p.Close()) }()
				return mintAcrossAnHour(t, p)
			})
			shared := must.Get(start())
			defer shared.Close()
			check("outside", func(t *testing.T) time.Time { return mintAcrossAnHour(t, shared) })
		})
	}
}
