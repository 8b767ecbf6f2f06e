package leasedb

import (
	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
)

// ForEngine returns what a lease engine needs to know of an installed space.
func ForEngine(space db.Space) lease.Space {
	const firstSchemaWithQuickWorkers = 2
	return lease.Space{
		Identity: space.Identity, Layout: space.Layout, Horizon: space.Horizon, Skew: space.Skew,
		FirstWorker: space.WorkerRange.First, LastWorker: space.WorkerRange.Last,
		KnowsBridges: space.Version >= firstSchemaWithQuickWorkers,
	}
}
