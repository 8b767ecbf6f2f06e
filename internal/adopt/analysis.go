package adopt

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/snowflake"
)

// An Analysis says what adopting some tables would do, and what stands in its way.
type Analysis struct {
	Keys   []AnalyzedKey
	Tables []AnalyzedTable // those that would be rewritten

	// Obstacles stop both forms of the migration, and OnlineObstacles stop the
	// online form as well. Each names an object and says what to do.
	Obstacles       []string
	OnlineObstacles []string

	// Notes are for whoever applies the migration.
	Notes []string

	// Findings are the columns and functions that may hold the keys in a narrow
	// integer.
	Findings *suspect.Report
}

// An AnalyzedKey is a key that would take Snowflake IDs, or does already.
type AnalyzedKey struct {
	Column    string // schema.table.column, quoted as in SQL
	Type      string
	Generator string // today's default, or "identity"
	Adopted   bool   // it takes IDs already

	// Highest is the greatest of the keys and the sequence's position, and Limit
	// is where the type or the sequence ends. Known is false if neither the keys
	// nor the sequence could be read cheaply, and for a key that is adopted.
	Highest, Limit int64
	Known          bool
}

// An AnalyzedTable is a table that would be rewritten, with its partitions and
// the tables that inherit from it.
type AnalyzedTable struct {
	Name    string
	Columns []string // those that would be widened
	Bytes   int64    // with indexes and TOAST
	Rows    int64    // as the planner estimates
}

// Analyze says what [AdoptTables] would do or, for no tables, [AdoptAll]. It
// changes nothing and reads no table whole. It works before the ID space is
// installed, and then assumes the default layout. It ignores cfg.Online.
func Analyze(ctx context.Context, pool *pgxpool.Pool, tables []string, cfg AdoptConfig) (_ *Analysis, err error) {
	req, err := cfg.request(tables)
	if err != nil {
		return nil, err
	}
	switch space, err := db.ReadSpace(ctx, pool, req.schema); {
	case errors.Is(err, db.ErrNotInstalled):
		req.layout = snowflake.DefaultLayout()
	case err != nil:
		return nil, err
	default:
		req.layout = space.Layout
	}
	a, err := req.open(ctx, pool)
	if err != nil {
		return nil, err
	}
	defer func() { err = a.reader.Close(ctx, err) }()
	if err := a.plan(ctx); err != nil {
		return nil, err
	}
	if err := a.noteLocks(ctx); err != nil {
		return nil, err
	}

	analysis := &Analysis{Notes: slices.Clone(a.Notes), Findings: a.report}
	for _, k := range slices.Concat(a.Keys, a.settled) {
		analysis.Keys = append(analysis.Keys, a.analyzeKey(k))
	}
	if analysis.Tables, err = a.analyzeTables(ctx); err != nil {
		return nil, err
	}
	a.reportSuspects(false)
	analysis.Obstacles = slices.Clone(a.refusals)
	if !a.idle() {
		a.reportSuspects(true)
		if _, err := a.planOnline(ctx); err != nil {
			return nil, err
		}
	}
	analysis.OnlineObstacles = a.refusals[len(analysis.Obstacles):]
	return analysis, nil
}

func (a *adoption) analyzeKey(k *key) AnalyzedKey {
	analyzed := AnalyzedKey{
		Column: string(k.FullName()), Type: string(k.Type), Generator: k.Generator(), Adopted: k.Default == a.NextID(),
		Highest: k.highest, Limit: k.Limit(), Known: k.read,
	}
	if seq := k.sequence; seq != nil && !seq.Descending() {
		analyzed.Limit = min(analyzed.Limit, seq.Max)
		analyzed.Known = analyzed.Known || seq.Readable
		if seq.Last != nil {
			analyzed.Highest = max(analyzed.Highest, *seq.Last)
		}
	}
	return analyzed
}

func (a *adoption) analyzeTables(ctx context.Context) ([]AnalyzedTable, error) {
	var tables []AnalyzedTable
	for _, t := range a.Widened() {
		columns := a.NarrowIn(t)
		analyzed := AnalyzedTable{Name: string(t.Name)}
		for _, c := range columns {
			analyzed.Columns = append(analyzed.Columns, string(c.Name))
		}
		descendants, err := a.reader.Descendants(ctx, columns[0])
		if err != nil {
			return nil, err
		}
		for _, part := range tablesOf(append([]*catalog.Column{columns[0]}, descendants...)) {
			size, err := a.reader.Size(ctx, part)
			if err != nil {
				return nil, err
			}
			analyzed.Bytes += size.Bytes
			analyzed.Rows += size.Rows
		}
		tables = append(tables, analyzed)
	}
	return tables, nil
}
