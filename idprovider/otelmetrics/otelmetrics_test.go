package otelmetrics_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/idprovider/otelmetrics"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func start(t *testing.T, space migrations.Config, workers int) (*pgxpool.Pool, *idprovider.Provider) {
	t.Helper()
	pool := pgtest.Pool(t)
	if err := migrations.Up(t.Context(), pool, space); err != nil {
		t.Fatal(err)
	}
	ids, err := idprovider.New(t.Context(), pool,
		idprovider.Config{Workers: workers, MaxWorkers: workers, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ids.Close() })
	return pool, ids
}

// dashboard is the SDK with a reader.
type dashboard struct {
	t      *testing.T
	reader *sdkmetric.ManualReader
	meters *sdkmetric.MeterProvider
}

func newDashboard(t *testing.T) dashboard {
	reader := sdkmetric.NewManualReader()
	return dashboard{t, reader, sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))}
}

func (d dashboard) register(ids *idprovider.Provider, attrs ...attribute.KeyValue) metric.Registration {
	d.t.Helper()
	registration, err := otelmetrics.Register(d.meters, ids, attrs...)
	if err != nil {
		d.t.Fatal(err)
	}
	return registration
}

// read returns the points that have exactly these attributes, by "name kind unit".
func (d dashboard) read(attrs ...attribute.KeyValue) map[string]float64 {
	d.t.Helper()
	var collected metricdata.ResourceMetrics
	if err := d.reader.Collect(d.t.Context(), &collected); err != nil {
		d.t.Fatal(err)
	}
	set, points := attribute.NewSet(attrs...), map[string]float64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Gauge[float64]:
				for _, p := range data.DataPoints {
					if p.Attributes.Equals(&set) {
						points[m.Name+" gauge "+m.Unit] = p.Value
					}
				}
			case metricdata.Sum[int64]:
				kind := map[bool]string{true: " counter ", false: " up-down "}[data.IsMonotonic]
				for _, p := range data.DataPoints {
					if p.Attributes.Equals(&set) {
						points[m.Name+kind+m.Unit] = float64(p.Value)
					}
				}
			}
		}
	}
	return points
}

func (d dashboard) await(point string, ok func(float64) bool) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(d.read()[point]); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("%s never got there: %v", point, d.read())
		}
	}
}

func positive(v float64) bool { return v > 0 }

func TestAHealthyProvider(t *testing.T) {
	t.Parallel()
	_, ids := start(t, migrations.Config{Horizon: time.Hour}, 3)
	d := newDashboard(t)
	d.register(ids)
	if err := ids.Fill(t.Context(), make([]snowflake.ID, 500_000)); err != nil {
		t.Fatal(err)
	}

	got, stats := d.read(), ids.Stats()
	want := map[string]float64{
		"pgsnow.provider.ready gauge ":                  1,
		"pgsnow.id.minted counter {id}":                 500_000,
		"pgsnow.id.lead gauge s":                        0,
		"pgsnow.lease.renewals counter {call}":          float64(stats.Renewals),
		"pgsnow.lease.failures counter {call}":          0,
		"pgsnow.worker.count up-down {worker}":          3,
		"pgsnow.worker.bridging up-down {worker}":       0,
		"pgsnow.worker.claims counter {worker}":         3,
		"pgsnow.worker.losses counter {worker}":         0,
		"pgsnow.mint.saturations counter {millisecond}": float64(stats.FullMillis),
		"pgsnow.mint.waits counter {call}":              0,
		"pgsnow.mint.errors counter {call}":             0,
	}
	for point, value := range want {
		if v, ok := got[point]; !ok || v != value {
			t.Errorf("%s = %v (reported: %t), want %v", point, v, ok, value)
		}
	}
	if left := got["pgsnow.lease.remaining gauge s"]; left < 3000 || left > 3601 || len(got) != len(want)+1 {
		t.Errorf("got %v, want about an hour remaining and no other point", got)
	}
}

