package idprovider

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/snowflake"
)

// StaticConfig describes a provider with a fixed worker. The zero value works.
type StaticConfig struct {
	// Layout defaults to snowflake.DefaultLayout.
	Layout snowflake.Layout
	// Worker must lie outside the range of every ID space whose IDs these will
	// meet. A default range leaves the lowest 1/32 of the layout's workers free:
	// 0 to 31 in the default layout, 0 and 1 in the javascript one.
	Worker int
}

// NewStatic returns a provider with a fixed worker and no database, as classic
// Snowflake libraries have, for tools and tests.
//
// Its promise is weaker. It never repeats an ID of its own, but it repeats those
// of any other provider that runs on the same worker at the same time, and those
// of an earlier run if the machine's clock was set back in between.
//
// Made inside [testing/synctest.Test], it follows the bubble's clock if that is
// past the layout's epoch, and otherwise the machine's.
func NewStatic(cfg StaticConfig) (*Provider, error) {
	world := lease.System()
	if lease.InBubble() && time.Now().UnixMilli() >= cmp.Or(cfg.Layout, snowflake.DefaultLayout()).EpochMillis {
		world = lease.Bubble()
	}
	// Skip this millisecond, which a provider that has just closed may have used.
	used := world.Wall().UnixMilli()
	for now := world.Wall(); now.UnixMilli() == used; now = world.Wall() {
		world.Nap(time.UnixMilli(used + 1).Sub(now))
	}
	return fixed(world, cfg.Layout, cfg.Worker, used)
}

func fixed(world lease.World, layout snowflake.Layout, worker int, after int64) (*Provider, error) {
	layout = cmp.Or(layout, snowflake.DefaultLayout())
	if err := layout.CanMint(); err != nil {
		return nil, err
	}
	if worker < 0 || worker > layout.MaxWorker() {
		return nil, fmt.Errorf("%w: Worker is %d; layout %s has the workers 0-%d", db.ErrInvalidConfig, worker, layout, layout.MaxWorker())
	}
	p := &Provider{lease.Fixed(world, layout, worker, after)}
	if err := p.Ready(); err != nil {
		return nil, err
	}
	return p, nil
}
