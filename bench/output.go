package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pgsnow/pgsnow/bench/internal/report"
)

// output is the files that a run rewrites.
type output struct {
	manual  string // the main results, for users
	targets string // the targets, and the other results
	chart   string
}

// inPlace is the repository's own files, from this folder.
var inPlace = output{manual: "../docs/performance.md", targets: "README.md", chart: "../docs/performance.svg"}

// openOutput makes sure that the pages can take every section's result, before minutes are
// spent measuring. A folder that lacks them gets copies.
func openOutput(folder string, quick bool) (o output, err error) {
	if _, err := os.Stat(inPlace.manual); err != nil {
		return o, fmt.Errorf("%w; run this from the repository's root as: go -C bench run . [flags]", err)
	}
	if folder == "" && quick {
		if folder, err = os.MkdirTemp("", "pgsnow-bench-"); err != nil {
			return o, err
		}
	}
	o = inPlace
	if folder != "" {
		for _, path := range []*string{&o.manual, &o.targets, &o.chart} {
			if *path, err = copyInto(folder, *path); err != nil {
				return o, err
			}
		}
	}
	for _, s := range sections() {
		if _, _, err := o.pagesWith(s, report.Result{}, ""); err != nil {
			return o, err
		}
	}
	return o, nil
}

// copyInto copies a file into a folder, unless the copy exists, and returns the copy's path.
func copyInto(folder, original string) (string, error) {
	for _, own := range []string{inPlace.manual, inPlace.targets} {
		a, errA := os.Stat(folder)
		b, errB := os.Stat(filepath.Dir(own))
		if errA == nil && errB == nil && os.SameFile(a, b) {
			return "", fmt.Errorf("%w: -out is for copies of the pages; give it another folder", errUsage)
		}
	}
	path := filepath.Join(folder, filepath.Base(original))
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	data, err := os.ReadFile(original)
	if err = errors.Join(err, os.MkdirAll(folder, 0o755)); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, data, 0o644)
}

// pagesWith returns the two pages with a result in them. It reads them afresh, so that prose
// edited during a run survives. A section's block may stand on either.
func (o output) pagesWith(s section, result report.Result, footnote string) (manual, targets string, err error) {
	manualText, errManual := os.ReadFile(o.manual)
	targetsText, errTargets := os.ReadFile(o.targets)
	if err := errors.Join(errManual, errTargets); err != nil {
		return "", "", err
	}
	place := func(s section) report.Section {
		if report.Page(manualText).Has(s.name) {
			return report.Section{Name: s.name, Link: inPlace.manual + "#" + s.anchor}
		}
		return report.Section{Name: s.name, Link: "#" + s.anchor}
	}
	var all []report.Section
	for _, s := range sections() {
		all = append(all, place(s))
	}
	const between = "\x00"
	both, err := report.Page(string(manualText)+between+string(targetsText)).Record(all, place(s), result, footnote)
	if err == nil {
		both, err = both.Replace("settings", settingsTable().String())
	}
	if err != nil {
		return "", "", fmt.Errorf("%s and %s: %w", o.manual, o.targets, err)
	}
	manual, targets, _ = strings.Cut(string(both), between)
	return manual, targets, nil
}

// record writes one section's result at once, so that an interrupted run keeps what it finished.
func (o output) record(s section, result report.Result, footnote string) error {
	manual, targets, err := o.pagesWith(s, result, footnote)
	if err != nil {
		return err
	}
	if result.Chart != nil {
		if err := replaceFile(o.chart, result.Chart.SVG()); err != nil {
			return err
		}
	}
	return errors.Join(replaceFile(o.manual, manual), replaceFile(o.targets, targets))
}

// replaceFile replaces a file whole or not at all: the loads can fill the disk.
func replaceFile(path, text string) error {
	if err := os.WriteFile(path+".new", []byte(text), 0o644); err != nil {
		return errors.Join(err, os.Remove(path+".new"))
	}
	return os.Rename(path+".new", path)
}
