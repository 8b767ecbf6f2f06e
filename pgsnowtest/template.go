package pgsnowtest

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
)

// templateKey says which tests share a template. The schema is where the ID
// space goes if the migrations install none.
type templateKey struct{ name, schema string }

// template is a migrated database that lasts as long as this process.
type template struct {
	mu    sync.Mutex // held while it is built
	ready *database  // nil until a build has succeeded
}

// template returns the config's template, which the first caller builds. After
// a failure the next caller tries again, so each test reports the cause.
func (s *server) template(cfg Config) (*database, error) {
	stored, _ := s.templates.LoadOrStore(templateKey{cfg.Template, cmp.Or(cfg.Provider.Schema, db.DefaultSchema)}, new(template))
	t := stored.(*template)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ready != nil {
		return t.ready, nil
	}
	d, err := s.createDatabase(nil, cfg.roles())
	if err != nil {
		return nil, err
	}
	if err := d.buildTemplate(cfg); err != nil {
		return nil, errors.Join(err, d.drop())
	}
	t.ready = d
	return d, nil
}

func (d *database) buildTemplate(cfg Config) error {
	pool, err := pgxpool.New(context.Background(), d.ownerURL)
	if err != nil {
		return err
	}
	err = d.migrate(cfg, pool)
	// Closing would wait for a connection that Migrate has kept, as golang-migrate's driver does.
	go pool.Close()
	if err != nil {
		return err
	}
	return d.withConn(inTurn(d.eviction()))
}
