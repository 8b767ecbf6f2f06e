// Package check finds the parameters and casts in an application's queries that are too narrow
// for the keys that they meet.
//
// It parses no SQL. The server prepares each query, and prints the tree that it made of it, in
// which every name is resolved and every type is known:
//
//   - session.go gets that tree without running the query, and tree.go reads it;
//   - statement.go and expression.go link the values that meet, and note the narrow ones;
//   - value.go follows those links from the keys, which catalog.go has listed.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/queryfile"
)

// maxStatement is the most bytes that a statement may have. Its tree can be a hundred times as long.
const maxStatement = 256 << 10

// Report is the outcome of a check.
type Report struct {
	Prepared   int      `json:"prepared"`
	Other      int      `json:"other_statements"` // such as CREATE TABLE, which have no tree to follow
	Findings   []Remark `json:"findings"`
	Unprepared []Remark `json:"unprepared"`

	// Undecided are the bigint columns that meet a narrow value, and are not known to hold keys.
	Undecided []string `json:"undecided_columns"`
	// NarrowKeys are the keys that the queries use, and that are still integers.
	NarrowKeys []string `json:"narrow_keys"`
	// Adopted says whether any column's default is next_id().
	Adopted bool `json:"adopted"`
}

// Remark says something about a line of a query.
type Remark struct {
	queryfile.Place
	Query  string `json:"query,omitempty"` // its name, if it has one
	Detail string `json:"detail"`
}

// Run checks the queries against a database whose ID space is in schema. keys names
// more columns that hold keys, as TABLE.COLUMN.
func Run(ctx context.Context, cfg *pgx.ConnConfig, schema string, keys []string, queries []queryfile.Query) (*Report, error) {
	s, err := connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer s.conn.Close(ctx)
	c := checker{session: s, report: &Report{Findings: []Remark{}, Unprepared: []Remark{}, Undecided: []string{}, NarrowKeys: []string{}}}
	if c.catalog, err = readCatalog(ctx, s.conn, schema); err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	if err := c.addKeys(keys); err != nil {
		return nil, err
	}
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	if err := c.calibrate(ctx); err != nil {
		return nil, err
	}
	for _, q := range queries {
		if err := c.read(ctx, q); err != nil {
			return nil, fmt.Errorf("%s: %w", q.Place, err)
		}
	}
	c.judge()
	return c.report, nil
}

type checker struct {
	*session
	*catalog
	report   *Report
	prepared []preparedQuery
}

type preparedQuery struct {
	name  string
	form  queryfile.Form
	sites []*site
}

// calibrate looks for a fault that is known to be there. The trees are no stable interface,
// and a server that prints them differently must not make every query look sound.
func (c *checker) calibrate(ctx context.Context) error {
	const sql = "WITH s (n) AS (SELECT max(seqmax) FROM pg_catalog.pg_sequence) SELECT FROM s WHERE n IN (SELECT unnest($1::integer[]))"
	seqmax := &column{columnID: columnID{Relation: 2224, Number: 5}}
	c.byID[seqmax.columnID] = seqmax
	defer delete(c.byID, seqmax.columnID)
	trees, refusal, err := c.parse(ctx, sql)
	if refusal != nil {
		return refusal
	}
	if err != nil {
		return err
	}
	sites := c.sitesIn(trees)
	spread([]*column{seqmax})
	if len(sites) != 1 || sites[0].origin != seqmax || sites[0].locations[0] != strings.Index(sql, "$1") {
		return fmt.Errorf("%w: it has a form that this version of pgsnow does not know; upgrade pgsnow", errTree)
	}
	return nil
}

// read prepares the first of a query's forms that the server accepts.
func (c *checker) read(ctx context.Context, q queryfile.Query) error {
	if q.Partial {
		c.unprepared(q, "it is only a part of a query", false)
		return nil
	}
	var reason string
	var misspelled bool // the reason is a syntax error, which a later form may get past
	for _, form := range q.Forms() {
		if len(form.SQL) > maxStatement {
			reason = fmt.Sprintf("it is longer than %d KiB", maxStatement>>10)
			break
		}
		trees, refusal, err := c.parse(ctx, form.SQL)
		switch {
		case errors.Is(err, errTree):
			c.unprepared(q, err.Error(), false)
			return nil
		case err != nil:
			return err
		case refusal == nil:
			c.follow(q, form, trees)
			return nil
		case c.blamesBigint(form, refusal):
			detail := strings.TrimSuffix("the server refuses this with a bigint: "+refusal.Message+": "+refusal.Detail, ": ")
			c.report.Findings = append(c.report.Findings, Remark{form.Place(offsetOf(refusal, form.SQL)), q.Name, detail})
			c.unprepared(q, refusal.Message, false)
			return nil
		case misspelled && form.Filled: // this error may be about a stand-in
			reason = "it is a template"
		case reason == "" || misspelled && refusal.Code != pgerrcode.SyntaxError:
			reason, misspelled = refusal.Message, refusal.Code == pgerrcode.SyntaxError
		}
	}
	c.unprepared(q, reason, false)
	return nil
}

