// Package adopt plans and writes the migrations that move a user's tables to Snowflake
// IDs, widen their columns or partition them. Package sqlgen is its public face.
//
// An adoption takes three steps.
//
// First a choice is made of the keys to adopt and the columns to widen. It comes from
// a command's flags (choose.go), from a proposal that guesses (propose.go), or from a
// saved plan, which guesses nothing (obey.go).
//
// Then a planner reads the catalog and makes a [Plan] of that choice (planner.go). The
// Plan is a plain value, and the database is not asked again.
//
// Last, the Plan is rendered: as a migration (migration.go), as a saved plan (save.go),
// or as the report of "pgsnow plan".
package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Package sqlgen exports these errors, and documents them.
var (
	ErrNoTable     = catalog.ErrNoTable
	ErrUnsupported = errors.New("cannot write this migration")
)

// Config is sqlgen.AdoptConfig, which documents it.
type Config struct {
	Schema      string
	Online      bool
	Widen       []string
	WidenLikely bool
	Accept      []string
	Except      []string
	LockTimeout time.Duration
	Pause       time.Duration
	MaxLag      time.Duration
}

// A Request asks for a Plan.
type Request struct {
	Config
	Tables []string // those whose keys are adopted; none means all

	// At most one of these is set. Without any, the tables and the Config decide.
	Propose   bool            // also widen every doubtful column, and leave out the keys that are blocked
	Saved     []planfile.Line // follow these decisions
	WidenOnly bool            // adopt no key

	// Survey asks for a Plan to look at. It covers both forms of the migration and
	// measures the tables. Where no ID space is installed, it assumes the default layout.
	Survey bool
}

// Write returns the migration that the request asks for.
func Write(ctx context.Context, pool *pgxpool.Pool, req Request) (string, error) {
	plan, err := Make(ctx, pool, req)
	if err != nil {
		return "", err
	}
	return plan.Migration(req.Online)
}

// Make returns a Plan. It changes nothing, and reads no table whole.
func Make(ctx context.Context, pool *pgxpool.Pool, req Request) (_ *Plan, err error) {
	if req.Config, err = req.resolve(); err != nil {
		return nil, err
	}
	names, err := req.names()
	if err != nil {
		return nil, err
	}
	p := planner{Request: req, space: ident(req.Schema), layout: snowflake.DefaultLayout()}
	if !req.WidenOnly {
		space, err := db.ReadSpace(ctx, pool, req.Schema)
		if p.installed = err == nil; p.installed {
			p.layout = space.Layout
		} else if !req.Survey || !errors.Is(err, db.ErrNotInstalled) {
			return nil, err
		}
	}
	if p.reader, err = catalog.Open(ctx, pool, names.all()...); err != nil {
		return nil, err
	}
	defer func() { err = p.reader.Close(ctx, err) }()
	switch {
	case req.Saved != nil:
		return p.obey(ctx, names)
	case req.Propose:
		return p.propose(ctx, names)
	}
	return p.followFlags(ctx, names)
}

// SpaceSchema returns the ID space's schema for a config's Schema field.
func SpaceSchema(name string) (string, error) {
	name = cmp.Or(name, db.DefaultSchema)
	return name, pg.CheckSchema(name)
}

// The defaults of a Config.
const (
	defaultLockTimeout    = 5 * time.Second
	defaultAttemptTimeout = 500 * time.Millisecond
	defaultMaxLag         = 10 * time.Second
)

// resolve checks the settings, and applies the defaults that both forms of the migration share.
func (cfg Config) resolve() (_ Config, err error) {
	if cfg.Schema, err = SpaceSchema(cfg.Schema); err != nil {
		return cfg, err
	}
	if !cfg.Online && (cfg.Pause != 0 || cfg.MaxLag != 0) {
		return cfg, fmt.Errorf("%w: only an online migration can pause or wait for replicas; ask for that form, or leave them out", db.ErrInvalidConfig)
	}
	cfg.MaxLag = cmp.Or(cfg.MaxLag, defaultMaxLag)
	return cfg, cmp.Or(
		checkDuration("lock timeout", cfg.LockTimeout, time.Hour),
		checkDuration("pause", cfg.Pause, time.Minute),
		checkDuration("limit on lag", cfg.MaxLag, 1000*time.Hour))
}

// checkDuration lets zero pass, which stands for the default.
func checkDuration(what string, d, most time.Duration) error {
	if d != 0 && (d < time.Millisecond || d > most) {
		return fmt.Errorf("%w: the %s is %v; give one from 1ms to %v", db.ErrInvalidConfig, what, d, most)
	}
	return nil
}
