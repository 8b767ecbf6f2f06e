//go:build unix

package faults

import (
	"io"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// pg_upgrade needs no command of ours, and neither does going back: only one of the two servers ever runs.
func TestPgUpgradeAndBack(t *testing.T) {
	// Not in parallel: pg_upgrade runs hundreds of short steps, and beside busy minters each waits for a core.
	old, next := newServer(t), allocate(t, newer, false)
	if _, err := next.host.shell(`command -v pg_upgrade`); err != nil {
		pgtest.Missing(t, "the image lacks pg_upgrade")
	}
	sc := newScene(old, space(t, roomy, long))
	endpoint := newProxy(t, old)
	clients := sc.startAll("app", endpoint.url())
	inSQL := &holder{name: "next_id()"}
	sc.mintInSQL(old, inSQL)

	old.stop()
	next.upgradeFrom(old)
	endpoint.redirect(next)
	sc.mintInSQL(next, inSQL)
	route := newProxy(t, next)
	newcomer := sc.start(Spec{Name: "newcomer", URL: route.url(), Busy: true, Workers: roomy / 2})
	together(append(clients, newcomer)...)
	upgraded := next.release()

	next.stop()
	old.start()
	endpoint.redirect(old)
	old.forgot(newcomer)
	sc.mintInSQL(old, inSQL)
	sc.sweep(old, Spec{Name: "visitor", Library: v01})
	together(clients...)
	figure(t, "pg_upgrade from PostgreSQL %s to %s and back, under live minting: %d IDs", old.release(), upgraded, sc.minted())
}

// upgradeFrom makes this server by running pg_upgrade on a copy of one that is stopped.
func (s *server) upgradeFrom(old *server) {
	s.t.Helper()
	s.sh(`mkdir "$PGDATA.old"`)
	if old.host == s.host {
		s.sh(`cp -a "$1" "$PGDATA.old/data"; bin=$(command -v postgres); ln -s "${bin%/*}" "$PGDATA.old/bin"`, old.dir())
	} else {
		s.fetch(old)
	}
	s.startAfter(`
		cd "$PGDATA.old"
		export LD_LIBRARY_PATH="$PGDATA.old/libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
		checksums=--data-checksums
		if bin/pg_controldata data | grep -q 'checksum version: *0'; then
			checksums=$(initdb --help | grep -o -- --no-data-checksums || true)
		fi
		initdb --wal-segsize=1 --encoding=UTF8 --no-locale --no-sync $checksums
		pg_upgrade --old-bindir "$(cd -P bin; pwd)" --old-datadir data --new-datadir "$PGDATA" --no-sync --old-port "$PGPORT" --new-port "$PGPORT"
		cp data/pg_hba.conf "$PGDATA"
		echo "$1" >>"$PGDATA/postgresql.conf"`, baseSettings+"listen_addresses = '*'")
}

// fetch brings a server of another container into this one's: its data, its programs, and those
// of their libraries that are missing here. It expects the folders that Debian uses.
func (s *server) fetch(old *server) {
	s.t.Helper()
	const archive = "/tmp/old.tar"
	old.sh(`
		bin=$(command -v postgres); bin=${bin%/*}; major=${bin%/*}; major=${major##*/}
		mkdir -p "$PGDATA.pack/libraries"; cd "$PGDATA.pack"
		cp -a "$PGDATA" data
		ln -s ".$bin" bin
		cp $(LD_TRACE_LOADED_OBJECTS=1 postgres | sed -n 's/.*=> \(.*\) (.*/\1/p') libraries
		tar -cf "$1" . -C / "usr/lib/postgresql/$major" "usr/share/postgresql/$major"`, archive)
	file := must.Get(old.host.container.CopyFileFromContainer(s.t.Context(), archive))
	defer file.Close()
	must.OK(s.t, s.host.container.CopyToContainer(s.t.Context(), must.Get(io.ReadAll(file)), archive, 0o644))
	s.sh(`
		cd "$PGDATA.old"; tar -xf "$1"
		for library in libraries/*; do
			if ls /usr/lib/*/"${library##*/}" >/dev/null 2>&1; then rm "$library"; fi
		done`, archive)
}