func TestBridgingShows(t *testing.T) {
	t.Parallel()
	pool, ids := start(t, migrations.Config{Horizon: 4 * time.Second, Skew: 500 * time.Millisecond}, 1)
	d := newDashboard(t)
	d.register(ids)

	pgtest.Exec(t, pool, "UPDATE pgsnow.space SET incarnation = 'before a restart'")
	d.await("pgsnow.worker.bridging up-down {worker}", positive)
	d.await("pgsnow.worker.bridging up-down {worker}", func(v float64) bool { return v == 0 })
}

func TestTroubleShows(t *testing.T) {
	t.Parallel()
	pool, ids := start(t, migrations.Config{Horizon: time.Second, Skew: time.Millisecond}, 1)
	d := newDashboard(t)
	d.register(ids)

	pgtest.Exec(t, pool, "UPDATE pgsnow.worker SET holder = NULL")
	d.await("pgsnow.worker.losses counter {worker}", positive)
	d.await("pgsnow.worker.claims counter {worker}", func(v float64) bool { return v >= 2 })

	pgtest.Exec(t, pool, "ALTER SCHEMA pgsnow RENAME TO gone")
	d.await("pgsnow.lease.failures counter {call}", positive)
	d.await("pgsnow.provider.ready gauge ", func(v float64) bool { return v == 0 })
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := ids.Next(ctx); err == nil {
		t.Fatal("minted without a lease")
	}
	got := d.read()
	if got["pgsnow.mint.waits counter {call}"] != 1 || got["pgsnow.mint.errors counter {call}"] != 1 || got["pgsnow.lease.remaining gauge s"] != 0 {
		t.Errorf("got %v, want one wait, one error and nothing remaining", got)
	}
}

func TestLeadAfterAFence(t *testing.T) {
	t.Parallel()
	pool, _ := start(t, migrations.Config{Horizon: time.Hour, Skew: time.Millisecond}, 1)
	if _, err := db.Fence(t.Context(), pool, ""); err != nil {
		t.Fatal(err)
	}
	ids, err := idprovider.New(t.Context(), pool, idprovider.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer ids.Close()
	d := newDashboard(t)
	d.register(ids)
	ids.MustNext()
	if lead := d.read()["pgsnow.id.lead gauge s"]; lead < 3000 || lead > 3601 {
		t.Errorf("lead = %v s, want about an hour", lead)
	}
}

func TestProvidersStayApartAndUnregister(t *testing.T) {
	t.Parallel()
	const minted = "pgsnow.id.minted counter {id}"
	d := newDashboard(t)
	var registrations []metric.Registration
	for n := range 2 {
		ids, err := idprovider.NewFake(idprovider.FakeConfig{})
		if err != nil {
			t.Fatal(err)
		}
		if err := ids.Fill(t.Context(), make([]snowflake.ID, 10+n)); err != nil {
			t.Fatal(err)
		}
		registrations = append(registrations, d.register(ids, attribute.Int("space", n)))
	}
	first, second := attribute.Int("space", 0), attribute.Int("space", 1)
	if a, b := d.read(first)[minted], d.read(second)[minted]; a != 10 || b != 11 {
		t.Errorf("minted %v and %v, want 10 and 11", a, b)
	}
	if err := registrations[0].Unregister(); err != nil {
		t.Fatal(err)
	}
	if a, b := d.read(first), d.read(second)[minted]; len(a) != 0 || b != 11 {
		t.Errorf("after Unregister: %v and %v, want nothing and 11", a, b)
	}
}

func TestNilArguments(t *testing.T) {
	if _, err := otelmetrics.Register(noop.NewMeterProvider(), nil); !errors.Is(err, db.ErrInvalidConfig) {
		t.Errorf("no ID provider: %v", err)
	}
	if _, err := otelmetrics.Register(nil, new(idprovider.Provider)); !errors.Is(err, db.ErrInvalidConfig) {
		t.Errorf("no meter provider: %v", err)
	}
}
