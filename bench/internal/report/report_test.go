package report_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/bench/internal/report"
)

const blank report.Page = `Intro.
<!-- bench:targets -->
<!-- /bench:targets -->
## A
<!-- bench:a -->
<!-- /bench:a -->
## B
<!-- bench:b -->
<!-- /bench:b -->
End.
`

var a, b = report.Section{Name: "a", Link: "#a"}, report.Section{Name: "b", Link: "#b"}

func record(t *testing.T, page report.Page, s report.Section, targets ...report.Target) report.Page {
	t.Helper()
	page, err := page.Record([]report.Section{a, b}, s, report.Result{Targets: targets}, "note "+s.Name)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		ratio  float64
		atMost bool
		want   string
	}{
		{7.31, false, "at least 6× x | 7.31× | met"},
		{6, false, "at least 6× x | 6.00× | met"},
		{5.5, false, "at least 6× x | 5.50× | **missed**"},
		{5.999, false, "at least 6× x | 5.999× | **missed**"},
		{5.5, true, "at most 6× x | 5.50× | met"},
		{6, true, "at most 6× x | 6.00× | met"},
		{6.001, true, "at most 6× x | 6.001× | **missed**"},
		{math.NaN(), true, "**missed**"},
		{math.Inf(1), false, "**missed**"},
		{report.Ratio(0, 0), true, "1.00× | met"},
		{report.Ratio(1, 0), true, "**missed**"},
	} {
		page := record(t, blank, a, report.Target{Work: "w", Of: "x", Ratio: c.ratio, Bound: 6, AtMost: c.atMost})
		if !strings.Contains(string(page), c.want+" |\n") {
			t.Errorf("a ratio of %v: want %q in\n%s", c.ratio, c.want, page)
		}
	}
}

func TestRecordReplacesOnlyItsSection(t *testing.T) {
	page := record(t, blank, b, report.Target{Work: "second"})
	page = record(t, page, a, report.Target{Work: "stale"}, report.Target{Work: "dropped"})
	page = record(t, page, a, report.Target{Work: "first"})

	want := record(t, record(t, blank, a, report.Target{Work: "first"}), b, report.Target{Work: "second"})
	if page != want {
		t.Errorf("got\n%s\nwant\n%s", page, want)
	}
	rest := string(page)
	for _, part := range []string{"Intro.", "[first](#a)", "[second](#b)", "## A", "note a", "## B", "note b", "End."} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in\n%s", part, page)
		}
	}
}

func TestDamagedMarkers(t *testing.T) {
	const begin, end = "<!-- bench:a -->\n", "<!-- /bench:a -->\n"
	for _, page := range []report.Page{"", begin, end, end + begin, begin + end + begin + end, begin + "<!-- bench:b -->\n" + end} {
		if _, err := page.Replace("a", "new"); !errors.Is(err, report.ErrMarkers) {
			t.Errorf("%q: got %v, want ErrMarkers", page, err)
		}
	}
}

func ExampleNumber() {
	for _, v := range []float64{0, 0.71234, 3.8149, 9.9999, 35.06, 99.96, 244.14, 1234567} {
		fmt.Print(report.Number(v), " ")
	}
	// Output: 0 0.712 3.81 10.0 35.1 100 244 1,234,567
}

func ExampleSeries() {
	fmt.Println(report.Series{110, 900, 100, 90, 95}) // one disturbed round changes little
	fmt.Println(report.Series{4, 1, 2, 3}.Median())
	// Output:
	// 100 ±10%
	// 2.5
}
