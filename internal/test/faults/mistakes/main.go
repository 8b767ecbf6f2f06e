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

// apply returns the mistake's file with the mistake in it.
func (m mistake) apply(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(string(source), "\r\n", "\n")
	for i := 0; i < len(m.edits); i += 2 {
		if !strings.Contains(text, m.edits[i]) {
			return "", fmt.Errorf("%s no longer holds %q: update the mistake %q", m.file, m.edits[i], m.name)
		}
		text = strings.ReplaceAll(text, m.edits[i], m.edits[i+1])
	}
	return text, nil
}

// try runs the test on the mistaken product, and returns the line that says how it failed.
func (m mistake) try() (string, error) {
	text, err := m.apply(".")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "pgsnow-mistake-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file, overlay := filepath.Join(dir, "file"), filepath.Join(dir, "overlay.json")
	original, absErr := filepath.Abs(m.file)
	mapping, jsonErr := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: file}})
	if err := errors.Join(absErr, jsonErr, os.WriteFile(file, []byte(text), 0o600), os.WriteFile(overlay, mapping, 0o600)); err != nil {
		return "", err
	}

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "go", "test", "-count=1", "-vet=off", "-run=^"+m.test+"$", m.pkg)
	// In GOFLAGS the overlay also reaches the programs that the test builds.
	cmd.Env = append(os.Environ(), "PGSNOW_SOAK=", "GOFLAGS="+os.Getenv("GOFLAGS")+" -overlay="+overlay)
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
