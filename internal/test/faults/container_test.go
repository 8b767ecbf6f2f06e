//go:build unix

package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/postgres"

	"github.com/pgsnow/pgsnow/internal/pgimage"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// Servers share a container, each on a port and in a folder of its own:
// a copy of a folder starts many times faster than a container.
const (
	firstPort = 5433
	ports     = 3*atOnce + 4 // a scenario has up to three servers
	root      = "/servers"
)

// host is a container for servers of one version.
type host struct {
	image string // empty for the usual one

	once      sync.Once
	err       error
	container *postgres.PostgresContainer
	ip        string // as other containers reach it
	free      chan port
	idle      chan *session
}

var (
	usual = &host{}
	// newer has the version that the scenarios of a major upgrade go to.
	newer = func() *host {
		if image := os.Getenv("PGSNOW_TEST_NEWER_IMAGE"); image != "" {
			return &host{image: image}
		}
		return usual
	}()
)

var (
	password = rand.Text()
	binDir   string
)

// port is a server's port in the container, and its address outside.
type port struct {
	number int
	addr   string
}

func databaseURL(addrs ...string) string {
	return "postgres://postgres:" + password + "@" + strings.Join(addrs, ",") + "/postgres?sslmode=disable"
}

// need starts the container and builds the programs, unless that has been done.
// It puts every scenario in the full tier.
func (h *host) need(t *testing.T) {
	t.Helper()
	pgtest.Full(t)
	if err := pgimage.Prepare(); err != nil {
		pgtest.Missing(t, err.Error())
	}
	built := make(chan error)
	go func() { built <- buildPrograms() }()
	h.once.Do(func() { h.err = h.start(context.Background()) })
	must.OK(t, errors.Join(h.err, <-built))
}

func (h *host) start(ctx context.Context) (err error) {
	var exposed []string
	for i := range ports {
		exposed = append(exposed, strconv.Itoa(firstPort+i)+"/tcp")
	}
	options := []testcontainers.ContainerCustomizer{
		postgres.WithDatabase("postgres"), postgres.WithPassword(password),
		// MD5 makes thousands of logins cheap, and small segments make copies cheap.
		testcontainers.WithEnv(map[string]string{"POSTGRES_INITDB_ARGS": "--auth-host=md5 --wal-segsize=1", "POSTGRES_HOST_AUTH_METHOD": "md5"}),
		testcontainers.WithExposedPorts(exposed...),
		testcontainers.WithTmpfs(map[string]string{root: "mode=1777,exec"}),
		// As process 1, PostgreSQL would inherit the other servers and take their crashes for its own.
		testcontainers.WithCmd("sh", "-c", "docker-entrypoint.sh postgres -c fsync=off & wait"),
	}
	if h.image != "" {
		options = append(options, testcontainers.WithImage(h.image))
	}
	if h.container, err = pgimage.Run(ctx, options...); err != nil {
		return err
	}
	info, inspectErr := h.container.Inspect(ctx)
	outside, hostErr := h.container.Host(ctx)
	h.ip, err = h.container.ContainerIP(ctx)
	if err := errors.Join(inspectErr, hostErr, err); err != nil {
		return err
	}
	h.free, h.idle = make(chan port, ports), make(chan *session, ports)
	for i, name := range exposed {
		bindings := info.NetworkSettings.Ports[network.MustParsePort(name)]
		if len(bindings) == 0 {
			return fmt.Errorf("port %s is not published", name)
		}
		h.free <- port{firstPort + i, net.JoinHostPort(outside, bindings[0].HostPort)}
	}
	// The template is recovered once, here, and its copies start without that.
	version, err := h.shell(`
		pg_basebackup --pgdata template --checkpoint fast --no-sync --no-manifest
		postgres --single -D template postgres </dev/null >template.log 2>&1 || { cat template.log; exit 1; }
		postgres --version`)
	fmt.Print("figure: ", version)
	return err
}

// buildPrograms builds the command and the minter, under the race detector if this test is.
var buildPrograms = sync.OnceValue(func() (err error) {
	if binDir, err = os.MkdirTemp("", "pgsnow-faults-"); err != nil {
		return err
	}
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", binDir}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	build := exec.Command("go", append(args, "./minter", "../../../cmd/pgsnow")...)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w: %s", err, out)
	}
	return nil
})

// pgsnow runs the real command on a server, and returns its standard output.
func (s *server) pgsnow(args ...string) string {
	s.t.Helper()
	out, err := s.tryPgsnow(args...)
	must.OK(s.t, err)
	return out
}

func (s *server) tryPgsnow(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(binDir, "pgsnow"), args...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "DATABASE_URL="+s.url()), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("pgsnow %s: %w: %s", args[0], err, &stderr)
	}
	return string(out), err
}

func removeShared() error {
	err := os.RemoveAll(binDir)
	for _, h := range slices.Compact([]*host{usual, newer}) {
		if h.container != nil {
			err = errors.Join(err, h.container.Terminate(context.Background(), testcontainers.StopTimeout(0)))
		}
	}
	return err
}
