// Package pgimage runs PostgreSQL in a container, also on an engine that reaches no image registry.
//
// Containers of a process that died are removed by Ryuk, the reaper of testcontainers, where that
// can run. Elsewhere the next call of Run on the same machine removes them.
package pgimage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver of Snapshot and Restore
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/postgres"
	"github.com/testcontainers/testcontainers-go/wait"
)

// Faketime is the path of libfaketime in the images of .ci/image, and in a built image if the
// machine has the library. The official image lacks it.
const Faketime = "/usr/local/lib/libfaketime.so.1"

const (
	imageVariable = "PGSNOW_TEST_IMAGE"
	officialImage = "postgres:17"

	// patience bounds a build, or a start with its pull.
	patience = 10 * time.Minute
)

// ErrNoEngine is returned by Resolve and Run when no container engine answers.
var ErrNoEngine = errors.New("no container engine answers; start Docker, or set DOCKER_HOST")

// ErrNoImage is returned by Prepare when the engine lacks the image and cannot pull it.
var ErrNoImage = errors.New("the container engine has no image of PostgreSQL; install the server, or set " + imageVariable)

// errCannotBuild says that this machine lacks the makings of an image for this engine.
var errCannotBuild = errors.New("cannot build an image from the installed PostgreSQL")

// Resolve returns the image to run: the one that PGSNOW_TEST_IMAGE names; else, on Linux with
// PostgreSQL's server installed, one that it builds from those files or built before; else the
// official one. It pulls nothing.
func Resolve(ctx context.Context) (image string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e, err := connect(ctx, "")
	if err != nil {
		return "", err
	}
	defer e.Close()
	return e.resolve(ctx)
}

// Prepare makes sure that the engine has Resolve's image, and tries one pull if it has not. Tests call
// it first, because Run would retry a pull for minutes where no registry can be reached.
var Prepare = sync.OnceValue(func() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	e, err := connect(ctx, "")
	if err != nil {
		return err
	}
	defer e.Close()
	if e.named == "" && e.canBuild(ctx) {
		return nil
	}
	image := cmp.Or(e.named, officialImage)
	if e.has(ctx, image) {
		return nil
	}
	pull, err := e.ImagePull(ctx, image, client.ImagePullOptions{})
	if err == nil {
		err = pull.Wait(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w (pulling %s: %w)", ErrNoImage, image, err)
	}
	return nil
})

func (e *engine) resolve(ctx context.Context) (string, error) {
	if e.named != "" {
		return e.named, nil
	}
	image, err := e.build(ctx)
	if errors.Is(err, errCannotBuild) && ctx.Err() == nil {
		return officialImage, nil
	}
	if err != nil {
		return "", fmt.Errorf("build an image from the installed PostgreSQL (%s names one to use instead): %w", imageVariable, err)
	}
	return image, nil
}

// Run starts a container on Resolve's image and returns once PostgreSQL accepts connections. The
// caller terminates it; after an error there is nothing to terminate.
//
// Unless opts say otherwise the superuser is "postgres" with a random password, the database is
// "test" and fsync is off. Ports are published on 127.0.0.1 only, except by an engine on another
// machine, where that would put them out of reach.
func Run(ctx context.Context, opts ...testcontainers.ContainerCustomizer) (*postgres.PostgresContainer, error) {
	return RunImage(ctx, "", opts...)
}

// RunImage is Run on the named image, or on Resolve's if the name is empty.
func RunImage(ctx context.Context, name string, opts ...testcontainers.ContainerCustomizer) (*postgres.PostgresContainer, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e, err := connect(ctx, name)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	e.removeOrphans(ctx)
	image, err := e.resolve(ctx)
	if err != nil {
		return nil, err
	}

	all := []testcontainers.ContainerCustomizer{
		postgres.WithDatabase("test"),
		postgres.WithPassword(rand.Text()),
		postgres.WithSQLDriver("pgx"),
		// A fast shutdown, as in the official image. Older engines cannot store that in an imported one.
		testcontainers.WithConfigModifier(func(config *container.Config) { config.StopSignal = "SIGINT" }),
		// The server that runs the init scripts takes no TCP connections. Unlike counting lines of
		// the log, this also holds for a standby and after a restart.
		testcontainers.WithWaitStrategyAndDeadline(patience,
			wait.ForExec([]string{"pg_isready", "--host=127.0.0.1", "--username=postgres"}).
				WithPollInterval(250*time.Millisecond).WithStartupTimeout(3*time.Minute),
			wait.ForListeningPort("5432/tcp").SkipInternalCheck()),
	}
	all = append(all, opts...)
	all = append(all, testcontainers.CustomizeRequestOption(labelOwner))
	if e.local {
		all = append(all, testcontainers.CustomizeRequestOption(publishOnLoopback))
	}
	ctr, err := postgres.Run(ctx, image, all...)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a container of %s: %w%s", image, err, lastWords(ctx, ctr)), discard(ctx, ctr))
	}
	return ctr, nil
}

// publishOnLoopback binds every exposed port to 127.0.0.1, and keeps a host port that was chosen.
func publishOnLoopback(req *testcontainers.GenericContainerRequest) error {
	var ports []network.Port
	for _, spec := range req.ExposedPorts {
		exposed, err := network.ParsePortRange(spec)
		if err != nil {
			return fmt.Errorf("exposed port %q: %w", spec, err)
		}
		for port := range exposed.All() {
			ports = append(ports, port)
		}
	}
	return testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
		bindings := network.PortMap{}
		for _, port := range ports {
			binding := network.PortBinding{HostIP: netip.AddrFrom4([4]byte{127, 0, 0, 1})}
			if chosen := host.PortBindings[port]; len(chosen) > 0 {
				binding.HostPort = chosen[0].HostPort
			}
			bindings[port] = []network.PortBinding{binding}
		}
		host.PortBindings = bindings
	})(req)
}
