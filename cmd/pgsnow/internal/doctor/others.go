package doctor

// The checks in this file look for a second space that grants the same IDs. Neither of the two can
// notice that by itself.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// rival returns the space at another host of h's URL that mints the same IDs as h's does, or nil.
// It looks only at hosts that a provider would use.
func rival(h *host, urlHosts []*host, schema string) *site {
	first := serving(urlHosts, schema)
	if first == nil || first == h || h.readOnly {
		return nil
	}
	if a, b := first.site(schema), h.site(schema); a != nil && b != nil && a.clashes(b) {
		return a
	}
	return nil
}

// hosts finds two writable primaries among the hosts of one URL.
func (e *exam) hosts(context.Context) ([]Finding, error) {
	var findings []Finding
	for _, urlHosts := range e.urls {
		for _, h := range urlHosts {
			answered := func(other *host) bool { return other.address == h.address && other.err == nil }
			if other := rival(h, urlHosts, e.schema); other != nil {
				findings = append(findings, problem(
					fmt.Sprintf("%s and %s are both writable primaries, so they mint the same IDs", other.host, h),
					e.stopOne()+" If you are moving from one to the other, use 'pgsnow cutover' instead.")...)
			} else if h.err != nil && !h.isWorkerNode() && !slices.ContainsFunc(urlHosts, answered) && serving(urlHosts, e.schema) != nil {
				findings = append(findings, skipped(fmt.Sprintf("%s may or may not be a second primary: %v", h, h.err))...)
			}
		}
	}
	switch {
	case findings != nil:
		return findings, nil
	case len(e.urls[0]) == 1:
		return ok("the URL has one host; name any other server that may be a primary with --peer"), nil
	}
	return ok("no two of the URL's hosts grant the same workers"), nil
}

// stopOne is the advice for two copies of one database, of which only one should grant.
func (e *exam) stopOne() string {
	return fmt.Sprintf("Stop the server that should not be the primary, and keep it from starting as one. Then run '%s' on the other. "+
		"Then restart every provider, because the leases that they hold may overlap.", e.command("fence"))
}

// granting returns the spaces that grant. Of two primaries in one URL it takes only one. The peers'
// come first, so that the advice for an overlap stops the database under examination, and not theirs.
func (e *exam) granting() []*site {
	var sites []*site
	for _, urlHosts := range slices.Concat(e.urls[1:], e.urls[:1]) {
		for _, h := range urlHosts {
			if rival(h, urlHosts, e.schema) == nil && (!h.readOnly || h == serving(urlHosts, e.schema)) {
				sites = append(sites, h.sites...)
			}
		}
	}
	return slices.DeleteFunc(sites, func(s *site) bool { return !s.grants() })
}

// isClashing reports whether another space that was seen mints this one's IDs.
func (e *exam) isClashing() bool {
	return slices.ContainsFunc(e.granting(), func(s *site) bool { return s != e.site && s.clashes(e.site) })
}

// spaces compares this space with the others in its database and with those of the peers, and those with each other.
func (e *exam) spaces(context.Context) ([]Finding, error) {
	if e.site == nil {
		return skipped("there is no ID space to compare"), nil
	}
	sites := e.granting()
	alike := slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return !s.sameLayout(e.site) })
	var findings []Finding
	for _, group := range clashing(alike) {
		findings = append(findings, e.separate(group))
	}
	if findings == nil {
		findings = ok(e.apart(sites, alike))
	}
	for _, peer := range e.urls[1:] {
		findings = append(findings, e.uncompared(peer, sites)...)
	}
	return findings, nil
}

// apart describes spaces of which no two clash. alike are those of sites that have this space's layout.
func (e *exam) apart(sites, alike []*site) string {
	detail := "no other space with this layout grants in this database; name shards and clones with --peer"
	if len(alike) > 1 {
		detail = "no worker is shared by " + someOf(describe(alike))
	} else if len(e.urls) > 1 {
		detail = "no two of the spaces seen grant with this layout"
	}
	if n := len(sites) - len(alike); n > 0 {
		detail += fmt.Sprintf(". Spaces with another layout (%d) were not compared: keep their IDs apart from this one's", n)
	}
	return detail
}

// uncompared says why a peer's URL gave nothing to compare, if it did not.
func (e *exam) uncompared(peer []*host, granting []*site) []Finding {
	h := serving(peer, e.schema)
	switch {
	case h == nil:
		return problem(fmt.Sprintf("the peer %s cannot be examined: %v", peer[0], peer[0].err), "Correct its URL, or run this again when it answers.")
	case h.again:
		return ok(fmt.Sprintf("the peer %s is a database that was already examined", h))
	case len(h.sites) == 0:
		return problem(fmt.Sprintf("the peer %s holds no ID space", h), "Check the database's name in its URL.")
	case !h.standby:
		return nil
	}
	for _, s := range h.sites {
		if slices.ContainsFunc(granting, func(primary *site) bool { return s.copyOf(primary) && s.leased == primary.leased }) {
			return ok(fmt.Sprintf("the peer %s is a standby, which grants nothing", h))
		}
	}
	return problem(fmt.Sprintf("the peer %s is a standby, and its primary was not seen", h), "Name the primary with --peer too, as a role that may mint there.")
}

// subscriber finds a space whose tables are overwritten with the rows of another that still grants.
// It then leases that other's workers.
func (e *exam) subscriber(ctx context.Context) ([]Finding, error) {
	var findings []Finding
	for _, s := range e.granting() {
		if len(s.Subscriptions) == 0 || e.site != nil && !s.sameLayout(e.site) {
			continue
		}
		findings = append(findings, problem(
			fmt.Sprintf("subscription %s writes the tables of %s, and no cut-over has retired the publisher, so both can mint the same IDs",
				strings.Join(s.Subscriptions, ", "), s),
			fmt.Sprintf("Let nothing mint on the subscriber for now. If it is to replace the publisher, run '%s'. "+
				"If both are to mint, subscribe to a publication without this schema instead. Then follow '%s' on the subscriber until it passes.",
				s.command("cutover --from PUBLISHER_URL --to SUBSCRIBER_URL"), s.command("doctor --peer PUBLISHER_URL")))...)
	}
	if findings != nil {
		return findings, nil
	}
	publications, err := e.publications(ctx)
	detail := "no subscription writes the tables from a space that grants"
	if len(publications) > 0 {
		detail += fmt.Sprintf(". They are published in %s, so name each subscriber that mints with --peer", someOf(publications))
	}
	return ok(detail), err
}

// publications names those that hold the space's tables.
func (e *exam) publications(ctx context.Context) ([]string, error) {
	return query(ctx, e.pool, pgx.RowTo[string], publicationsSQL, e.schema)
}

// Neighbours returns the problems that the other spaces of a database make for the one in schema.
func Neighbours(ctx context.Context, pool *pgxpool.Pool, schema string) ([]Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	h := &host{}
	err := reading(ctx, pool, func(tx pgx.Tx) (err error) {
		h.sites, err = readSites(ctx, tx, h)
		return err
	})
	e := &exam{schema: schema, urls: [][]*host{{h}}, host: h, site: h.site(schema)}
	if err != nil || e.site == nil {
		return nil, err
	}
	var findings []Finding
	for _, group := range clashing(slices.DeleteFunc(e.granting(), func(s *site) bool { return !s.sameLayout(e.site) })) {
		if slices.Contains(group, e.site) {
			findings = append(findings, e.separate(group))
		}
	}
	return findings, nil
}
