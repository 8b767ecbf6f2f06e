package pgimage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/postgres"
)

const (
	engineVariable = "DOCKER_HOST"
	hostVariable   = "TESTCONTAINERS_HOST_OVERRIDE"

	// callTimeout bounds a simple call to the engine.
	callTimeout = time.Minute
	// answerTimeout bounds the first call, which shows whether there is an engine at all.
	answerTimeout = 30 * time.Second
)

// engine is a connection to the container engine that testcontainers uses.
type engine struct {
	client.APIClient
	info  system.Info
	local bool   // its 127.0.0.1 is ours
	named string // the image that the user asked for, if any
}

// ryukChoice mirrors testcontainers, which reads its settings once in a process.
var ryukChoice sync.Once

// connect finds the engine. The image, if it is not empty, takes the place of PGSNOW_TEST_IMAGE.
func connect(ctx context.Context, image string) (e *engine, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer func() {
		// testcontainers panics on some faults in its settings.
		if cause := recover(); cause != nil {
			e, err = nil, fmt.Errorf("%w: %v", ErrNoEngine, cause)
		}
	}()
	if err := checkNamedEngine(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	image = cmp.Or(image, os.Getenv(imageVariable))
	ryukChoice.Do(func() { chooseRyuk(ctx, image) })

	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	docker, err := testcontainers.NewDockerClientWithOpts(call)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrNoEngine, err))
	}
	answer, err := docker.Client.Info(call, client.InfoOptions{}) // docker.Info answers from a cache
	if err != nil {
		_ = docker.Close()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrNoEngine, err))
	}
	e = &engine{APIClient: docker.Client, info: answer.Info, named: image}
	if host, set := os.LookupEnv(hostVariable); set {
		e.local = isLoopback(host)
	} else if e.local = e.sharesLoopback(); e.local {
		// Left alone, testcontainers would dial ::1 first, or in a container the bridge's gateway.
		err = os.Setenv(hostVariable, "127.0.0.1")
	}
	return e, err
}

// followContext sets DOCKER_HOST to the engine of the current Docker context, unless the user has set
// it. It returns the name of that context, or "" for the default one.
var followContext = sync.OnceValues(func() (string, error) {
	if os.Getenv(engineVariable) != "" {
		return "", nil
	}
	current, err := currentContext()
	for name, value := range current.variables() {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return current.name, err
})

// checkNamedEngine fails if DOCKER_HOST or the Docker context names an engine that does not answer. Left
// alone, testcontainers would move on to the local socket without a word, and pull images into that engine.
func checkNamedEngine(ctx context.Context) error {
	contextName, err := followContext()
	host := os.Getenv(engineVariable)
	if err == nil && host != "" {
		named := engineVariable
		if contextName != "" {
			named = fmt.Sprintf("the engine of the Docker context %q", contextName)
		}
		if err = ping(ctx, host); err != nil {
			err = fmt.Errorf("%s is %q, which does not answer: %w", named, host, err)
		}
	}
	if err == nil || testcontainers.ReadConfig().Config.TestcontainersHost != "" { // tc.host outranks both
		return nil
	}
	return fmt.Errorf("%w: %w", ErrNoEngine, err)
}

// ping calls the engine that DOCKER_HOST names.
func ping(ctx context.Context, host string) error {
	if strings.HasPrefix(host, "ssh://") {
		return errors.New("testcontainers cannot connect over SSH")
	}
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return err
	}
	defer docker.Close()
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err = docker.Info(ctx, client.InfoOptions{})
	return err
}

func (e *engine) has(ctx context.Context, image string) bool {
	_, err := e.ImageInspect(ctx, image)
	return err == nil
}

// sharesLoopback reports whether a port that the engine publishes on 127.0.0.1 is reachable here.
// It is not for a remote engine, or from a container that was lent its host's socket.
func (e *engine) sharesLoopback() bool {
	address, err := url.Parse(e.DaemonHost())
	if err != nil {
		return false
	}
	if address.Scheme != "unix" && address.Scheme != "npipe" {
		return isLoopback(address.Hostname())
	}
	return !exists("/.dockerenv") || e.onThisMachine()
}

func (e *engine) onThisMachine() bool {
	name, err := os.Hostname()
	return err == nil && name == e.info.Name
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

// lastWords returns the end of the log of a container that failed to start, on lines of its own.
func lastWords(ctx context.Context, ctr *postgres.PostgresContainer) string {
	if ctr == nil {
		return ""
	}
	logs, err := ctr.Logs(ctx)
	if err != nil {
		return ""
	}
	defer logs.Close()
	text, _ := io.ReadAll(logs) // a part is better than nothing
	return "\n" + string(text[max(0, len(text)-2000):])
}

// discard removes a container that failed to start, even if ctx has ended.
func discard(ctx context.Context, ctr *postgres.PostgresContainer) error {
	if ctr == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	return ctr.Terminate(ctx, testcontainers.StopTimeout(0))
}
