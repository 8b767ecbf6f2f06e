package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

func TestMain(m *testing.M) {
	localpg.ClearEnv()
	os.Exit(m.Run())
}

const docs, pageFile, chartFile = "../docs", "performance.md", "performance.svg"

func read(folder, name string) string {
	return string(must.Get(os.ReadFile(filepath.Join(folder, name))))
}

var (
	blockPattern  = regexp.MustCompile(`(?s)<!-- bench:(\w+) -->(.*?)<!-- /bench:\w+ -->`)
	targetPattern = regexp.MustCompile(`(?m)^\| \[.+\]\(.*#(.+)\) \| at (least|most) ([\d.]+)× .+ \| ([\d.,]+)× \| (met|\*\*missed\*\*) \|$`)
)

// parts returns a page's prose, and its blocks by name.
func parts(page string) (prose string, blocks map[string]string) {
	blocks = map[string]string{}
	for _, match := range blockPattern.FindAllStringSubmatch(page, -1) {
		blocks[match[1]] = match[2]
	}
	return blockPattern.ReplaceAllString(page, "$1"), blocks
}

func TestQuickRun(t *testing.T) {
	original, out := read(docs, pageFile)+read(".", inPlace.targets), t.TempDir()
	quick := func(only string) (prose string, blocks map[string]string) {
		t.Helper()
		var stdout, stderr bytes.Buffer
		if err := run(t.Context(), []string{"-quick", "-only", only, "-out", out}, &stdout, &stderr); err != nil {
			t.Fatalf("%v\n%s", err, &stderr)
		}
		if want := filepath.Join(out, inPlace.targets) + "\n"; stdout.String() != want {
			t.Errorf("printed %q, want %q", &stdout, want)
		}
		return parts(read(out, pageFile) + read(out, inPlace.targets))
	}

	prose, blocks := quick("all")
	if want, _ := parts(original); prose != want {
		t.Error("the prose changed")
	}
	if read(docs, pageFile)+read(".", inPlace.targets) != original {
		t.Error("a quick run changed the docs")
	}
	anchors := strings.NewReplacer(" ", "-", "`", "", ",", "", "(", "", ")", "").Replace(strings.ToLower(prose))
	for _, s := range sections() {
		block := blocks[s.name]
		if !strings.Contains(block, "|--:|") || !strings.Contains(block, quickSize().caveat) || strings.Contains(block, "n/a") {
			t.Errorf("%s lacks a table of this run's figures:\n%s", s.name, block)
		}
		if !strings.Contains(anchors, "\n##-"+s.anchor+"\n") {
			t.Errorf("the page has no heading for #%s", s.anchor)
		}
	}
	if got := strings.Count(blocks["load10"], "| 30,000 |"); got != 4 {
		t.Errorf("%d keys loaded ten times the rows, want 4:\n%s", got, blocks["load10"])
	}
	checkTargets(t, blocks["targets"])
	checkChart(t, read(out, chartFile), blocks["mint"])

	_, again := quick("start")
	for name, block := range blocks {
		if name != "start" && name != "targets" && again[name] != block {
			t.Errorf("-only start changed %s", name)
		}
	}
	checkTargets(t, again["targets"])
}

// checkTargets works each verdict out again from the figures shown beside it.
func checkTargets(t *testing.T, block string) {
	t.Helper()
	rows := targetPattern.FindAllStringSubmatch(block, -1)
	if want := 32; len(rows) != want {
		t.Errorf("%d targets, want %d:\n%s", len(rows), want, block)
	}
	for _, row := range rows {
		bound, ratio := number(t, row[3]), number(t, row[4])
		met := ratio == bound || (ratio > bound) == (row[2] == "least")
		if met != (row[5] == "met") {
			t.Errorf("wrong verdict: %s", row[0])
		}
	}
}

// checkChart compares the chart's first bar with the table's first figure.
func checkChart(t *testing.T, svg, table string) {
	t.Helper()
	var chart struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(svg), &chart); err != nil {
		t.Fatal(err)
	}
	panel := slices.Index(chart.Texts, "From one goroutine")
	cell := regexp.MustCompile("pgsnow `Next` \\| ([\\d.,]+)").FindStringSubmatch(table)
	if panel < 0 || cell == nil {
		t.Fatalf("pgsnow is missing from %q or from\n%s", chart.Texts, table)
	}
	if product := number(t, chart.Texts[panel+1]) * number(t, cell[1]); product < 985 || product > 1015 {
		t.Errorf("the chart shows %s million a second, and the table %s ns", chart.Texts[panel+1], cell[1])
	}
}

func number(t *testing.T, s string) float64 {
	t.Helper()
	v, err := strconv.ParseFloat(strings.ReplaceAll(s, ",", ""), 64)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestRefusals(t *testing.T) {
	damaged := t.TempDir()
	if err := os.WriteFile(filepath.Join(damaged, pageFile), []byte("No markers.\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args []string
		want error
	}{
		{[]string{"-only", "mint,mnit"}, errUsage},
		{[]string{"mint"}, errUsage},
		{[]string{"-quick", "-out", docs}, errUsage},
		{[]string{"-out", damaged}, report.ErrMarkers},
	} {
		if err := run(t.Context(), c.args, io.Discard, io.Discard); !errors.Is(err, c.want) {
			t.Errorf("%q: got %v, want %v", c.args, err, c.want)
		}
	}
}

func TestInterleaveRotates(t *testing.T) {
	var order string
	samples, err := interleave(t.Context(), 3, []string{"a", "b", "c"}, func(c string) (string, error) {
		order += c
		return c, nil
	})
	if err != nil || order != "abcbcacab" || !slices.Equal(samples[1], []string{"b", "b", "b"}) {
		t.Errorf("got the order %s, the samples %v and the error %v", order, samples, err)
	}
}

func TestTargetsPointTheRightWay(t *testing.T) {
	short, long := report.Series{10}, report.Series{70}
	if !faster("", "", 6, short, long).Met() || faster("", "", 6, long, short).Met() {
		t.Error("faster must hold for the shorter time only")
	}
	if !within("", "", 1.25, 10, 70).Met() || within("", "", 1.25, 70, 10).Met() {
		t.Error("within must hold for the lower cost only")
	}
}

func TestHistogram(t *testing.T) {
	var h histogram
	for i := 1000; i > 0; i-- {
		h.add(time.Duration(100 * i)) // some short, most long
	}
	for q, want := range map[float64]time.Duration{0.001: 100, 0.1: 10_000, 0.5: 50_000, 0.999: 99_900, 1: 100_000} {
		if got := h.quantile(q); got != want {
			t.Errorf("quantile %v is %d, want %d", q, got, want)
		}
	}
}
