package eventfile

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/snowflake"
)

// expand fills in the two times that every file of these tests has.
var expand = strings.NewReplacer("T1", "2024-03-01T10:00:00Z", "T2", "2024-03-13T22:30:00Z").Replace

type stamp struct {
	key  rolling.Key
	unix int64
}

func read(t *testing.T, input string, options Options) (events map[stamp]int, notes string, err error) {
	t.Helper()
	events = map[stamp]int{}
	options.Note = func(note string) { notes += note + "\n" }
	emitted := 0
	summary, err := Read(t.Context(), strings.NewReader(expand(input)), options, func(e Event) error {
		events[stamp{e.Key, e.Time.Unix()}]++
		emitted++
		return nil
	})
	if summary.Events != emitted {
		t.Errorf("%q: the summary has %d events of %d", input, summary.Events, emitted)
	}
	return events, notes, err
}

var cleanEvents = map[stamp]int{
	{rolling.Text("7"), time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC).Unix()}:      1,
	{rolling.Text("1008"), time.Date(2024, 3, 13, 22, 30, 0, 0, time.UTC).Unix()}: 1,
}

var twitter = must.Get(snowflake.ParseLayout("twitter"))

var variants = []struct {
	name, input string
	options     Options
	note        string
}{
	{name: "clean", input: "id,time\n7,T1\n1008,T2\n"},
	{name: "tabs", input: "id\ttime\tnote\n7\tT1\ta, b, c\n1008\tT2\t\"Heat\" (1995)\n"},
	{name: "semicolons", input: "id;amount;time\n7;1,5;T1\n1008;2,5;T2\n"},
	{name: "spaces", input: "id   time\n7    T1\n1008 T2\n"},
	{name: "declared separator", input: "sep=~\nid~time\n7~T1\n1008~T2\n"},
	{name: "given separator", input: "id@@time\n7@@T1\n1008@@T2\n", options: Options{Separator: "@@"}},
	{name: "Windows", input: "\ufeff\"ID\",\"Time\",\r\n\r\n\"7\",\"T1\",\r\n,,\r\n=\"1008\", T2 ,\r\n\x1a"},
	{name: "titles", input: "Events by user, time\nExported,T2\n\nUser ID,Time (UTC),Page\n7,T1,a\n1008,T2,b\n"},
	{name: "comments", input: "# id,time\nid,time\n7,T1\n#later\n1008,T2\n"},
	{name: "joined files", input: "id,time\n7,T1\n\ufeffID,TIME\n1008,T2\n"},
	{name: "psql", input: " id | seen_at \n----+----\n  7 | 2024-03-01 10:00:00+00\n 1008 | 2024-03-14 00:30:00+02\n(2 rows)\n"},
	{name: "Markdown", input: "```\n| user | when |\n|---|---|\n| 7 | T1 |\n| 1008 | T2 |\n```\n"},
	{name: "quoted lines", input: "note,id,time\n\"a,\n9,T1\n\"\"b\"\"\",7,T1\n,1008,T2\n"},
	{name: "units and totals", input: "id,time,paid\n,,$\n7,T1,1\n1008,T2,2\nTotal,,3\n", note: "line 5: left out"},
	{name: "spreadsheet numbers", input: "id,time\n7.0,T1\n\"1,008\",T2\n"},
	{name: "date and clock apart", input: "id,date,time\n7,2024-03-01,10:00\n1008,2024-03-13,10:30 PM\n"},
	{name: "day first", input: "id,time\n7,01/03/2024 10:00\n1008,13/03/2024 22:30\n"},
	{name: "month first", input: "id,time\n7,3/1/24 10:00\n1008,3/13/24 22:30\n"},
	{name: "names in another language", input: "Zeitpunkt;Kunde\nT1;7\nT2;1008\n", note: "line 1: took"},
	{name: "no header", input: "7,1709287200\n1008,1710369000\n"},
	{name: "no header, time first", input: "1709287200 7\n1710369000 1008\n"},
	{name: "no header, time first in microseconds", input: "1709287200000000,7\n1710369000000000,1008\n"},
	{name: "by number", input: "7::0104::8::1709287200\n1008::2::3::1710369000\n", options: Options{ID: "1", Time: "4"}},
	{name: "by number under a header", input: "Report\na,b,c\nx,7,T1\ny,1008,T2\n", options: Options{ID: "2", Time: "3"}, note: "line 2: took"},
	{name: "by name", input: "id,Buyer No,time,paidAt\n1,7,T2,T1\n2,1008,T1,T2\n", options: Options{ID: "buyer_no", Time: "PAID AT"}},
	{name: "by name and number", input: "a,b,c\nx,7,T1\ny,1008,T2\n", options: Options{ID: "2", Time: "c"}},
	{name: "two ID columns", input: "id,user_id,time\n7,1,T1\n1008,1,T2\n", note: `counting "id", not "user_id"`},
	{name: "a title like an event", input: "Exported,T2\nid,time\n7,T1\n1008,T2\n", note: "line 1: took"},
	{name: "text like a comment", input: "text,id,time\nhi,7,T1\n\"# Heading\",1008,T2\n", note: "are counted"},
	{name: "quoted text like a comment, among spaces", input: "text id time\n\"# Heading\" 7 T1\n\"# Other\" 1008 T2\n"},
	{name: "an event commented out", input: "id,time\n7,T1\n# 9,T1\n1008,T2\n", note: "left out as comments"},
	{name: "stray quotes", input: "id\ttime\ttext\n7\tT1\t\"so\n9\tT1\t5\"\n1008\tT2\n", note: "line 2: a quoted cell runs over"},
	{name: "MySQL", input: "+--+--+\n| id | ts |\n+--+--+\n| 7 | T1 |\n| 1008 | T2 |\n+--+--+\n2 rows in set (0.00 sec)\n"},
	{name: "AM and PM apart", input: "id,date,time,half\n7,2024-03-01,10:00,AM\n1008,2024-03-13,10:30,PM\n"},
	{name: "an amount like an offset", input: "id,time,paid\n7,2024-03-01 10:00,-1200\n1008,T2,5\n"},
	{name: "an offset apart", input: "id,time,page,tz\n7,2024-03-01 10:00,a,+09:00\n1008,T2,b,\n", note: `"+09:00" in "tz" is not applied`},
	{name: "a zone's name apart", input: "id,timezone,time\n7,Asia/Tokyo,2024-03-01 10:00\n1008,,T2\n", note: "give --zone"},
	{name: "an offset beside a whole time", input: "id,time,tz\n7,T1,+09:00\n1008,2024-03-13 22:30,UTC\n"},
	{name: "a date and an hour in one number", input: "id,dateHour\n7,2024030110\n1008,T2\n", options: Options{Times: timetext.Parser{Format: timetext.YMD}}},
	{name: "a log", input: "7 2024-03-01 10:00:00 in\n1008 2024-03-14 00:30:00 +0200 out\n", options: Options{ID: "1", Time: "2"}},
	{name: "a log with brackets", input: "[2024-03-01 10:00:00] 7 in\n[2024-03-13 22:30] 1008 out, at last\n", options: Options{ID: "3", Time: "1"}},
	{name: "a log with colons", input: "2024-03-01 10:00:00: 7 in\n2024-03-13 22:30:00: 1008 out\n", options: Options{ID: "3", Time: "1"}},
	{
		name: "the first time of day missing", options: Options{Time: "date", SkipBad: true}, note: "skipped line 2",
		input: "id,date,time\n9,2024-03-01,\n7,2024-03-01,10:00\n1008,2024-03-13,22:30\n",
	},
	{
		name: "a web server's log", options: Options{ID: "1", Time: "4"},
		input: "7 - - [01/Mar/2024:02:00:00 -0800] \"GET / HTTP/1.1\" 200\n1008 - - [13/Mar/2024:22:30:00 +0000] \"GET /a HTTP/1.1\" 200\n",
	},
	{name: "bad rows skipped", input: "id,time\n7,T1\n9,never\n,T1\n1008,T2\n", options: Options{SkipBad: true}, note: "skipped line 4"},
	{
		name: "a log with a line cut in a quote", options: Options{ID: "1", Time: "2", SkipBad: true}, note: "skipped line 1: a quote",
		input: "9 T1 \"POST /sign\n7 T1 \"GET /a\" 200\n1008 T2 \"GET /b\" 200\n",
	},
	{name: "a quote open to the end", input: "id,time\n7,T1\n\"9,T1\n1008,T2\n", options: Options{SkipBad: true}, note: "skipped line 3"},
	{name: "quotes after backslashes", input: "doc,id,time\n" + `"{\"a\":1,\"b\":\"\"}",7,T1` + "\n,1008,T2\n"},
	{name: "a NUL in a cell", input: "7\x00,T1,a\x00b\n1008,T2,c\n", options: Options{ID: "1", Time: "2"}},
	{name: "many empty rows under the header", input: "id,date,time\n" + strings.Repeat(",,\n", 3000) + "7,2024-03-01,10:00\n1008,2024-03-13,22:30\n"},

	{name: "a W3C log", options: Options{ID: "c-ip"}, input: "#Software: IIS 10.0\n#Date: 2024-03-01 09:00:00\n#Fields: date time c-ip cs-uri-stem\n" +
		"2024-03-01 10:00:00 7 /a\n#Date: 2024-03-13 22:00:00\n#Fields: date time c-ip cs-uri-stem\n2024-03-13 22:30:00 1008 /a,b\n"},
	{name: "a W3C log whose fields change", options: Options{ID: "c-ip"}, input: "#Fields: c-ip date time\n#Fields: date time c-ip\n2024-03-01 10:00:00 7\n" +
		"#Date: 2024-03-13 22:00:00\n#Fields: s-ip date time c-ip\n9 2024-03-13 22:30:00 1008\n"},
	{name: "a W3C log by number", options: Options{ID: "1", Time: "2"}, input: "#Date: 2024-03-01 09:00:00\n#Fields: c-ip date time\n7 2024-03-01 10:00:00\n1008 2024-03-13 22:30:00\n"},
	{name: "CloudFront", options: Options{ID: "c-ip"}, input: "#Version: 1.0\n#Fields: date time c-ip agent\n2024-03-01\t10:00:00\t7\ta b\n2024-03-13\t22:30:00\t1008\t-\n"},
	{name: "Zeek", input: "#separator \\x09\n#open\t2024-03-01-10-00-00\n#fields\tts\tuid\tproto\n#types\ttime\tstring\tenum\n" +
		"1709287200.1\t7\ttcp\n1710369000.2\t1008\tudp\n#close\t2024-03-14-00-00-00\n"},
	{name: "a header in a comment", input: "# time user_id page\nT1 7 /a\nT2 1008 /a\n", options: Options{Time: "1"}},
	{name: "a header in a comment, with tabs", input: "#\ttime\tuser_id\tpage\nT1\t7\t/a\nT2\t1008\t/a\n", options: Options{Time: "1"}},
	{name: "a header after a percent sign", input: "% time user_id page\n1709287200 7 /a\n1710369000 1008 /a\n"},
	{name: "a header in a comment, and rows of two widths", input: "# time,who,note\nT1,7,x\nT2,1008\nT2,,\n#,\n", options: Options{ID: "2", Time: "1", SkipBad: true}, note: "line 4"},
	{name: "a column named #", input: "# user time\n1 7 1709287200\n2 1008 1710369000\n"},
	{name: "a column named #, with commas", input: "#,user,time,note\n1,7,1709287200\n2,1008,1710369000,x\n"},
	{name: "a comment like a header", input: "# user id, by time\nn,time,user\n1709287200,T1,7\n1709287200,T2,1008\n"},
	{name: "comments with no space", input: "#made by ann, on Monday\ntime,id\n#T1,9\nT1,7\n#a,b,c,d\nT2,1008\n"},
	{name: "comments among spaces", input: "7 T1\n#not an event\n# 2024-03-01 \"restart\n# T1\n1008 T2\n"},
	{name: "a long licence", input: strings.Repeat("# Use this, as you like.\n", 1200) + "id,time\n7,T1\n1008,T2\n"},
	{name: "rows that start with #", input: "order,user,time\n#1001,7,T1\n#tag,1008,T2\n"},
	{name: "joined files with their columns in another order", input: "id,ts\n7,1709287200\nts,id\n1710369000,1008\n"},
	{name: "the day", input: "user_id,day,city\n7,T1,Paris\n1008,T2,Oslo\n"},
	{name: "the only dates", input: "user_id,Datum,phone\n7,T1,5550100199\n1008,T2,12\n", note: `took "Datum" for the time`},
	{name: "a day that is no date", input: "user_id,day,seen_at\n7,Friday,T1\n1008,Wednesday,T2\n"},
	{name: "units in brackets, and totals in bold", input: "| user | time |\n| (no.) | [UTC] |\n| 7 | T1 |\n| 1008 | T2 |\n| **Total:** | 2 visits |\n", note: "line 5: left out"},
	{name: "fewer cells than names", input: "time user page\nT1 7\nT2 1008\n", note: "more names than the rows have cells"},
	{
		name: "a web server's log with user agents", options: Options{ID: "1", Time: "4"},
		input: `7 - - [01/Mar/2024:10:00:00 +0000] "GET /?a=1,2,3,4,5 HTTP/1.1" 200 5 "-" "Mozilla/5.0 (X11; Linux; x64) (KHTML, like Gecko)"` + "\n" +
			`1008 - - [13/Mar/2024:22:30:00 +0000] "GET /\"a|b HTTP/1.1" 200 5 "-" "Mozilla/5.0 (X11; Linux; x64) (KHTML, like Gecko)"` + "\n",
	},
	{name: "a log with commas in every message", input: "T1 7 got 1,2,3\nT2 1008 got 4,5,6\n", options: Options{ID: "2", Time: "1"}},
	{name: "a log with numbers where commas would put the time", input: "7 T1 got 1,2,3\n1008 T2 got 4,5,6\n", options: Options{ID: "1", Time: "2"}},

	{name: "a decimal comma", input: "2024-03-01 10:00:00,250 7\n2024-03-13 22:30:00,999 1008\n", note: "decimal mark"},
	{name: "a decimal comma, last", input: "7 2024-03-01 10:00:00,250\n1008 2024-03-13 22:30:00,999\n", note: "decimal mark"},
	{name: "a decimal comma and bars", input: "2024-03-01t10:00:00,250000|7\n2024-03-13t22:30:00,999000|1008\n", note: "decimal mark"},
	{name: "a decimal comma in Unix time", input: "7;1709287200,25\n1008;1710369000,75\n", note: "decimal mark"},
	{
		name: "a decimal comma, and commas later", options: Options{ID: "3", Time: "1"}, note: "decimal mark",
		input: "[2024-03-01 10:00:00,250] 7 got x,y,z\n[2024-03-13 22:30:00,999] 1008 got u,v,w\n",
	},
	{name: "a comma before the ID", input: "2024-03-01 10:00:00,7\n2024-03-13 22:30:00,1008\n"},

	{name: "date and clock with no header", input: "7,20240301,10:00\n1008,20240313,22:30\n"},
	{name: "the clock first", input: "time,id,date\n10:00,7,2024-03-01\n22:30,1008,2024-03-13\n", options: Options{TimeOfDay: "time"}},
	{
		name: "an hour, and dates at midnight", options: Options{ID: "1", Time: "2", TimeOfDay: "4"},
		input: "7,2024-03-01 00:00:00,x,10\n1008,2024-03-13T00:00:00,y,22:30\n",
	},
	{
		name: "JSON with the clock apart", options: Options{TimeOfDay: "time"},
		input: `{"id":7,"date":"2024-03-01","time":10}` + "\n" + `{"id":1008,"date":"2024-03-13","time":"22:30"}`,
	},
	{name: "numbers that are no times", input: "user,paid_at,cents,app,phone,order_id\n7,T1,1.5e+00,1.12.20,5550100199,1709287200\n1008,T2,123456,2.1.21,5550100198,1709287201\n", options: Options{ID: "user"}},
	{name: "the time by its own name", input: "id,joined,timestamp\n7,2020-01-01,T1\n1008,2020-01-02,T2\n"},
	{name: "nanoseconds by name", input: "id,time_ns\n7,1709287200000000000\n1008,1710369000000000000\n"},
	{name: "nanoseconds with no name", input: "7,1709287200000000000\n1008,1710369000000000000\n", note: "--layout"},
	{
		name: "nanoseconds by their format", options: Options{ID: "1", Time: "2", Times: timetext.Parser{Format: timetext.UnixNano}},
		input: "user,id\n7,1709287200000000000\n1008,1710369000000000000\n",
	},
	{
		name: "Snowflake keys", options: Options{ID: "user", Time: "tweet", Layout: &twitter},
		input: fmt.Sprintf("user,tweet\n7,%d\n1008,%d\n", must.Get(twitter.MaxID(time.Unix(1709287200, 0))), must.Get(twitter.MinID(time.Unix(1710369000, 0)))),
	},
	{name: "a cut last line", input: "id,ts\n7,1709287200\n1008,1710369000\n9,171", options: Options{SkipBad: true}, note: "skipped line 4"},

	{name: "JSON lines", input: `{"id":7,"time":"T1","s":"}\"{"}` + "\n\n" + `{"Time":1710369000,"ID":"1008"}`},
	{name: "JSON after a lone brace", options: Options{SkipBad: true}, note: "skipped line 1", input: "{\n" + `{"id":7,"ts":"T1"}{"id":1008,"ts":"T2"}`},
	{name: "JSON array", input: `[{"id":7,"ts":"T1"},{"id":1008,"ts":"T2"}]`},
	{name: "JSON indented", input: "[\n {\n  \"id\": 7,\n  \"ts\": \"T1\"\n },\n {\n  \"id\": 1008,\n  \"ts\": \"T2\"\n }\n]\n"},
	{
		name: "JSON nested", options: Options{ID: "user.id"},
		input: `{"id":1,"user":{"id":7},"@timestamp":"T1"}` + "\n" + `{"id":2,"user":{"id":1008},"@timestamp":"T2"}`,
	},
	{
		name: "JSON cut short", options: Options{SkipBad: true}, note: "skipped line 2",
		input: `{"id":7,"ts":"T1"}` + "\n" + `{"id":9,"t` + "\n" + `{"id":1008,"ts":"T2"}`,
	},
}