// follow links the values in a query's trees.
func (c *checker) follow(q queryfile.Query, form queryfile.Form, trees *node) {
	if first := trees.children(); len(first) > 0 && first[0].field("jointree") == nil {
		c.report.Other++
		return
	}
	c.prepared = append(c.prepared, preparedQuery{q.Name, form, c.sitesIn(trees)})
	if form.Filled {
		c.unprepared(q, "it is a template, and was checked without what goes into its blanks", true)
	} else {
		c.report.Prepared++
	}
}

// unprepared lists a query. Unless its casts have been checked, it says where they are.
func (c *checker) unprepared(q queryfile.Query, reason string, checked bool) {
	if casts := q.NarrowCasts(); !checked && casts != nil {
		var places []string
		for _, place := range casts {
			if place.File == q.File {
				places = append(places, fmt.Sprint("line ", place.Line))
			} else {
				places = append(places, place.String())
			}
		}
		reason += "; it casts to an integer at " + strings.Join(places, ", ")
	}
	c.report.Unprepared = append(c.report.Unprepared, Remark{q.Place, q.Name, reason})
}

// The server does not translate the names of types.
var narrowName = regexp.MustCompile(`\b(integer|smallint|int4range)\b`)

// blamesBigint reports whether the server refused a query because a bigint met a narrow integer.
func (c *checker) blamesBigint(form queryfile.Form, refusal *pgconn.PgError) bool {
	text := refusal.Message + " " + refusal.Detail
	switch refusal.Code {
	case pgerrcode.UndefinedFunction, pgerrcode.DatatypeMismatch, pgerrcode.AmbiguousParameter:
		if strings.Contains(text, "(") { // it is about a function, which may be missing altogether
			return strings.Contains(text, "bigint") && c.takesNarrow[form.Word(offsetOf(refusal, form.SQL))]
		}
		return strings.Contains(text, "bigint") && narrowName.MatchString(text)
	}
	return false
}

// offsetOf returns the byte that an error points at. The server counts characters, from 1.
func offsetOf(refusal *pgconn.PgError, sql string) int {
	position := refusal.Position
	for offset := range sql {
		if position--; position <= 0 {
			return offset
		}
	}
	return 0
}

// judge reports each site that a key reaches.
func (c *checker) judge() {
	r := c.report
	spread(c.withRole(key))
	spread(c.withRole(otherBigint))
	for _, q := range c.prepared {
		for _, s := range q.sites {
			switch {
			case s.origin == nil:
			case s.origin.Role == key:
				r.Findings = append(r.Findings, s.findings(q)...)
			case !s.implicit:
				r.Undecided = append(r.Undecided, s.nearest.String())
			}
		}
	}
	for _, col := range c.withRole(narrowKey) {
		if col.used {
			r.NarrowKeys = append(r.NarrowKeys, col.String())
		}
	}
	r.Adopted = slices.ContainsFunc(c.columns, func(col *column) bool { return col.Minted })
	slices.Sort(r.Undecided)
	r.Undecided = slices.Compact(r.Undecided)
	// A Go constant that is part of several queries has the same finding in each.
	slices.SortFunc(r.Findings, func(a, b Remark) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Detail, b.Detail))
	})
	r.Findings = slices.Compact(r.Findings)
}

// findings describes a site that a key reaches, once for each place that must change.
func (s *site) findings(q preparedQuery) (found []Remark) {
	met := "the key " + s.origin.String()
	if s.nearest != s.origin {
		met = fmt.Sprintf("%s, which your queries use for %s", s.nearest, met)
	}
	slices.Sort(s.locations)
	for i, at := range s.locations {
		var detail string
		switch {
		case s.parameter > 0 && q.form.CastAt(at):
			detail = fmt.Sprintf("%s is cast to %s, but meets %s", q.form.Parameters[s.parameter-1], s.typeName, met)
		case s.parameter > 0 && i == 0:
			detail = fmt.Sprintf("%s is inferred as %s, but meets %s", q.form.Parameters[s.parameter-1], s.typeName, met)
		case s.parameter > 0: // this use follows from the first
			continue
		case at < 0:
			detail = fmt.Sprintf("a view or policy that this query uses has a cast to %s, which meets %s", s.typeName, met)
		case s.storedIn != "":
			detail = fmt.Sprintf("the column %s is %s, but what is stored in it meets %s", s.storedIn, s.typeName, met)
		case s.implicit:
			detail = fmt.Sprintf("a value is converted to %s, but meets %s", s.typeName, met)
		default:
			detail = fmt.Sprintf("a cast to %s meets %s", s.typeName, met)
		}
		found = append(found, Remark{q.form.Place(at), q.name, detail})
	}
	return found
}
