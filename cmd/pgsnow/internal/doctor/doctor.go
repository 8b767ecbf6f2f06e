// Package doctor examines a database for what endangers an ID space, and says
// what to do about it. It only reads, needs no more than the minting role's
// rights, and works on a standby and through poolers. No advice may lead to a
// repeated ID, even where it is followed to the letter.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// patience bounds a whole examination.
const patience = 2 * time.Minute

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Problem Status = "problem"
	Skipped Status = "skipped" // on request, or because of a problem that another finding names
)

// Finding is one result of a check. A check may have several.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"` // what to do about a problem
	// Commands are lines for a shell, to run in order when Advice says so.
	Commands []string `json:"commands,omitempty"`
}

type check struct {
	name       string
	needsSpace bool
	run        func(*exam, context.Context) ([]Finding, error)
}

func checks() []check {
	return []check{
		{"primary", false, (*exam).primary},
		{"commit", false, (*exam).commit},
		{"hosts", false, (*exam).hosts},
		{"subscriber", false, (*exam).subscriber},
		{"spaces", false, (*exam).spaces},
		{"citus", false, (*exam).citus},
		{"fsync", false, (*exam).fsync},
		{"logged", false, (*exam).logged},
		{"clock", false, (*exam).clock},
		{"schema", false, (*exam).version},
		{"retired", true, (*exam).retired},
		{"rights", false, (*exam).rights},
		{"writers", true, (*exam).writers},
		{"defaults", true, (*exam).defaults},
		{"layout", true, (*exam).layout},
		{"workers", true, (*exam).freeWorkers},
		{"fence", true, (*exam).fence},
		{"next_id", true, (*exam).nextID},
		{"counter", true, (*exam).counter},
		{"columns", false, (*exam).columns},
		{"ranges", false, (*exam).ranges},
		{"partitions", true, (*exam).partitions},
		{"secrets", false, (*exam).storedSecrets},
	}
}

// Names lists the checks in the order in which they run.
func Names() []string {
	var names []string
	for _, c := range checks() {
		names = append(names, c.name)
	}
	return names
}

// exam is what the checks share.
type exam struct {
	pool   *pgxpool.Pool // leads to host
	schema string

	urls [][]*host // the hosts of the space's URL, and then those of each peer's
	host *host     // the one that providers use
	site *site     // the space there, or nil

	onCitus bool
	managed string // those of the space's tables that Citus manages

	space    db.Space
	spaceErr error // why space and workers are unknown
	workers  workerTotals
}

// workerTotals sums up the workers that can be leased.
type workerTotals struct {
	all, held   int
	highestMark time.Time
}

// Run makes every check that skip does not name, on the ID space in schema. It also visits
// every host of the pool's URL and of the peers. An error means that the examination itself failed.
func Run(ctx context.Context, pool *pgxpool.Pool, schema string, skip []string, peers ...*pgx.ConnConfig) ([]Finding, error) {
	if err := pg.CheckSchema(schema); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The other checks need PostgreSQL's own catalog. One of them reports a cached counter, so name no schema here.
	if err := pg.CheckServer(ctx, pool, ""); errors.Is(err, db.ErrUnsupportedServer) {
		return []Finding{{Check: "primary", Status: Problem, Detail: err.Error(), Advice: "Providers refuse to start here. Install the ID space on PostgreSQL."}}, nil
	}
	config := pool.Config()
	urls, err := survey(ctx, append([]*pgx.ConnConfig{config.ConnConfig}, peers...))
	if err != nil {
		return nil, err
	}
	e := &exam{pool: pool, schema: schema, urls: urls, host: serving(urls[0], schema)}
	if e.host == nil {
		return nil, urls[0][0].err
	}
	e.site = e.host.site(schema)
	if len(urls[0]) > 1 { // the pool may have picked a standby, which providers pass over
		config.ConnConfig = e.host.config
		if e.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
			return nil, err
		}
		defer e.pool.Close()
	}
	if err := e.readCitus(ctx); err != nil {
		return nil, err
	}
	e.spaceErr = e.readSpace(ctx)
	diagnoses := []error{nil, errUnusable, db.ErrNotInstalled, db.ErrSchemaTooOld, db.ErrLibraryTooOld, db.ErrPermission}
	if !slices.ContainsFunc(diagnoses, func(target error) bool { return errors.Is(e.spaceErr, target) }) {
		return nil, e.spaceErr
	}
	return e.runChecks(ctx, skip)
}

// errUnusable stands for a space that is there, but that a finding explains cannot be read.
var errUnusable = errors.New("the ID space cannot be read")

func (e *exam) readSpace(ctx context.Context) error {
	if s := e.site; s != nil && (s.renamed() || e.managed != "" || e.host.standby && len(s.Unlogged) > 0) {
		return errUnusable
	}
	return reading(ctx, e.pool, func(tx pgx.Tx) (err error) {
		// The workers first: no mark is then younger than the space's reading of the clock.
		var mark int64
		err = rowOf(ctx, tx, `SELECT count(*), count(*) FILTER (WHERE held), coalesce(extract(epoch FROM max(reserved_until)) * 1000, 0)::bigint
			FROM `+pg.Ident(e.schema)+".worker_status").Scan(&e.workers.all, &e.workers.held, &mark)
		if err != nil {
			return pg.Explain(err, e.schema)
		}
		e.workers.highestMark = time.UnixMilli(mark).UTC()
		if e.space, err = db.ReadSpace(ctx, tx, e.schema); err == nil && e.site == nil {
			return db.ErrNotInstalled // a part is missing
		}
		return err
	})
}

func (e *exam) runChecks(ctx context.Context, skip []string) ([]Finding, error) {
	var all []Finding
	for _, c := range checks() {
		var findings []Finding
		var err error
		switch {
		case slices.Contains(skip, c.name):
			findings = skipped("left out on request")
		case c.needsSpace && e.spaceErr != nil:
			findings = skipped("the ID space cannot be read")
		default:
			if findings, err = c.run(e, ctx); err != nil {
				return nil, fmt.Errorf("check %s: %w", c.name, pg.ExplainServer(err))
			}
		}
		for _, f := range findings {
			f.Check = c.name
			all = append(all, f)
		}
	}
	return all, nil
}

func ok(detail string) []Finding      { return []Finding{{Status: OK, Detail: detail}} }
func skipped(detail string) []Finding { return []Finding{{Status: Skipped, Detail: detail}} }

func problem(detail, advice string) []Finding {
	return []Finding{{Status: Problem, Detail: detail, Advice: advice}}
}