func TestVariantsGiveTheCleanEvents(t *testing.T) {
	for _, c := range variants {
		got, notes, err := read(t, c.input, c.options)
		if err != nil || !maps.Equal(got, cleanEvents) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got %v, %v, notes %q", c.name, got, err, notes)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		input   string
		options Options
		kind    error
		want    string
	}{
		{"id,time\n7,01/03/2024\n8,02/03/2024\n", Options{SkipBad: true}, timetext.ErrDateOrder, `line 2: ambiguous time "01/03/2024"`},
		{"id,time\n7,13/03/2024\n8,03/13/2024\n", Options{}, table.ErrRow, "line 3"},
		{"id,time\n7,T1\n8,soon\n", Options{}, table.ErrRow, `line 3: "soon" is not a time`},
		{"id,time\n7,soon\n8,T1\n", Options{}, table.ErrRow, "line 2"},
		{"7,soon\n8,T1\n", Options{ID: "1", Time: "2"}, table.ErrRow, "line 1"},
		{"id,time\n7,0001-01-01T00:00:00Z\n", Options{}, table.ErrRow, "stands for none"},
		{"id,time\n7,T1\n8\n", Options{}, table.ErrRow, `the time ("time") is empty`},
		{"id,time\nNULL,T1\n", Options{}, table.ErrRow, "the ID is missing"},
		{"id,time\n1.58292E+18,T1\n", Options{}, table.ErrRow, "digits were lost"},
		{"id,time\n7,T1\n1,234,1709287200\n", Options{}, table.ErrRow, "line 3: it has 3 cells, not 2"},
		{"id,time\n7,T1\n\"8,T1\n9,T1\n", Options{}, table.ErrRow, "line 3: a quote opens a cell"},
		{"id,time\n7,soon\n", Options{SkipBad: true}, table.ErrColumn, "none of the 1 rows"},
		{"user_id,order_id,time\n1,2,T1\n", Options{}, table.ErrColumn, `"user_id", "order_id"; choose one with --id`},
		{"id,created_at,paid_at\n1,T1,T2\n", Options{}, table.ErrColumn, "choose one with --time"},
		{"id,time,ID\n1,T1,2\n", Options{}, table.ErrColumn, "choose one with --id"},
		{"id;time\n7;T1\n", Options{ID: "user"}, table.ErrColumn, `--id "user" is not among "id", "time"`},
		{"id,time\n7,T1\n", Options{ID: "time"}, table.ErrColumn, "both"},
		{"1::2::3::1709287200\n", Options{}, table.ErrColumn, "--id 1 --time 4"},
		{"1,T1\n", Options{ID: "1", Time: "3"}, table.ErrColumn, "no column 3"},
		{"2024-03-01 10:00:00,123 7 in\n", Options{}, table.ErrColumn, "there are 4 and no header"},
		{"user,joined_date,latest\n7,2020-01-01,T1\n", Options{}, table.ErrColumn, `any of "joined_date", "latest"; choose one with --time`},
		{"user,latest,joined_at\n7,never,T1\n8,1709287200123,T1\n", Options{}, table.ErrColumn, `any of "latest", "joined_at"`},
		{"user,day_date,micros\n7,20240301,1709287200000000\n", Options{}, table.ErrColumn, `the times in "day_date" have no time of day`},
		{`{"user":7,"joined_at":"T1"}` + "\n" + `{"user":8,"joined_at":"T1","latest":"T2"}`, Options{SkipBad: true}, table.ErrColumn, `"joined_at", "latest"`},
		{"id,time,date\n7,10:00:00,2024-03-01\n", Options{}, table.ErrRow, "this one as --time-of-day"},
		{"7,2024-03-01,10\n", Options{ID: "1", Time: "2", TimeOfDay: "hour"}, table.ErrColumn, `--time-of-day "hour" is not among`},
		{"user,tweet_id\n7,1541815603606036480\n", Options{ID: "user", SkipBad: true}, nil, "--layout default"},
		{"user,pk\n7,4503599627370496\n", Options{}, nil, "--layout default"},
		{"7,636507967185264641\n", Options{}, nil, "line 1: 636507967185264641 in column 2 may be a Snowflake key"},
		{"7,T1\n", Options{ID: "1", Time: "2", Layout: &twitter}, table.ErrRow, "invalid ID"},
		{"id,ts\n7,1709287200\n8,170928720", Options{}, table.ErrRow, `line 3: the time "170928720" lies decades before`},
		{"id,ts\n7,0\n8,1709287200000\n", Options{Series: true}, table.ErrRow, "line 2"},
		{"id,ts\n7,T1\n8,1970-01-01 00:00:00\n9,T2\n", Options{Series: true}, table.ErrRow, "line 3"},
		{"2024-03-01 10:00:00 7\n", Options{ID: "2", Time: "1"}, table.ErrColumn, "column 2 is the time of day"},
		{"2024-03-01 10:00:00:123 7\n", Options{ID: "3", Time: "1"}, table.ErrRow, `"2024-03-01 10:00:00:123" is not a time`},
		{"ann,T1\nbob,T1\nid,time\nzed,T2\n", Options{}, table.ErrColumn, "above the header, on line 3"},
		{"7,T1\nuser_id,time\n", Options{}, table.ErrColumn, "above the header, on line 2"},
		{"id,time\n<NA>,T1\n", Options{}, table.ErrRow, "the ID is missing"},
		{"time user_id status\n2024-03-01 10:00:00 ann\n", Options{}, table.ErrColumn, "stand above the wrong cells"},
		{"time,user_id,status\n2024-03-01,10:00:00,ann\n", Options{}, table.ErrColumn, "stand above the wrong cells"},
		{"time host user_id status\n2024-03-01 10:00:00 a ann\n", Options{}, table.ErrColumn, "stand above the wrong cells"},
		{"date time user_id status\n2024-03-01 10:00 PM ann\n", Options{}, table.ErrColumn, "stand above the wrong cells"},
		{"date time user_id status\n2024-03-01 10:00:00 +0200 ann\n", Options{}, table.ErrColumn, "stand above the wrong cells"},
		{`a - - [01/Mar/2024:10:00:00 +0000] "GET /" "b; c, d"`, Options{}, table.ErrColumn, "--id 1 --time 4"},
		{"#Fields: date time c-ip\n2024-03-01 10:00:00 7\n", Options{ID: "user"}, table.ErrColumn, `is not among "date", "time", "c-ip"`},
		{"user,born,left\n7,2000-01-01,2024-03-01\n", Options{}, table.ErrColumn, "Say so with --time"},
		{"id,time\n#tag,T1\n#other,soon\n", Options{}, table.ErrRow, "line 3"},
		{"id,time\n#1001,soon\n", Options{}, table.ErrRow, "line 2"},
		{"id,time\n7,soon\n8,T1\n", Options{ID: "1", Time: "2"}, table.ErrRow, "line 2"},
		{"7\n8\n", Options{}, table.ErrColumn, "one column"},
		{`{"id":7,"ts":"T1"}` + "\n" + `{"ts":"T1"}`, Options{}, table.ErrRow, `line 2: the field "id" is missing`},
		{`{"id":null,"ts":"T1"}`, Options{}, table.ErrRow, "want a string or a number"},
		{`{"id":2e18,"ts":"T1"}`, Options{}, table.ErrRow, "digits were lost"},
		{`{"id":7,"ts":"T1",}`, Options{}, table.ErrRow, "not valid JSON"},
		{`{"a":7,"b":1,"ts":"T1"}`, Options{}, table.ErrColumn, "Say so with --id"},
	} {
		_, _, err := read(t, c.input, c.options)
		if err == nil || c.kind != nil && !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v; want %q", c.input, err, c.want)
		}
	}
}

