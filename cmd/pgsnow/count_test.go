package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/eventfile"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/replay"
)

const visitsCSV = `user_id,seen_at
ann,2024-03-03T12:00:00Z
bob,2024-03-01T12:00:00Z
ann,2024-03-01T09:00:00Z
cy,2024-03-02T12:00:00Z
dee,2024-03-02T12:00:01Z
`

func TestCountPrints(t *testing.T) {
	for args, want := range map[string]string{
		"--window 24h":                           "2\n", // cy is on the window's open edge
		"--window 1d1s -":                        "3\n",
		"--window 1w --sketch":                   "4\n",
		"--window 24h --at 2024-03-01T12:00:00Z": "2\n", // ann's later visit does not hide this one
		"--window 24h --at 1709294399":           "1\n",
		"--window 2d --every 1d":                 "2024-03-01T12:00:00Z\t2\n2024-03-02T12:00:00Z\t3\n2024-03-03T12:00:00Z\t3\n",

		"--window 1d --every 1d --at 2024-03-03 --zone Asia/Tokyo": "2024-03-02T00:00:00+09:00\t2\n2024-03-03T00:00:00+09:00\t2\n",
		"--window 1.5d --json --id 1 --time SEEN_AT": `{"start":"2024-03-02T00:00:00Z","end":"2024-03-03T12:00:00Z",` +
			`"count":3,"accuracy":"exact","relative_error":0}` + "\n",
	} {
		if got := cli(t, visitsCSV, strings.Fields("count "+args)...); got != (outcome{stdout: want}) {
			t.Errorf("%s: got %+v, want %q", args, got, want)
		}
	}
}

func TestCountReadsAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "visits.csv")
	if err := os.WriteFile(path, []byte(visitsCSV), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := cli(t, "", "count", "--window", "7d", path); got != (outcome{stdout: "4\n"}) {
		t.Errorf("got %+v", got)
	}
	if got := cli(t, "", "count", "--window", "7d", path+".gone"); got.code != 1 || !strings.Contains(got.stderr, "visits.csv.gone") {
		t.Errorf("a missing file: got %+v", got)
	}
}

