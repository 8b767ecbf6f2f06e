// Package otelmetrics reports a provider's state as OpenTelemetry metrics.
//
// The instruments are observable: they read [idprovider.Provider.Stats] when
// metrics are collected, and cost minting nothing in between.
//
//	pgsnow.provider.ready      gauge    1 if the provider can mint now, else 0
//	pgsnow.id.minted           counter  IDs handed out
//	pgsnow.id.lead             gauge    seconds that the latest ID lies ahead of the clock
//	pgsnow.lease.remaining     gauge    seconds that minting can go on without the database
//	pgsnow.lease.renewals      counter  calls to the database that brought a lease
//	pgsnow.lease.failures      counter  calls to the database that failed or were refused
//	pgsnow.worker.count        up-down  workers held
//	pgsnow.worker.bridging     up-down  quick workers held besides, to keep times true across a gap
//	pgsnow.worker.claims       counter  workers claimed
//	pgsnow.worker.losses       counter  workers taken away
//	pgsnow.mint.saturations    counter  milliseconds used up while callers wanted more
//	pgsnow.mint.waits          counter  calls of Next or Fill that found no lease, or waited for a bridge
//	pgsnow.mint.errors         counter  those among them that returned an error
package otelmetrics

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
)

const scopeName = "github.com/pgsnow/pgsnow/idprovider/otelmetrics"

// Register reports ids through meters, such as otel.GetMeterProvider(), until
// the registration's Unregister is called.
//
// Every point carries attrs. Where a process has several providers, give each
// its own: points with equal attributes are merged.
//
// A nil argument is a [db.ErrInvalidConfig].
func Register(meters metric.MeterProvider, ids *idprovider.Provider, attrs ...attribute.KeyValue) (metric.Registration, error) {
	if meters == nil || ids == nil {
		return nil, fmt.Errorf("%w: metrics need a meter provider and an ID provider, and one is nil", db.ErrInvalidConfig)
	}
	in := instruments{meter: meters.Meter(scopeName)}
	var (
		ready       = in.gauge("pgsnow.provider.ready", "", "1 if the provider can mint now, else 0.")
		minted      = in.counter("pgsnow.id.minted", "{id}", "IDs handed out.")
		lead        = in.gauge("pgsnow.id.lead", "s", "How far the latest ID's time lies ahead of the clock.")
		remaining   = in.gauge("pgsnow.lease.remaining", "s", "How long the provider can mint without the database.")
		renewals    = in.counter("pgsnow.lease.renewals", "{call}", "Calls to the database that brought a lease.")
		failures    = in.counter("pgsnow.lease.failures", "{call}", "Calls to the database that failed or were refused.")
		workers     = in.upDown("pgsnow.worker.count", "{worker}", "Workers held.")
		bridging    = in.upDown("pgsnow.worker.bridging", "{worker}", "Quick workers held besides, to keep times true across a gap in the leases.")
		claims      = in.counter("pgsnow.worker.claims", "{worker}", "Workers claimed.")
		losses      = in.counter("pgsnow.worker.losses", "{worker}", "Workers taken away.")
		saturations = in.counter("pgsnow.mint.saturations", "{millisecond}", "Milliseconds that were used up while callers wanted more.")
		waits       = in.counter("pgsnow.mint.waits", "{call}", "Calls of Next or Fill that found no lease to mint on, or waited for a bridge.")
		mintErrors  = in.counter("pgsnow.mint.errors", "{call}", "Calls of Next or Fill that found no lease and returned an error.")
	)
	if in.err != nil {
		return nil, fmt.Errorf("create the instruments: %w", in.err)
	}
	with := metric.WithAttributeSet(attribute.NewSet(slices.Clone(attrs)...)) // NewSet sorts in place
	return in.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		s := ids.Stats()
		var canMint float64
		if ids.Ready() == nil {
			canMint = 1
		}
		o.ObserveFloat64(ready, canMint, with)
		o.ObserveInt64(minted, int64(s.Minted), with)
		o.ObserveFloat64(lead, s.Lead.Seconds(), with)
		o.ObserveFloat64(remaining, s.Remaining.Seconds(), with)
		o.ObserveInt64(renewals, int64(s.Renewals), with)
		o.ObserveInt64(failures, int64(s.Failures), with)
		o.ObserveInt64(workers, int64(len(s.Workers)), with)
		o.ObserveInt64(bridging, int64(len(s.Bridging)), with)
		o.ObserveInt64(claims, int64(s.Claims), with)
		o.ObserveInt64(losses, int64(s.Lost), with)
		o.ObserveInt64(saturations, int64(s.FullMillis), with)
		o.ObserveInt64(waits, int64(s.Waits), with)
		o.ObserveInt64(mintErrors, int64(s.Errors), with)
		return nil
	}, in.all...)
}

// instruments creates instruments, and collects them and their errors.
type instruments struct {
	meter metric.Meter
	all   []metric.Observable
	err   error
}

func (in *instruments) counter(name, unit, description string) metric.Int64Observable {
	instrument, err := in.meter.Int64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
	in.add(instrument, err)
	return instrument
}

func (in *instruments) upDown(name, unit, description string) metric.Int64Observable {
	instrument, err := in.meter.Int64ObservableUpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
	in.add(instrument, err)
	return instrument
}

func (in *instruments) gauge(name, unit, description string) metric.Float64Observable {
	instrument, err := in.meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
	in.add(instrument, err)
	return instrument
}

func (in *instruments) add(instrument metric.Observable, err error) {
	in.all, in.err = append(in.all, instrument), errors.Join(in.err, err)
}
