package pgimage

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/moby/moby/client"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestSameFilesGiveSameImage(t *testing.T) {
	pgtest.Full(t)
	e := needEngine(t)
	t.Parallel()
	first, err := e.build(t.Context())
	if errors.Is(err, errCannotBuild) {
		pgtest.Missing(t, err.Error())
	}
	second, secondErr := e.build(t.Context())
	if err != nil || secondErr != nil || first != second || !e.has(t.Context(), first) {
		t.Errorf("built %q (%v), then %q (%v)", first, err, second, secondErr)
	}
}

type importCounter struct {
	client.APIClient
	imports atomic.Int32
}

func (c *importCounter) ImageImport(ctx context.Context, source client.ImageImportSource, ref string, opts client.ImageImportOptions) (client.ImageImportResult, error) {
	c.imports.Add(1)
	return c.APIClient.ImageImport(ctx, source, ref, opts)
}

func TestConcurrentBuildsImportOnce(t *testing.T) {
	pgtest.Full(t)
	counter := &importCounter{APIClient: needEngine(t).APIClient}
	t.Parallel()
	e := &engine{APIClient: counter}
	image := repository + ":test-" + strings.ToLower(rand.Text())
	t.Cleanup(func() { _, _ = e.ImageRemove(context.Background(), image, client.ImageRemoveOptions{}) })
	root, lockDir := &rootFS{texts: map[string]string{"/name": image}}, t.TempDir()
	var builders sync.WaitGroup
	for range 4 {
		builders.Go(func() {
			if err := e.ensure(t.Context(), image, root, lockDir); err != nil || !e.has(t.Context(), image) {
				t.Errorf("no image after ensure: %v", err)
			}
		})
	}
	builders.Wait()
	if n := counter.imports.Load(); n != 1 {
		t.Errorf("%d imports, want 1", n)
	}
}

func TestUnreadableFileLeavesNoImage(t *testing.T) {
	e := needEngine(t)
	t.Parallel()
	image := repository + ":test-" + strings.ToLower(rand.Text())
	root := &rootFS{copies: map[string]string{"/a": t.TempDir() + "/missing"}}
	if err := e.ensure(t.Context(), image, root, t.TempDir()); err == nil || e.has(t.Context(), image) {
		t.Errorf("error = %v, want one and no image", err)
	}
}