func TestCountSaysWhatIsWrong(t *testing.T) {
	const slashed = "id,time\n1,01/02/2024\n2,02/02/2024\n"
	const dates = "id,day\n1,2024-05-06\n2,2024-05-06\n"
	const hours = "user_id,dateHour\na,2024030110\nb,2024030212\n"
	const clockApart = "id,date,till,time\n1,2024-05-06,a,07:15\n2,2024-05-06,b,19:40\n"
	const keyed = "id,buyer\n636507967185264641,1\n857387164097314817,2\n857387164097314818,2\n"
	for _, c := range []struct {
		args, stdin string
		code        int
		stdout      string
		stderr      string
	}{
		{"", visitsCSV, 2, "", "--window is required"},
		{"--window 24", visitsCSV, 2, "", "such as 90m"},
		{"--window 1M", visitsCSV, 2, "", "minutes or months"},
		{"--window 0s", visitsCSV, 2, "", "--window"},
		{"--window -1d", visitsCSV, 2, "", "--window"},
		{"--window 9999999w", visitsCSV, 2, "", "100 years"},
		{"--window 1d --every nand", visitsCSV, 2, "", "--every"},
		{"--window 1d --at soon", visitsCSV, 2, "", "--at"},
		{"--window 1d --id 0", visitsCSV, 2, "", "numbered from 1"},
		{"--window 1d --id 1 --time 1", visitsCSV, 2, "", "same column"},
		{"--window 1d --zone Mars", visitsCSV, 2, "", "--zone"},
		{"--window 1d --time-format iso", visitsCSV, 2, "", "dmy"},
		{"--window 1d --every 1ms", visitsCSV, 1, "", "a longer --every"},
		{"--window 2d", slashed, 1, "", "choose with --time-format"},
		{"--window 2d --time-format dmy", slashed, 0, "2\n", ""},
		{"--window 2d --time-format mdy", slashed, 0, "1\n", ""},
		{"--window 1d", visitsCSV + "eve,2024-03-03 01:00 CST\n", 1, "", "--zone"},
		{"--window 1d", visitsCSV + "eve,soon\n", 1, "", "--skip-bad"},
		{"--window 1d --skip-bad", visitsCSV + "eve,soon\n", 0, "2\n", "skipped 1 of 6 rows"},
		{"--window 1d", visitsCSV + "eve,2924-03-03\n", 1, "", "line 7: 2924-03-03T00:00:00Z is far in the future"},
		{"--window 1d --at 2024-03-03T12:00:00Z", visitsCSV + "eve,2924-03-03\n", 0, "2\n", ""},
		{"--window 1d --at now", visitsCSV, 0, "0\n", "they run from 2024-03-01T09:00:00Z"},
		{"--window 1d", "user_id,time,created_at\n1,120,2024-01-01\n2,340,2024-03-01\n", 0, "2\n", `the times in "time" run from 1970`},
		{"--window 1d", "id,time\n1,9024030110\n", 0, "1\n", "check --time and --time-format"},
		{"--window 1h", hours, 1, "", "a date and an hour (ymd) or Unix seconds (unix); choose with --time-format"},
		{"--window 1h --skip-bad --at 2024-03-03", hours, 1, "", "choose with --time-format"},
		{"--window 1h --time-format ymd", hours, 0, "1\n", ""},
		{"--window 1h --time-format unix", hours, 0, "2\n", ""},
		{"--window 1h", "id,ts\n1,2024030110\n2,2024030170\n3,2024030190\n", 0, "3\n", ""},
		{"--window 1h", "id,timestamp\n1,965833185952796672\n2,965837185952796672\n", 0, "1\n", "in 2000; if it is a Snowflake key, give --time with --layout"},
		{"--window 1h", "id,ts\n1,638448840000000000\n", 0, "1\n", ".NET ticks"},
		{"--window 1h", dates, 1, "", `the times in "day" have no time of day; give a --window of whole days`},
		{"--window 1d", dates, 0, "2\n", ""},
		{"--window 1h", "id,time\n1,2024-05-06T00:00:00Z\n", 0, "1\n", ""},
		{"--window 1h --time date", clockApart, 1, "", `if "time" holds it, give that column as --time-of-day`},
		{"--window 1h --time date", strings.ReplaceAll(clockApart, "-06", "-06 00:00:00"), 1, "", "no time of day"},
		{"--window 1d --time date", clockApart, 0, "2\n", "no time of day"},
		{"--window 1h --time-of-day time", clockApart, 0, "1\n", ""},
		{"--window 1h", "user,date,hour\n1,2024-05-06,7\n2,2024-05-06,19\n", 1, "", `if "hour" holds it`},
		{"--window 1h --time date", `{"id":1,"date":"2024-05-06","time":"07:15"}`, 1, "", `if "time" holds it`},
		{"--window 1d --id buyer --time id", keyed, 1, "", "--layout default"},
		{"--window 1d --id buyer --time id --layout default", keyed, 0, "1\n", ""},
		{"--window 1d --id id --time id --layout default", keyed, 0, "2\n", ""},
		{"--window 1d --id 1 --time 1 --layout default", "857387164097314817\n857387164097314818\n", 0, "2\n", ""},
		{"--window 1d --id buyer --time id --layout javascript", keyed, 1, "", "more than the 53 bits"},
		{"--window 1d --time ts --layout default", "id,ts\n1,1709280000\n", 0, "1\n", "is it a Snowflake key?"},
		{"--window 1d --layout default", keyed, 2, "", "--layout needs --time"},
		{"--window 1d --time id --layout twiter", keyed, 2, "", "twitter"},
		{"--window 1d --every 1d", "id,ts\n1,0\n2,1709280000\n", 1, "", "line 2: the time"},
		{"--window 1d", "id,ts\n1,0\n2,1709280000\n", 0, "1\n", "line 2: the time"},
		{"--window 99d --every 9999d", "id,ts\n1,0\n2,700000000\n3,1709280000\n", 0, "1996-10-15T08:00:00Z\t0\n2024-03-01T08:00:00Z\t1\n", ""},
		{"--window 1d", visitsCSV + "eve,2024-03-1", 0, "2\n", "line 7: \"2024-03-1\" is shorter"},
		{"--window 1d --skip-bad", "{\"id\":[\"\u009b2J\u202e\"],\"ts\":1}\n" + `{"id":1,"ts":1709280000}`, 0, "1\n", `["\u009b2J\u202e"]`},
		{"--window 1d", "", 0, "0\n", "no events"},
	} {
		got := cli(t, c.stdin, strings.Fields("count "+c.args)...)
		if got.code != c.code || got.stdout != c.stdout || !strings.Contains(got.stderr, c.stderr) {
			t.Errorf("%s: got %+v, want status %d, %q and %q", c.args, got, c.code, c.stdout, c.stderr)
		}
	}
}

func TestCountOnATerminal(t *testing.T) {
	var stdout, stderr strings.Builder
	query := replay.Query{Window: 48 * time.Hour, Every: 24 * time.Hour}
	report := &countReport{stdout: &stdout, stderr: &stderr, query: query, zone: time.UTC, width: 60}
	input := visitsCSV + strings.Repeat("ann,2024-03-03T12:00:00Z\n", 300)
	if err := countEvents(t.Context(), strings.NewReader(input), query, eventfile.Options{}, report); err != nil {
		t.Fatal(err)
	}
	if piped := cli(t, input, "count", "--window", "2d", "--every", "1d"); stdout.String() != piped.stdout {
		t.Errorf("standard output differs from a pipe's: %q", stdout.String())
	}
	for _, want := range []string{"\r256 events", " \r\n3 ┤", "3 (exact) in", `305 events read; IDs from "user_id"`} {
		if !strings.Contains(stderr.String(), want) {
			t.Errorf("want %q in %q", want, stderr.String())
		}
	}
}