func TestWhichIDsAreTheSame(t *testing.T) {
	const uuid = "0b1f6c2e-8a7d-4e53-9c10-5d2f7a9be301"
	for _, c := range []struct {
		a, b       string
		ignoreCase bool
		distinct   int
		noted      bool
	}{
		{a: "636507967185264641", b: "636507967185264640", distinct: 2},
		{a: "007", b: "7", distinct: 2},
		{a: "12e45678", b: "12e45679", distinct: 2},
		{a: "a\xe9", b: "a\xe8", ignoreCase: true, distinct: 2},
		{a: "Ann", b: "ann", distinct: 2, noted: true},
		{a: "Ann", b: "ann", ignoreCase: true, distinct: 1},
		{a: uuid, b: strings.ToUpper(uuid), distinct: 1},
		{a: "zo\u00eb", b: "zoe\u0308", distinct: 1},
	} {
		got, notes, err := read(t, "id,time\n"+c.a+",T1\n"+c.b+",T1\n", Options{IgnoreCase: c.ignoreCase})
		if err != nil || len(got) != c.distinct || strings.Contains(notes, "--ignore-case") != c.noted {
			t.Errorf("%q and %q: %d distinct, %v, notes %q", c.a, c.b, len(got), err, notes)
		}
	}
}

func TestWhichOfTwoNumbersIsTheTime(t *testing.T) {
	for _, c := range []struct {
		input, id string
		noted     bool
	}{
		{"1709287200,783214\n1709287200,1526228120\n", "783214", false},
		{"1541815603606036480,1709287200\n", "1541815603606036480", false},
		{"1709287200,1541815603606036480\n", "1541815603606036480", false},
		{"7.5,1709287200\n", "7.5", false},
		{"1709287200.0,7.5\n", "7.5", false},
		{"1526228120,1709287200\n", "1526228120", true},
		{"1541815603606036480,1709287200000000001\n", "1541815603606036480", true},
		{"7,1709287200000000\n8,1709287200000000\n1526228120,1709287200000000\n", "7", true},
	} {
		got, notes, err := read(t, c.input, Options{})
		if err != nil || got[stamp{rolling.Text(c.id), 1709287200}] != 1 || strings.Contains(notes, "choose with --time") != c.noted {
			t.Errorf("%q: got %v, %v, notes %q", c.input, got, err, notes)
		}
	}
}

