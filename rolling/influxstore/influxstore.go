// Package influxstore counts distinct IDs in InfluxDB, over the HTTP API of
// version 1 (/write, and /query with InfluxQL). It refuses InfluxDB 2 and 3. They
// answer that API too, but hide how long a bucket keeps points, so a short one
// would make counts too low without a word.
//
// # How near to exact it is
//
// An event is a point, and InfluxDB overwrites a point that has the same tags
// and time as another. So an ID's hash picks one of 256 tag values and the
// digits of the time below the millisecond: one of 256 million places. An ID is
// missed only if, in the same scope and millisecond, a later write of another
// ID takes its place, and it has no other event in the window. Of n IDs in one
// millisecond the share lost is about n in 512 million. No count is too high.
//
// The window starts on a whole millisecond. Each scope makes up to 256 series,
// so the server's default limit of a million allows about 3,900 busy scopes. A
// count reads every point in its window, and is an error if max-select-series or
// query-timeout stops it. A write over max-body-size is sent again in halves.
package influxstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

const (
	millisecond = 1000            // in microseconds
	places      = 256 * 1_000_000 // for points in one scope and millisecond
	batchSize   = 5000            // of the longest lines, still under the server's 25 MB a request

	forever time.Duration = math.MaxInt64
)

// Config configures a [Store]. The zero value works.
type Config struct {
	// Policy sets the retention and the clock. InfluxDB expires points by its own
	// clock, and refuses those that are too old by it.
	Policy rolling.Policy

	// Database defaults to "pgsnow".
	Database string

	// Name names both the measurement and its retention policy. It may hold ASCII
	// letters, digits, '_' and '-'. The default is "pgsnow_rolling".
	Name string

	// Username and Password are sent by basic authentication, if either is set.
	Username, Password string

	// Client sends the requests. The default is [http.DefaultClient].
	Client *http.Client

	// Timeout bounds each request. The default is 30 seconds.
	Timeout time.Duration
}

type link = remote.Link

