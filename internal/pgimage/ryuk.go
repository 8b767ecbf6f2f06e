package pgimage

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

const (
	ryukVariable   = "TESTCONTAINERS_RYUK_DISABLED"
	socketVariable = "TESTCONTAINERS_DOCKER_SOCKET_OVERRIDE"
)

// chooseRyuk turns Ryuk off where it would only make the start fail. Our containers do without it,
// but the setting holds for the whole process, whose other containers may rely on it. So it stays on
// wherever it works, and the user's own choice stands.
func chooseRyuk(ctx context.Context, image string) {
	if _, set := os.LookupEnv(ryukVariable); set {
		return
	}
	// A client from testcontainers would fix the settings.
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return
	}
	defer docker.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	answer, err := docker.Info(ctx, client.InfoOptions{})
	if err != nil {
		return
	}
	e := &engine{APIClient: docker, info: answer.Info, named: image}
	if e.ryukReachesEngine(ctx) && e.ryukIsAtHand(ctx) {
		return
	}
	if os.Setenv(ryukVariable, "true") == nil {
		defer func() { _ = os.Unsetenv(ryukVariable) }()
		testcontainers.ReadConfig()
	}
}

// ryukReachesEngine reports whether Ryuk can use the socket that testcontainers mounts into it. That
// is the path that we dial, which does not exist inside the virtual machine of Colima or Rancher Desktop.
func (e *engine) ryukReachesEngine(ctx context.Context) bool {
	host := e.DaemonHost()
	switch {
	case os.Getenv(socketVariable) != "", e.info.OperatingSystem == "Docker Desktop":
		return true // testcontainers is told the right path, or knows it
	case e.isPodman(ctx):
		return false // it needs a privileged Ryuk
	}
	return host == "unix://"+defaultSocket || strings.HasPrefix(host, "tcp://") || e.onThisMachine()
}

func (e *engine) isPodman(ctx context.Context) bool {
	version, err := e.ServerVersion(ctx, client.ServerVersionOptions{})
	return err == nil && slices.ContainsFunc(version.Components, func(c system.ComponentVersion) bool {
		return strings.HasPrefix(c.Name, "Podman")
	})
}

// ryukIsAtHand reports whether the engine has Ryuk's image, or needs a registry for PostgreSQL's anyway.
func (e *engine) ryukIsAtHand(ctx context.Context) bool {
	switch {
	case e.has(ctx, testcontainers.ReaperDefaultImage): //nolint:staticcheck // the only public name of the image
		return true
	case e.named != "":
		return !e.has(ctx, e.named)
	}
	return !e.canBuild(ctx) && !e.has(ctx, officialImage)
}