func TestRowsPastTheSampleAreRead(t *testing.T) {
	const n = 600
	// The order of day and month shows only in the last row.
	got, _, err := read(t, "id,time\n"+strings.Repeat("7,01/03/2024 10:00\n", n)+"1008,13/03/2024 22:30\n", Options{})
	total := 0
	for event, count := range got {
		total += count * cleanEvents[event]
	}
	if err != nil || total != n+1 {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestNoRowsAreNoEvents(t *testing.T) {
	for _, input := range []string{"", "\n \n", "id,time\n", "[]", "# nothing\n", "sep=;\n"} {
		if got, _, err := read(t, input, Options{}); err != nil || len(got) != 0 {
			t.Errorf("%q: got %v, %v", input, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range variants {
		f.Add(c.input, c.options.ID, c.options.Time)
	}
	f.Fuzz(func(t *testing.T, input, id, time string) {
		strict, _, err := read(t, input, Options{ID: id, Time: time})
		if err != nil {
			return
		}
		if lenient, _, err := read(t, input, Options{ID: id, Time: time, SkipBad: true}); err != nil || !maps.Equal(strict, lenient) {
			t.Fatalf("%q: SkipBad changed a good file: %v", input, err)
		}
	})
}

func TestDoubtfulIDsAreCountedAndRemarkedOnOnce(t *testing.T) {
	for id, want := range map[string]string{"None": "counts as an ID", "636507967185264000": "a spreadsheet rounded"} {
		events, notes, err := read(t, "id,time\n"+id+",T1\n"+id+",T2\n", Options{})
		if err != nil || len(events) != 2 || strings.Count(notes, want) != 1 {
			t.Errorf("%s: got %v, %v, notes %q", id, events, err, notes)
		}
	}
}
