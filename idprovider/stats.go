package idprovider

import "time"

// Stats is a provider's state at one moment, and its totals since it started.
type Stats struct {
	// Workers lists the workers held, in ascending order.
	Workers []int
	// Bridging lists the quick workers held besides, in ascending order. They keep
	// the IDs' times true across a gap in the other workers' leases, as after a
	// restart of the database. It is empty in the steady state.
	Bridging []int
	// Remaining is how long the provider can mint without the database.
	Remaining time.Duration
	// Lead is how far the latest ID's time lies ahead of the clock.
	Lead time.Duration
	// Err is why the latest call to the database brought no lease, or why the
	// provider has stopped. It is nil while all is well.
	Err error

	Minted     uint64 // IDs handed out
	Renewals   uint64 // calls to the database that brought a lease
	Failures   uint64 // calls to the database that failed or were refused
	Claims     uint64 // workers claimed, bridges aside
	Lost       uint64 // workers taken away
	FullMillis uint64 // milliseconds that were used up while callers wanted more
	Waits      uint64 // calls of Next or Fill that found no lease to mint on, or waited for a bridge
	Errors     uint64 // those among them that returned an error
}

// Stats returns the provider's state. It does no I/O.
func (p *Provider) Stats() Stats {
	s := p.engine.Stats()
	return Stats{
		Workers: s.Workers, Bridging: s.Bridging, Remaining: s.Remaining, Lead: s.Lead, Err: s.Cause,
		Minted: s.Minted, Renewals: s.Renewals, Failures: s.Failures, Claims: s.Claims, Lost: s.Lost,
		FullMillis: s.FullMillis, Waits: s.Waits, Errors: s.Errors,
	}
}
