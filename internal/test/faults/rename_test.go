//go:build unix

package faults

import (
	"fmt"
	"testing"
)

// swapNames has the database "other" and the one that clients reach trade their names.
func (s *server) swapNames() {
	s.t.Helper()
	s.pool.Reset()
	await(s.t, "the databases are renamed", func() bool {
		_, err := s.host.shell(`psql --port "$1" --dbname template1 --set ON_ERROR_STOP=1 --single-transaction \
			--command "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname IN ('postgres', 'other')" \
			--command "ALTER DATABASE postgres RENAME TO aside; ALTER DATABASE other RENAME TO postgres; ALTER DATABASE aside RENAME TO other"`,
			fmt.Sprint(s.number))
		return err == nil
	})
}

// The original is never restarted, and keeps its OID and its files. It knows nothing of what the copy has granted.
func TestCopyIsSwappedInByRenameAndBack(t *testing.T) {
	t.Parallel()
	pg := newServer(t)
	sc := newScene(pg, space(t, 6, 5*ample))
	pg.sh(`createdb other; pg_dump postgres | psql --quiet --set ON_ERROR_STOP=1 other`)

	pg.swapNames()
	route := newProxy(t, pg)
	holders := sc.startEach(Spec{Name: "on the copy", URL: route.url(), Busy: true})
	route.set(partitioned)
	pg.swapNames()

	pg.forgot(holders[0])
	sc.sweep(pg, Spec{Name: "visitor", Workers: 6})
	route.set(passing)
	for _, c := range holders {
		c.returns(pg)
	}
}