// Store is a [rolling.Store] that writes a point for each event.
type Store struct {
	link
	store    remote.Store
	api      *api
	database string
	name     string
	kept     atomic.Int64 // the server's retention as Count last read it
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

// New returns a store on the server at serverURL, such as "http://localhost:8086".
// It does not contact the server; see [Store.Setup].
func New(serverURL string, cfg Config) (*Store, error) {
	r, err := rule.New(cfg.Policy)
	if err != nil {
		return nil, err
	}
	st := &Store{database: cmp.Or(cfg.Database, "pgsnow"), name: cmp.Or(cfg.Name, "pgsnow_rolling")}
	st.link = remote.NewLink(st, &st.store)
	st.store = remote.Store{
		Rule: r, Server: remote.Server{Name: "InfluxDB", Claims: st.claims},
		Backend: remote.Backend{Write: st.write, MaxEntries: batchSize, MaxScopes: batchSize, Slice: time.Millisecond, Count: st.count},
	}
	if !plainName.MatchString(st.name) {
		return nil, fmt.Errorf("%w: Name is %q; use up to 128 ASCII letters, digits, '_' and '-'", rolling.ErrInvalidConfig, st.name)
	}
	if strings.ContainsFunc(st.database, unicode.IsControl) {
		return nil, fmt.Errorf("%w: Database %q holds a control character", rolling.ErrInvalidConfig, st.database)
	}
	if st.api, err = newAPI(serverURL, cfg); err != nil {
		return nil, err
	}
	return st, nil
}

// Policy implements [rolling.Store].
func (st *Store) Policy() rolling.Policy { return st.store.Rule.Policy }

// Setup creates the database and the store's retention policy where they are
// missing, and lengthens a policy that is too short for [rolling.Policy.Retention].
// It never shortens one. After it lengthens one, a count that reaches back before
// what was kept is [rolling.Partial]. Only a change needs an administrator, and any number
// of processes may call it.
func (st *Store) Setup(ctx context.Context) error {
	if err := st.setup(ctx); err != nil {
		return fmt.Errorf("set up InfluxDB database %q: %w", st.database, err)
	}
	return nil
}

func (st *Store) setup(ctx context.Context) error {
	// An hour is the least that InfluxDB allows, and covers a server whose clock is fast.
	hours := int64(math.Ceil(st.store.Rule.Retention.Hours())) + 1
	policy := fmt.Sprintf("RETENTION POLICY %s ON %s DURATION %dh", quote(st.name), quote(st.database), hours)

	kept, err := st.serverRetention(ctx)
	if errors.Is(err, ErrNotSetUp) {
		_, err = st.api.query(ctx, "CREATE DATABASE "+quote(st.database), nil)
	}
	switch {
	case err != nil:
	case kept == 0:
		_, err = st.api.query(ctx, "CREATE "+policy+" REPLICATION 1", nil)
	case kept != forever && kept.Hours() < float64(hours):
		// The record comes first, so that no longer policy is without it.
		since := st.store.Rule.Now().Add(time.Hour - kept).UnixMicro()
		err = st.api.write(ctx, st.database, st.name, fmt.Appendf(nil, "%s.retention since=%di\n", st.name, since))
		if err == nil {
			_, err = st.api.query(ctx, "ALTER "+policy, nil)
		}
	}
	return err
}

// claims says since when the policy has kept all that it does today. Counters need
// no claims of their own, since only the server deletes, by a policy that never shrinks.
func (st *Store) claims(ctx context.Context) ([]remote.Claim, error) {
	rows, err := st.api.query(ctx, `SELECT max("since") FROM `+st.measurement(st.name+".retention"), nil)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	since, err := strconv.ParseInt(rows[0]["max"], 10, 64)
	return []remote.Claim{{Retention: forever.Microseconds(), Since: since}}, err
}

// measurement returns the full name of a measurement under the store's retention policy.
func (st *Store) measurement(name string) string {
	return quote(st.database) + "." + quote(st.name) + "." + quote(name)
}

// serverRetention returns how long the store's retention policy keeps points,
// or 0 if the database has no such policy.
func (st *Store) serverRetention(ctx context.Context) (time.Duration, error) {
	rows, err := st.api.query(ctx, "SHOW RETENTION POLICIES ON "+quote(st.database), nil)
	for _, row := range rows {
		if row["name"] == st.name {
			kept, err := time.ParseDuration(row["duration"])
			return cmp.Or(kept, forever), err
		}
	}
	return 0, err
}

// checkKept refuses a window whose start the server has deleted. It asks the
// server only while no earlier answer covers the window.
func (st *Store) checkKept(ctx context.Context, window time.Duration) error {
	if int64(window) <= st.kept.Load() {
		return nil
	}
	kept, err := st.serverRetention(ctx)
	switch {
	case err != nil:
		return err
	case kept == 0:
		return fmt.Errorf("%w: call Setup (there is no retention policy %q)", ErrNotSetUp, st.name)
	case kept < window:
		return fmt.Errorf("%w: %v is longer than the server's retention policy, %v; call Setup", rolling.ErrWindow, window, kept)
	}
	st.kept.Store(int64(kept))
	return nil
}

// Add implements [rolling.Store], with one request for each 5,000 IDs.
func (st *Store) Add(ctx context.Context, s scope.Scope, events ...rolling.Event) error {
	return st.store.Add(ctx, s, events)
}

func (st *Store) write(ctx context.Context, m rule.Moment, batches []remote.Batch) error {
	if err := checkRange(m); err != nil {
		return err
	}
	var lines []byte
	for _, b := range batches {
		app, namespace, group := rule.Names(b.Scope)
		for _, entry := range b.Entries {
			digits := int64(uint32(rule.Hash(entry.Key)) % 1_000_000)
			lines = fmt.Appendf(lines, "%s,app=%s,bucket=%02x,group=%s,namespace=%s id=%di %d\n",
				st.name, app, rule.Bucket(entry.Key), group, namespace,
				int64(entry.Key), rule.Slice(entry.Time, millisecond)*1_000_000+digits)
		}
	}
	err := st.api.write(ctx, st.database, st.name, lines)
	if !errors.Is(err, rolling.ErrFull) {
		return err
	}
	for i := range batches { // the server took the points of the series that it has
		batches[i].Fail(err)
	}
	return nil
}

// Count implements [rolling.Store]. The result is [rolling.NearExact], and its
// RelativeError is for the worst case, in which all IDs share a millisecond.
func (st *Store) Count(ctx context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	return st.store.Count(ctx, s, window)
}

func (st *Store) count(ctx context.Context, s scope.Scope, w rule.Window) (rolling.Result, error) {
	if err := checkRange(w.Moment); err != nil {
		return rolling.Result{}, err
	}
	// The rounding of the window's start does not count against the policy.
	window := (time.Duration(w.Now-w.Start) * time.Microsecond).Truncate(time.Millisecond)
	if err := st.checkKept(ctx, window); err != nil {
		return rolling.Result{}, err
	}
	app, namespace, group := rule.Names(s)
	statement := fmt.Sprintf(`SELECT count(distinct("id")) FROM %s WHERE time >= %d AND "app" = $app AND "group" = $g`,
		st.measurement(st.name), w.Start*1000)
	if !s.IsGlobal() {
		statement += ` AND "namespace" = $ns`
	}
	rows, err := st.api.query(ctx, statement, map[string]string{"app": app, "g": group, "ns": namespace})
	var n int64
	if err == nil && len(rows) > 0 {
		n, err = strconv.ParseInt(rows[0]["count"], 10, 64)
	}
	return w.Result(n, rolling.NearExact, float64(n)/(2*places)), err
}

// checkRange keeps times within the 64 bits of nanoseconds that InfluxDB has.
func checkRange(m rule.Moment) error {
	const most = math.MaxInt64/1000 - 2*millisecond
	if m.Expired < -most || m.Limit > most {
		return fmt.Errorf("%w: InfluxDB holds only the years 1678 to 2261; check Policy.Now and Policy.Retention", rolling.ErrInvalidConfig)
	}
	return nil
}

// quote returns name as an InfluxQL identifier.
func quote(name string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
}
