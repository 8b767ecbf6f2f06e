package doctor

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// visitTimeout bounds the login at one host, unless its URL says otherwise.
const visitTimeout = 10 * time.Second

// A host is one address of a URL, and the database there.
type host struct {
	address string          // host:port/database
	ip      string          // set where the host's name has several addresses
	config  *pgx.ConnConfig // leads to this address alone
	conn    *pgx.Conn       // during the survey

	err      error // why it could not be examined
	again    bool  // an earlier host led to the same database
	standby  bool
	readOnly bool // by default, for this role
	sites    []*site
}

func (h *host) String() string {
	if h.ip != "" {
		return h.address + " (" + h.ip + ")"
	}
	return h.address
}

// ownerURL returns a URL for advice, in which the reader fills in the role.
func (h *host) ownerURL() string {
	u := url.URL{Scheme: "postgres", User: url.User("OWNER"), Path: "/" + h.config.Database}
	port := strconv.Itoa(int(h.config.Port))
	if h.isSocket() {
		u.RawQuery = url.Values{"host": {h.config.Host}, "port": {port}}.Encode()
	} else {
		u.Host = net.JoinHostPort(h.config.Host, port)
	}
	return u.String()
}

func (h *host) isSocket() bool {
	network, _ := pgconn.NetworkAddress(h.config.Host, h.config.Port)
	return network == "unix"
}

// site returns the ID space in schema, or nil.
func (h *host) site(schema string) *site {
	if i := slices.IndexFunc(h.sites, func(s *site) bool { return s.Schema == schema }); i >= 0 {
		return h.sites[i]
	}
	return nil
}

// survey visits every host of every URL. It returns one list of hosts for each URL.
func survey(ctx context.Context, urls []*pgx.ConnConfig) ([][]*host, error) {
	lists := make([][]*host, len(urls))
	for i, config := range urls {
		for _, h := range hostsOf(config) {
			lists[i] = append(lists[i], h.eachAddress(ctx)...)
		}
	}
	var dialing sync.WaitGroup
	for _, hosts := range lists {
		dialing.Go(func() { dial(ctx, hosts) })
	}
	dialing.Wait()

	// Two addresses may lead to one database, as two poolers do. Every visit tries for the same
	// advisory lock and keeps it to the end, so only the first visit to a database gets it.
	lock := rand.Int64()
	var holders []pgx.Tx
	for _, h := range slices.Concat(lists...) {
		if h.err == nil {
			defer h.conn.Close(ctx)
			var tx pgx.Tx
			if tx, h.err = h.visit(ctx, lock); tx != nil {
				holders = append(holders, tx)
			}
		}
		if !h.isWorkerNode() {
			h.err = pg.ExplainServer(h.err)
		}
	}
	var lost error // a lock that was lost early may have let one database count twice
	for _, tx := range holders {
		lost = errors.Join(lost, tx.Rollback(ctx))
	}
	return lists, pg.ExplainServer(lost)
}

// visit reads the database of h. If this is its first visit, it returns the transaction that holds the lock.
func (h *host) visit(ctx context.Context, lock int64) (pgx.Tx, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*h.config.ConnectTimeout)
	defer cancel()
	tx, err := begin(ctx, h.conn)
	if err != nil {
		return nil, err
	}
	err = rowOf(ctx, tx, "SELECT NOT pg_try_advisory_xact_lock($1), pg_is_in_recovery(), current_setting('default_transaction_read_only')::boolean", lock).
		Scan(&h.again, &h.standby, &h.readOnly)
	if err == nil && !h.again {
		h.sites, err = readSites(ctx, tx, h)
	}
	if err != nil || h.again {
		return nil, cmp.Or(err, tx.Rollback(ctx))
	}
	return tx, nil
}

// hostsOf splits a URL into its hosts.
func hostsOf(config *pgx.ConnConfig) []*host {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	var hosts []*host
	for _, way := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		address := net.JoinHostPort(way.Host, strconv.Itoa(int(way.Port))) + "/" + cmp.Or(config.Database, config.User)
		// With sslmode=prefer, pgx lists each host twice: with TLS, and then without.
		if last := len(hosts) - 1; last >= 0 && hosts[last].address == address {
			hosts[last].config.Fallbacks = append(hosts[last].config.Fallbacks, way)
			continue
		}
		one := config.Copy()
		one.Host, one.Port, one.TLSConfig, one.Fallbacks = way.Host, way.Port, way.TLSConfig, nil
		one.Database = cmp.Or(config.Database, config.User)
		one.ValidateConnect = nil // target_session_attrs would hide the standbys
		one.ConnectTimeout = cmp.Or(one.ConnectTimeout, visitTimeout)
		hosts = append(hosts, &host{address: address, config: one})
	}
	return hosts
}

// eachAddress splits a host whose name has several addresses, since a provider may use any of them.
func (h *host) eachAddress(ctx context.Context) []*host {
	if h.isSocket() {
		return []*host{h}
	}
	ctx, cancel := context.WithTimeout(ctx, h.config.ConnectTimeout)
	defer cancel()
	ips, _ := h.config.LookupFunc(ctx, h.config.Host) // the login reports a name that cannot be found
	if len(ips) < 2 {
		return []*host{h}
	}
	var hosts []*host
	for _, ip := range ips {
		one := h.config.Copy()
		one.LookupFunc = func(context.Context, string) ([]string, error) { return []string{ip}, nil }
		hosts = append(hosts, &host{address: h.address, ip: ip, config: one})
	}
	return hosts
}

// serving returns the host at which a provider for schema would end up or, failing that, the first
// that answered. It returns nil if none did.
func serving(hosts []*host, schema string) *host {
	for _, fits := range []func(*host) bool{
		func(h *host) bool { s := h.site(schema); return s != nil && s.grants() && !h.readOnly },
		func(h *host) bool { return !h.standby },
		func(*host) bool { return true },
	} {
		if i := slices.IndexFunc(hosts, func(h *host) bool { return h.err == nil && fits(h) }); i >= 0 {
			return hosts[i]
		}
	}
	return nil
}
