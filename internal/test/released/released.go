// Package released builds each release from its commit, so that tests can run its command and its
// library beside today's. The source and the programs are kept in the user's cache folder.
// A test that uses a release belongs to the full tier: see pgtest.Full.
package released

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// Release is one released commit.
type Release struct {
	// Name is the release's version, for the names of subtests.
	Name string
	// Schema is the version of the ID schema that its migrate command installs.
	Schema int

	unpack func() (folders, error)
}

// The releases so far.
var (
	First  = release("v0.1", 1, "029150f30200ebfe10be93f4e71a591115f3c88b")
	Second = release("v0.2", 2, "f4279f9cd878d483b017b71354f0aa30d16234cc")
	All    = []*Release{First, Second}
)

func release(name string, schema int, commit string) *Release {
	return &Release{Name: name, Schema: schema, unpack: sync.OnceValues(func() (folders, error) { return unpack(commit) })}
}

// patience bounds a build or a run. It is long, for the sake of loaded machines.
const patience = 10 * time.Minute

var errNoCommit = errors.New("a release's commit is out of reach: install git and go, and test in a full clone (git fetch --unshallow)")

// Run runs the release's command on a database. It returns the standard output, and an error
// that holds the standard error. Run(t, url, "migrate") installs the release's schema.
func (r *Release) Run(t testing.TB, databaseURL string, args ...string) (string, error) {
	t.Helper()
	out, err := output("", []string{"DATABASE_URL=" + databaseURL}, r.build(t, "cmd/pgsnow", nil), args...)
	return string(out), err
}

// Program builds one of today's main packages against the release's library, and returns the
// program's path. dir is the package's folder from the module's root, and may lie under testdata.
// helpers are the folders of any other packages of today's that it imports.
func (r *Release) Program(t testing.TB, dir string, helpers ...string) string {
	t.Helper()
	return r.build(t, dir, append([]string{dir}, helpers...))
}

// File returns a file of the release, by its path from the module's root.
func (r *Release) File(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(r.need(t).released, path))
	must.OK(t, err)
	return string(text)
}

// Each runs f as a subtest for each release. A subtest whose release is out of reach skips before f begins.
func Each(t *testing.T, f func(*testing.T, *Release)) {
	t.Helper()
	pgtest.Full(t)
	for _, r := range All {
		t.Run(r.Name, func(t *testing.T) {
			r.need(t)
			f(t, r)
		})
	}
}

func (r *Release) need(t testing.TB) folders {
	t.Helper()
	pgtest.Full(t)
	tree, err := r.unpack()
	if errors.Is(err, errNoCommit) {
		pgtest.Missing(t, err.Error())
	}
	must.OK(t, err)
	return tree
}

// building keeps parallel tests from building one program twice.
var building sync.Mutex

// build builds the main package in dir, with today's Go files of the given folders added to the release.
func (r *Release) build(t testing.TB, dir string, added []string) string {
	t.Helper()
	tree := r.need(t)
	overlay := map[string]string{}
	inputs := fmt.Appendln(nil, runtime.Version(), dir)
	for _, folder := range added {
		for _, entry := range must.Get(os.ReadDir(filepath.Join(tree.today, folder))) {
			if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				file := filepath.Join(tree.today, folder, name)
				overlay[filepath.Join(tree.released, folder, name)] = file
				inputs = append(inputs, must.Get(os.ReadFile(file))...)
			}
		}
	}
	// Windows needs the extension, and no other system minds it.
	program := filepath.Join(tree.cache, fmt.Sprintf("%s-%.8x.exe", filepath.Base(dir), sha256.Sum256(inputs)))

	building.Lock()
	defer building.Unlock()
	if _, err := os.Stat(program); err == nil {
		return program
	}
	// Another test binary may be building it too, so it appears whole or not at all.
	work := must.Get(os.MkdirTemp(tree.cache, "work-"))
	defer func() { _ = os.RemoveAll(work) }()
	overlayFile, built := filepath.Join(work, "overlay.json"), filepath.Join(work, "program")
	must.OK(t, os.WriteFile(overlayFile, must.Get(json.Marshal(struct{ Replace map[string]string }{overlay})), 0o600))
	const unoptimised = "-gcflags=github.com/redis/...=-N -l" // the Redis client of v0.1 takes a minute to optimise
	_, err := output(tree.released, []string{"GOWORK=off"}, "go", "build", "-buildvcs=false", "-ldflags=-s -w", unoptimised,
		"-overlay", overlayFile, "-o", built, "./"+dir)
	must.OK(t, err)
	must.OK(t, os.Rename(built, program))
	return program
}

// folders are the roots of the module, today's and the released one, and the cache that holds the latter.
type folders struct{ today, released, cache string }

func unpack(commit string) (folders, error) {
	root, err := output("", nil, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/pgsnow/pgsnow")
	if err != nil {
		return folders{}, fmt.Errorf("%w: %w", errNoCommit, err)
	}
	userCache, err := os.UserCacheDir()
	if err != nil {
		return folders{}, err
	}
	f := folders{today: strings.TrimSpace(string(root)), cache: filepath.Join(userCache, "pgsnow-ci", "release-"+commit[:7])}
	f.released = filepath.Join(f.cache, "source")
	if _, err := os.Stat(f.released); err == nil {
		return f, nil
	}
	archive, err := output(f.today, nil, "git", "archive", "--format=zip", "-0", commit)
	if err != nil {
		return folders{}, fmt.Errorf("%w: %w", errNoCommit, err)
	}
	return f, extract(archive, f.released)
}

// extract unpacks a zip archive, so that the folder appears whole or not at all.
func extract(archive []byte, folder string) error {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	work := fmt.Sprintf("%s-%d", folder, os.Getpid())
	defer func() { _ = os.RemoveAll(work) }()
	if err := os.CopyFS(work, files); err != nil {
		return err
	}
	if err := os.Rename(work, folder); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func output(dir string, env []string, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return out, err
}
