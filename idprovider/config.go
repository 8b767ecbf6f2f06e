package idprovider

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// Config adjusts a provider. The zero value works. The layout, the horizon and
// the range of workers are not here: they belong to the ID space.
type Config struct {
	// Schema holds the ID space. The default is "pgsnow".
	Schema string
	// Workers is how many workers to lease at the start and to keep. The default
	// is 1. While fewer are free, the provider mints on those that it got.
	Workers int
	// MaxWorkers is how many workers the provider may hold under load. It holds
	// extras only while half of the space's workers are free. The default is the
	// larger of 16 and Workers.
	MaxWorkers int
	// MaxLead limits how far an ID's time may lie ahead of the clock; the provider
	// waits instead. After a database restart or failover, or a lost reply to a
	// renewal, IDs lead by about a second at most. They lead by up to the horizon
	// where no quick worker is to be had, and after a step back of the database's
	// clock. The default sets no limit.
	MaxLead time.Duration
	// MaxClockGap is how far the database's clock may be ahead of this machine's.
	// Beyond it the provider takes no lease, since a lease dated in the future
	// would block its worker until then. The default is 30 s.
	MaxClockGap time.Duration
	// Timeout bounds each call to the database and each attempt to connect to a
	// host. A call that takes longer is cancelled on the server, which may add
	// half a second. The default is 2 s. While the provider starts, it allows at
	// least 5 s. The exception is its first request for a lease, if the URL has
	// other hosts to try.
	Timeout time.Duration
	// WaitForDatabase makes [New] and [Open] keep trying until their context ends,
	// while the database is down, full or read-only, or it or the schema does not
	// exist yet. A refused login and a wrong setting still fail at once. By default
	// they try for five seconds.
	WaitForDatabase bool
	// Name is shown to operators as the workers' holder. The default is made of
	// the host's name, the program's name and the process ID.
	Name string
	// Logger gets lost workers and failed renewals as warnings, and routine at
	// debug level. It is called between renewals, so its handler must not block
	// for long or close the provider. The default is slog.Default.
	Logger *slog.Logger
}

// longestTimeout is as good as none, and can be added to a time without overflow.
const longestTimeout = 30 * 24 * time.Hour

func (c Config) withDefaults() Config {
	c.Schema = cmp.Or(c.Schema, db.DefaultSchema)
	c.Workers = cmp.Or(c.Workers, 1)
	c.MaxWorkers = cmp.Or(c.MaxWorkers, max(16, c.Workers))
	c.MaxClockGap = cmp.Or(c.MaxClockGap, 30*time.Second)
	c.Timeout = min(cmp.Or(c.Timeout, 2*time.Second), longestTimeout)
	c.Name = printable(cmp.Or(c.Name, processName()))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) validate() error {
	switch {
	case c.Workers < 1:
		return fmt.Errorf("%w: Workers is %d; want 1 or more", db.ErrInvalidConfig, c.Workers)
	case c.MaxWorkers < c.Workers:
		return fmt.Errorf("%w: MaxWorkers is %d; want at least Workers, %d", db.ErrInvalidConfig, c.MaxWorkers, c.Workers)
	case c.MaxLead < 0, c.MaxClockGap < 0, c.Timeout < 0:
		return fmt.Errorf("%w: MaxLead (%s), MaxClockGap (%s) and Timeout (%s) must not be negative",
			db.ErrInvalidConfig, c.MaxLead, c.MaxClockGap, c.Timeout)
	}
	return pg.CheckSchema(c.Schema)
}

func processName() string {
	host, _ := os.Hostname() // the name is only a label
	program, _ := os.Executable()
	return fmt.Sprintf("%s/%s/%d", host, filepath.Base(program), os.Getpid())
}

// printable replaces what PostgreSQL would refuse or a terminal would obey.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, s)
}
