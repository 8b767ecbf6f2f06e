// Mistakes shows that the fault tests can fail. It puts each known mistake back
// into the product, through a build overlay that leaves the files as they are,
// and expects the test for it to fail in the stated way.
//
// Run it from the module's root. An argument selects mistakes by regular expression.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	atOnce   = 3
	patience = 15 * time.Minute
)

func main() {
	if err := run(strings.Join(os.Args[1:], "|")); err != nil {
		fmt.Fprintln(os.Stderr, "mistakes:", err)
		os.Exit(1)
	}
}

func run(pattern string) error {
	selected, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	var tried int64
	var caught atomic.Int64
	for _, m := range mistakes {
		if !selected.MatchString(m.name) {
			continue
		}
		tried++
		group.Go(func() error {
			how, err := m.try()
			if err != nil {
				fmt.Printf("MISSED %s\n       %s: %v\n", m.name, m.test, err)
				return errors.New("a mistake went unnoticed")
			}
			caught.Add(1)
			fmt.Printf("caught %s\n       %s: %.160s\n", m.name, m.test, how)
			return nil
		})
	}
	if err = group.Wait(); tried == 0 {
		return fmt.Errorf("no mistake's name matches %q", pattern)
	}
	fmt.Printf("figure: %d of %d mistakes made their test fail\n", caught.Load(), tried)
	return err
}

// apply returns the mistake's files, by their paths, with the mistake in them.
func (m mistake) apply(root string) (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(root, m.files))
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		texts[path] = strings.ReplaceAll(string(source), "\r\n", "\n")
	}
	for edit := range slices.Chunk(m.edits, 2) {
		found := false
		for path, text := range texts {
			found = found || strings.Contains(text, edit[0])
			texts[path] = strings.ReplaceAll(text, edit[0], edit[1])
		}
		if !found {
			return nil, fmt.Errorf("%s does not hold %q: update the mistake %q", m.files, edit[0], m.name)
		}
	}
	return texts, nil
}

// writeOverlay puts the mistaken files into dir, and returns the path of the overlay that names them.
func (m mistake) writeOverlay(dir string) (string, error) {
	texts, err := m.apply(".")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, text := range texts {
		file := filepath.Join(dir, filepath.Base(path))
		original, absErr := filepath.Abs(path)
		if err := errors.Join(absErr, os.WriteFile(file, []byte(text), 0o600)); err != nil {
			return "", err
		}
		replace[original] = file
	}
	overlay := filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(struct{ Replace map[string]string }{replace})
	return overlay, errors.Join(err, os.WriteFile(overlay, mapping, 0o600))
}

// try runs the test on the mistaken product, and returns the line that says how it failed.
func (m mistake) try() (string, error) {
	dir, err := os.MkdirTemp("", "pgsnow-mistake-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	overlay, err := m.writeOverlay(dir)
	if err != nil {
		return "", err
	}

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "go", "test", "-count=1", "-vet=off", "-run=^"+m.test+"$", m.pkg)
	// In GOFLAGS the overlay also reaches the programs that the test builds.
	cmd.Env = append(os.Environ(), "PGSNOW_TEST_FULL=1", "PGSNOW_SOAK=", "PGSNOW_TEST_NEWER_IMAGE=", "GOFLAGS="+os.Getenv("GOFLAGS")+" -overlay="+overlay)
	out, err := cmd.CombinedOutput()
	how := regexp.MustCompile(`(?m)^.*(` + m.want + `).*$`).Find(out)
	switch {
	case err == nil:
		return "", errors.New("it passed")
	case how == nil || !strings.Contains(string(out), "--- FAIL: "+m.test):
		return "", fmt.Errorf("it failed, but not with %q:\n%s", m.want, out)
	}
	return strings.TrimSpace(string(how)), nil
}
