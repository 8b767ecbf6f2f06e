package pgimage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/moby/moby/client"
	"golang.org/x/sys/unix"
)

// repository has a domain so that testcontainers puts no mirror's prefix before it, and one that
// leads nowhere so that nothing is ever pulled under its name.
const repository = "pgsnow.localhost/postgres"

func (e *engine) canBuild(ctx context.Context) bool {
	_, err := e.installation(ctx)
	return err == nil
}

// installation returns the installed PostgreSQL, if this engine can run it.
func (e *engine) installation(ctx context.Context) (installation, error) {
	var host unix.Utsname
	if err := unix.Uname(&host); err != nil {
		return installation{}, err
	}
	names := []string{unix.ByteSliceToString(host.Machine[:]), runtime.GOARCH} // Docker's word for it, and Podman's
	if e.info.OSType != "linux" || !slices.Contains(names, e.info.Architecture) {
		return installation{}, fmt.Errorf("%w: the engine runs %s on %s", errCannotBuild, e.info.OSType, e.info.Architecture)
	}
	return findInstallation(ctx)
}

// build returns the image of the installed PostgreSQL, and imports it if the engine lacks it.
func (e *engine) build(ctx context.Context) (string, error) {
	pg, err := e.installation(ctx)
	if err != nil {
		return "", err
	}
	root, err := newRootFS(ctx, pg)
	if err != nil {
		return "", err
	}
	fingerprint := xxhash.New()
	fmt.Fprintln(fingerprint, root.config)
	if err := root.writeTar(fingerprint); err != nil {
		return "", err
	}
	image := fmt.Sprintf("%s:%d-%016x", repository, pg.Major, fingerprint.Sum64())
	return image, e.ensure(ctx, image, root, pg.Dir)
}

// ensure imports root as image unless the engine has it. Processes take turns by locking a folder
// that they all know; otherwise each would import a copy and leave the others' untagged.
func (e *engine) ensure(ctx context.Context, image string, root *rootFS, lockDir string) error {
	if e.has(ctx, image) {
		return nil
	}
	lock, err := os.Open(lockDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	// On a file system without locks the worst outcome is such a copy.
	for errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for another process's build: %w", ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
	if e.has(ctx, image) {
		return nil
	}
	return e.importImage(ctx, image, root)
}

func (e *engine) importImage(ctx context.Context, image string, root *rootFS) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(root.writeTar(w)) }()
	reply, err := e.ImageImport(ctx, client.ImageImportSource{Source: r, SourceName: "-"}, image,
		client.ImageImportOptions{Changes: root.config})
	if err != nil {
		return err
	}
	defer reply.Close()
	// The engine reports a late failure in the stream of progress messages.
	for messages := json.NewDecoder(reply); ; {
		var message struct{ ErrorDetail struct{ Message string } }
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			_, err := e.ImageInspect(ctx, image)
			return err
		case err != nil:
			return err
		case message.ErrorDetail.Message != "":
			return errors.New(message.ErrorDetail.Message)
		}
	}
}
