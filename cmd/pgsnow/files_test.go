package main

import (
	"archive/zip"
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

// This file tests what count and decode have in common as readers of files.

var fileCommands = []string{"count --window 1d", "count --window 1d --id 1 --time 2 --skip-bad", "decode", "decode --column 1"}

func TestWhatIsNotTextGetsOneMessage(t *testing.T) {
	const text = "id,time\n636507967185264641,1709280000\n"
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must.Get(io.WriteString(must.Get(w.Create("events.csv")), strings.Repeat(text, 50)))
	must.OK(t, w.Close())
	noise := make([]byte, 1<<16)
	must.Get(rand.NewChaCha8([32]byte{}).Read(noise))
	widen := func(padding string) string { return strings.Join(strings.Split(text, ""), padding) + padding }

	for name, input := range map[string]string{
		"zip": archive.String(), "compressed": "BZh9" + string(noise), "zeros": string(make([]byte, 4096)),
		"UTF-16LE with no mark": widen("\x00"), "UTF-16BE with no mark": "\x00" + strings.TrimSuffix(widen("\x00"), "\x00"),
		"UTF-32": "\xff\xfe\x00\x00" + widen("\x00\x00\x00"),
	} {
		for _, args := range fileCommands {
			got := cli(t, input, strings.Fields(args)...)
			if got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, "it is not text") || strings.Count(got.stderr, "\n") != 1 {
				t.Errorf("%s, %s: got %+v", name, args, got)
			}
		}
	}
}

func TestCountKnowsATarFileByItsEnd(t *testing.T) {
	got := cli(t, "events.csv"+string(make([]byte, 502))+visitsCSV+string(make([]byte, 1024)), "count", "--window", "1d")
	if got.code != 1 || !strings.Contains(got.stderr, "it is not text") {
		t.Errorf("got %+v", got)
	}
}

// endless repeats a piece of text whose length divides that of any read.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), min(len(p), 4096)/len(e))), nil
}

func TestInputPastALimitIsRefused(t *testing.T) {
	var fields strings.Builder
	for range 250_001 {
		fields.WriteString(`"a":1,`)
	}
	for _, c := range []struct {
		args  string
		input io.Reader
		want  string
	}{
		{"count --window 1d --skip-bad", endless("a"), "line 1 is longer than the limit of 64 MiB"},
		{"count --window 1d --skip-bad", strings.NewReader(strings.Repeat("1,", 250_001)), "line 1 has too many cells"},
		{"count --window 1d --skip-bad", strings.NewReader(visitsCSV + strings.Repeat("1,", 250_001)), "line 7 has too many cells"},
		{"count --window 1d --skip-bad", strings.NewReader("{" + fields.String()), "line 1 has too many cells"},
		{"count --window 1d", io.MultiReader(strings.NewReader(visitsCSV+`"`), endless("a\n")), "line 7: a quote opens a cell and does not close it within"},
		{"decode", strings.NewReader("id,n\n" + strings.Repeat("1,", 250_001)), "line 2 has too many cells"},
		{"decode", strings.NewReader(strings.Repeat("1,", 4_000_001)), "line 1 has more than the limit"},
	} {
		var stdout, stderr strings.Builder
		if code := run(t.Context(), strings.Fields(c.args), c.input, &stdout, &stderr); code != 1 || stdout.Len() > 0 || !strings.Contains(stderr.String(), c.want) {
			t.Errorf("%s: status %d and %q, want %q", c.args, code, stderr.String(), c.want)
		}
	}
}

// heapAtEnd is an empty input that measures the live heap when it is reached.
type heapAtEnd struct{ bytes uint64 }

func (h *heapAtEnd) Read([]byte) (int, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	h.bytes = stats.HeapAlloc
	return 0, io.EOF
}

func TestEmptyRowsAreNotKept(t *testing.T) {
	var before, after heapAtEnd
	input := io.MultiReader(&before, strings.NewReader(visitsCSV), io.LimitReader(endless(",,,\n"), 4<<20), &after)
	var stdout strings.Builder
	if code := run(t.Context(), []string{"count", "--window", "7d"}, input, &stdout, io.Discard); code != 0 || stdout.String() != "4\n" {
		t.Fatalf("status %d and %q", code, stdout.String())
	}
	if after.bytes > before.bytes+8<<20 {
		t.Errorf("a million empty rows took the heap from %d to %d bytes", before.bytes, after.bytes)
	}
}
