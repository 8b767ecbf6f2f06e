package migrations

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	defaultHorizon = 30 * time.Second
	defaultSkew    = 2 * time.Second
	minHorizon     = 100 * time.Millisecond
	maxDuration    = 24 * time.Hour
	maxRangeSize   = 1 << 16 // each worker is a row, and a claim reads them all
)

// Config holds the settings of an ID space. The zero value works.
//
// Layout, WorkerRange, Horizon and Skew are stored at installation, and later calls
// may leave them out. Giving one that differs from the stored one is an
// [ErrSettingsDiffer]. The exception is a stored horizon that is longer than the given
// one, since db.SetHorizon may have raised it.
type Config struct {
	// Schema holds the space. The default is "pgsnow".
	Schema string
	// Layout defaults to snowflake.DefaultLayout.
	Layout snowflake.Layout
	// WorkerRange defaults to all but the lowest 1/32 of the layout's workers,
	// which are left for static providers and backdating. It holds at most 65,536.
	WorkerRange db.WorkerRange
	// Horizon is how far ahead a lease reaches, from 100 ms to 24 h in whole
	// milliseconds. A provider rides out an outage of 80% of it. The default is 30 s.
	Horizon time.Duration
	// Skew is how far apart the clocks of two database servers may be at a
	// failover, from 1 ms to 24 h in whole milliseconds. The default is 2 s.
	Skew time.Duration
	// Grant names existing roles that may mint, in Go and in SQL. The role that
	// installs always may.
	Grant []string
	// GrantReading names existing roles that may decode IDs in SQL and see the
	// state of the space, but not mint.
	GrantReading []string
	// Revoke names roles that may not mint any more. They can still decode IDs.
	Revoke []string
	// NoQuickWorkers declines quick workers, which keep the times of IDs true after a
	// restart. Without them every worker rides out an outage, which suits a range that is
	// over three quarters full. Only an installation, or an upgrade from version 1, reads it.
	NoQuickWorkers bool
	// WaitForDatabase has Up and Upgrade keep trying, until their context ends, while the
	// database is down, starting, read-only or not yet created.
	WaitForDatabase bool
}

func (c Config) schema() string { return cmp.Or(c.Schema, db.DefaultSchema) }

func (c Config) withDefaults() Config {
	c.Schema = c.schema()
	c.Layout = cmp.Or(c.Layout, snowflake.DefaultLayout())
	c.Horizon = cmp.Or(c.Horizon, defaultHorizon)
	c.Skew = cmp.Or(c.Skew, defaultSkew)
	if c.WorkerRange == (db.WorkerRange{}) && c.Layout.CanMint() == nil {
		first := (c.Layout.MaxWorker() + 1) / 32
		c.WorkerRange = db.WorkerRange{First: first, Last: min(c.Layout.MaxWorker(), first+maxRangeSize-1)}
	}
	return c
}

// validate checks the settings that are given. One that is left out may yet
// come from the database.
func (c Config) validate() error {
	if c.Layout != (snowflake.Layout{}) {
		if err := c.Layout.CanMint(); err != nil {
			return err
		}
		if c.WorkerRange.Last > c.Layout.MaxWorker() {
			return fmt.Errorf("%w: worker range %s: layout %s has the workers 0-%d",
				db.ErrInvalidConfig, c.WorkerRange, c.Layout, c.Layout.MaxWorker())
		}
	}
	if r := c.WorkerRange; r != (db.WorkerRange{}) && (r.First < 0 || r.First >= r.Last || r.Last-r.First >= maxRangeSize) {
		return fmt.Errorf("%w: worker range %s: want 2 to %d workers; the last one is for next_id()", db.ErrInvalidConfig, r, maxRangeSize)
	}
	if err := checkDuration("horizon", c.Horizon, minHorizon); err != nil {
		return err
	}
	if err := checkDuration("skew", c.Skew, time.Millisecond); err != nil {
		return err
	}
	for _, role := range slices.Concat(c.Grant, c.GrantReading, c.Revoke) {
		if err := pg.CheckName(role); err != nil {
			return fmt.Errorf("%w: role: %w", db.ErrInvalidConfig, err)
		}
		if slices.Contains(c.Grant, role) && slices.Contains(c.Revoke, role) {
			return fmt.Errorf("%w: minting is both granted to role %q and revoked from it", db.ErrInvalidConfig, role)
		}
	}
	return nil
}

func checkDuration(name string, d, least time.Duration) error {
	if d != 0 && (d < least || d > maxDuration || d%time.Millisecond != 0) {
		return fmt.Errorf("%w: %s %s: want whole milliseconds from %s to %s", db.ErrInvalidConfig, name, d, least, maxDuration)
	}
	return nil
}

// forInstall returns the complete settings of a new space.
func (c Config) forInstall() (Config, error) {
	c = c.withDefaults()
	if err := c.validate(); err != nil {
		return Config{}, err
	}
	_, err := c.Layout.MinID(time.Now())
	return c, err
}

// forUpgrade returns what the pending migrations of an installed space are rendered with.
func (c Config) forUpgrade(s db.Space) Config {
	return Config{Schema: c.Schema, Layout: s.Layout, WorkerRange: s.WorkerRange, Horizon: s.Horizon, Skew: s.Skew, NoQuickWorkers: c.NoQuickWorkers}
}

// compare names the given settings that differ from the installed ones.
func (c Config) compare(s db.Space) error {
	var diffs []string
	diffs = appendDiff(diffs, "layout", c.Layout, s.Layout)
	diffs = appendDiff(diffs, "worker range", c.WorkerRange, s.WorkerRange)
	if c.Horizon > s.Horizon {
		diffs = appendDiff(diffs, "horizon", c.Horizon, s.Horizon)
	}
	diffs = appendDiff(diffs, "skew", c.Skew, s.Skew)
	if diffs == nil {
		return nil
	}
	// Never advise a second schema here: it would mint the same IDs as this one.
	return fmt.Errorf("%w in schema %q: %s. Leave a setting out to accept the installed one. 'pgsnow set-range' changes the range and 'pgsnow set-horizon' raises the horizon; the layout and the skew cannot change",
		ErrSettingsDiffer, c.schema(), strings.Join(diffs, "; "))
}

func appendDiff[T comparable](diffs []string, name string, given, installed T) []string {
	var unset T
	if given == unset || given == installed {
		return diffs
	}
	return append(diffs, fmt.Sprintf("the %s is %v, not %v", name, installed, given))
}
