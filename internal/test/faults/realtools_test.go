//go:build unix && realtools

package faults

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// The tests behind this build tag run operators' tools from Debian's packages, beside servers
// on loopback and without a container. `.ci/soak patroni copiers` installs and runs them.

// localServer stands for a server on a port of loopback. Only its methods that use SQL or pgsnow work.
func localServer(t *testing.T, number int) *server {
	s := &server{t: t, port: port{number, fmt.Sprint("127.0.0.1:", number)}}
	s.pool = pgtest.Connect(t, s.url())
	return s
}

// repeats waits until the ledger has seen a millisecond of a worker used twice. It then ends
// the scene, and takes those violations off the books. It returns how many there were.
func (sc *scene) repeats() int64 {
	sc.t.Helper()
	await(sc.t, "IDs repeat", func() bool { return sc.ledger.err() != nil })
	for _, c := range sc.clients {
		c.stop()
	}
	n := sc.ledger.violations
	sc.ledger.violations = 0
	return n
}

// fromPage returns the text of the block of code in a page of the manual that holds these words.
func fromPage(t *testing.T, page, words string) string {
	t.Helper()
	text := must.Get(os.ReadFile("../../../docs/" + page))
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllSubmatch(text, -1) {
		if strings.Contains(string(block[1]), words) {
			return string(block[1])
		}
	}
	t.Fatalf("docs/%s has no block with %q", page, words)
	return ""
}
