package pgsnowtest

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/pgsnow/pgsnow/internal/pgimage"
)

// startContainer starts a server that lasts as long as this process.
func startContainer(image string) (*server, error) {
	ctx := context.Background() // pgimage sets the bound
	s := newServer("")          // the address is known once it runs
	ctr, err := pgimage.RunImage(ctx, image,
		testcontainers.WithCmdArgs("-c", "max_connections=1000", "-c", "full_page_writes=off"),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) { host.AutoRemove = true }),
		testcontainers.WithAdditionalLifecycleHooks(testcontainers.ContainerLifecycleHooks{
			PostStarts: []testcontainers.ContainerHook{s.tether},
		}))
	if err != nil {
		return nil, err
	}
	if s.address, err = ctr.ConnectionString(ctx, "sslmode=disable"); err != nil {
		return nil, errors.Join(err, s.lifeline.Close())
	}
	return s, nil
}

// watchdog waits for the end of its input and then stops PostgreSQL. It repeats
// the signal, which the image's entry point ignores while it creates the cluster.
const watchdog = `read -r _; while kill -s QUIT 1; do sleep 1; done`

// tether ties the container's life to this process's. It holds the input of a
// watchdog in the container, which the system closes however the process ends.
func (s *server) tether(ctx context.Context, ctr testcontainers.Container) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	engine, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return err
	}
	defer engine.Close()
	s.containerID = ctr.GetContainerID()
	exec, err := engine.ExecCreate(ctx, s.containerID,
		client.ExecCreateOptions{Cmd: []string{"sh", "-c", watchdog}, AttachStdin: true, AttachStdout: true})
	if err != nil {
		return fmt.Errorf("create the container's watchdog: %w", err)
	}
	attached, err := engine.ExecAttach(ctx, exec.ID, client.ExecAttachOptions{})
	if err != nil {
		return fmt.Errorf("start the container's watchdog: %w", err)
	}
	s.lifeline = attached.Conn
	return nil
}
