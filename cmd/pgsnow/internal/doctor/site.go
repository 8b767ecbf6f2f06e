package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed sites.sql
var sitesSQL string

// A site is one ID space in one database: a row of sites.sql, and what the space's own table adds.
type site struct {
	Schema      string
	InstalledAs string // differs from Schema once that has been renamed

	Epoch                    int64
	WorkerBits, SequenceBits int
	HorizonMS                int64

	// The range that was last set in this very database. Version 1 records only its end.
	FirstWorker *int
	LastWorker  int

	Retired       bool
	Readable      bool
	Unlogged      []string // tables, and the counter
	Subscriptions []string // that write its tables from a space that may still grant

	host     *host
	identity string         // empty unless the table's row was read
	leased   db.WorkerRange // by that row, which may have come from another database
}

// readSites returns every ID space in the database of h.
func readSites(ctx context.Context, tx pgx.Tx, h *host) ([]*site, error) {
	sites, err := rowsOf(ctx, tx, pgx.RowToAddrOfStructByName[site], sitesSQL)
	if err != nil {
		return nil, err
	}
	for _, s := range sites {
		s.host, s.leased = h, s.own()
		if !s.Readable || h.standby && len(s.Unlogged) > 0 { // a standby has no unlogged rows
			continue
		}
		err := rowOf(ctx, tx, "SELECT identity::text, first_worker, last_worker FROM "+pg.Ident(s.Schema)+".space").
			Scan(&s.identity, &s.leased.First, &s.leased.Last)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return nil, err
		}
	}
	return sites, nil
}

func (s *site) String() string {
	if s.host.address == "" {
		return fmt.Sprintf("schema %q", s.Schema)
	}
	return fmt.Sprintf("schema %q of %s", s.Schema, s.host)
}

// renamed reports whether the space's functions still name another schema. It then grants nothing.
func (s *site) renamed() bool { return s.InstalledAs != s.Schema }

func (s *site) grants() bool { return !s.host.standby && !s.Retired && !s.renamed() }

// own returns the range that was last set here. Where its start is unknown, it assumes the worst.
func (s *site) own() db.WorkerRange {
	if s.FirstWorker != nil {
		return db.WorkerRange{First: *s.FirstWorker, Last: s.LastWorker}
	}
	if s.leased.Last == s.LastWorker {
		return s.leased
	}
	return db.WorkerRange{Last: s.LastWorker}
}

// hasOwnRows reports whether the table agrees with the catalog on the range. Another database's rows may not.
func (s *site) hasOwnRows() bool { return s.leased == s.own() }

// guessed reports whether the range's start is unknown, because only the table has it and that was not read.
func (s *site) guessed() bool { return s.FirstWorker == nil && s.identity == "" }

// workers returns a range that holds every worker on which the space can mint.
func (s *site) workers() db.WorkerRange {
	if s.FirstWorker == nil {
		return span(s.leased, db.WorkerRange{First: s.LastWorker, Last: s.LastWorker})
	}
	return span(s.leased, s.own())
}

// sameLayout reports whether the two make the same ID from the same time, worker and sequence number.
func (s *site) sameLayout(other *site) bool {
	return s.Epoch == other.Epoch && s.WorkerBits == other.WorkerBits && s.SequenceBits == other.SequenceBits
}

// copyOf reports whether the two are known to stem from one installation.
func (s *site) copyOf(other *site) bool { return s.identity != "" && s.identity == other.identity }

// clashes reports whether the two can mint the same ID.
func (s *site) clashes(other *site) bool {
	return s.grants() && other.grants() && s.sameLayout(other) && overlap(s.workers(), other.workers())
}

func overlap(a, b db.WorkerRange) bool { return a.First <= b.Last && b.First <= a.Last }

func span(a, b db.WorkerRange) db.WorkerRange {
	return db.WorkerRange{First: min(a.First, b.First), Last: max(a.Last, b.Last)}
}
