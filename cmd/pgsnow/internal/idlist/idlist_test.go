package idlist

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/snowflake"
)

// read describes a list: an ID as itself, a bad entry as !LINE, a remark as ~.
func read(t *testing.T, input string, encoding snowflake.Encoding, column string) string {
	t.Helper()
	var got []string
	options := Options{Syntax: Syntax{encoding, snowflake.Prefixed("usr").Parse}, Column: column, Note: func(string) { got = append(got, "~") }}
	err := Read(table.NewLines(t.Context(), strings.NewReader(input)), options, func(item Item) error {
		switch {
		case item.Err == nil && item.ID >= 0:
			got = append(got, item.ID.String())
		case errors.Is(item.Err, snowflake.ErrInvalidID) && item.Line > 0:
			got = append(got, fmt.Sprint("!", item.Line))
		default:
			t.Fatalf("%q gave %+v", input, item)
		}
		return nil
	})
	switch {
	case errors.Is(err, table.ErrNotText):
		got = append(got, "binary")
	case err != nil && strings.Contains(err.Error(), "--column"):
		got = append(got, "column?")
	case err != nil:
		got = append(got, err.Error())
	}
	return strings.Join(got, " ")
}

var pasted = map[string]string{
	"":                                "",
	"id\n":                            "",
	"\ufeffID\r\n11\r\n\r\n22\r\n":    "11 22",
	`"11", '22';“33”` + "\t`44`":      "11 22 33 44",
	"[\n  \"11\",\n  \"22\"\n]\n":     "11 22",
	"{11,22}\n(33)":                   "11 22 33",
	"\u200b11\u00a0\n=\"22\"\n３３":     "11 22 33",
	"```text\n- 11\n* 22\n3. 33\n```": "11 22 33",
	"# from the log\n11\n":            "11",
	"value\n11\n":                     "~ 11",

	" id \n----\n 11\n 22\n(2 rows)\n":                   "11 22",
	"| n | Order ID |\n|---|---|\n| 1 | 11 |\n":          "11",
	"Orders of 2024\n\ntotal;orderId\n9,5;11\n":          "11",
	"id,user_id\n11,5\nid,user_id\n22,6\n":               "~ 11 22",
	"note,id\n\"a, \"\"b\"\"\n7\",11\n5\" nail,22\n":     "11 22",
	"id,note\n11,a\n,b\n22,c\n33,\"never closed\n44,d\n": "11 !3 22 !5 44",

	"// exported\n{\"id\":11}": "11",
	`{"11","22"}`:              "11 22",
	"{\n11,\n22\n}":            "11 22",
	`{"n":3,"id":11}` + "\n" + `{"n":4}` + "\n" + `{"ID":"22"}`: "11 !2 22",
	"[\n {\n  \"order_id\": 11\n }\n]":                          "11",
	"doc,id\n" + `"{\"a\":1,\"b\":2}",11`:                       "11",
	"Some orders\n11 22":                                        "~ 11 22",
	"from,to\n636507967185264641,636507967185264642":            "~ 636507967185264641 636507967185264642",
	"usr_000000000000b\n22, /u/usr_000000000000c?x=1":           "11 22 12 ~",
	"user_id,customer_2024quarterly\nusr_000000000000b,1":       "11",

	"965833185952796672,12\n965833185952796673,50\n": "965833185952796672 12 ~ 965833185952796673 50",

	"invoice;total\n636507967185264641;9": "column?",
	"invoice total\n636507967185264641 9": "column?",
	"Report\ninvoice,total\n11,9":         "column?",
	`{"invoice":11,"total":9}`:            "column?",
	"1\x001\x00\n\x00":                    "binary",
	"i\x00d\x00\n\x001\x001\x00":          "binary",
	"id,note\n11,a\x00\nx,b\x00":          "11 !3",

	"#11\n#note\n22":                   "!1 22",
	"# id, sorted\n11,22":              "11 22",
	"oops":                             "!1",
	"one\ntwo\n11":                     "~ !2 11",
	"11\noops\n22":                     "11 !2 22",
	"-5\n11":                           "!1 11",
	"11, x, 22":                        "11 !1 22",
	"x1541815603606036480\n11":         "!1 11",
	"1.58292E+18\n1,58292E+18\n11":     "!1 !2 11",
	"1541815603606036480,0":            "!1",
	"\"1,541,815,603,606,036,480\"\n7": "!1 7",
}

func TestPastedLists(t *testing.T) {
	for input, want := range pasted {
		if got := read(t, input, snowflake.Decimal, ""); got != want {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
}

func TestAColumnIsPicked(t *testing.T) {
	for _, c := range []struct{ column, input, want string }{
		{"Invoice No", "Sales of 2024\nid,invoice_no\n5,11\nid,invoice_no\n6,22", "11 22"},
		{"invoice", "total invoice\n9 11", "11"},
		{"invoice no", "Invoice No\n11", "11"},
		{"2", "Sales\ntotal,invoice\n9,11\n8,22", "~ ~ 11 22"},
		{"2", "ann\t11\nbob\t22", "11 22"},
		{"1", "965833185952796672,12\n965833185952796673,0\n", "965833185952796672 965833185952796673"},
		{"1", "11,9\n,8", "11 !2"},
		{"order.id", `{"id":5,"order":{"id":"11"}}`, "11"},
		{"id", "name,id,paid\n,,$\nann,11,9\nTotal,,9", "~ 11 ~"},
		{"id", "id;paid\n(no.);$\n11;9\nGrand total;9", "~ 11 ~"},
		{"2", "ann,11,9\nSum:,,9", "11 ~"},
		{"id", "name,id\nTotal,11\nann,", "11 !3"},
		{"id", "id,n\n(none),1\n11,2", "!2 11"},
		{"id", strings.Repeat("# Use this as you like.\n", 1200) + "n,id\n5,11", "11"},
		{"id", "sep=~\nname~id\nLee, Ann~11", "11"},
		{"id", "order,id\n#made by ann, today\n# 9,9\n#1001,11", "11"},
		{"1", "#1001,11", "!1"},
		{"id", "note id\nhi 11\n\"# Heading\" 22", "11 ~ 22"},
		{"tweet", "#Fields: date tweet\n2024-03-01 11\n#Fields: tweet\n22", "11 22"},
		{"2", "Lee, Ann\t636507967185264641", "636507967185264641"},
		{"bill", "id,invoice\n5,11", "column?"},
		{"bill", `{"id":5}`, "column?"},
	} {
		if got := read(t, c.input, snowflake.Decimal, c.column); got != c.want {
			t.Errorf("%s of %q: got %q, want %q", c.column, c.input, got, c.want)
		}
	}
}

func TestAWordCanBeAnIDInOtherEncodings(t *testing.T) {
	for input, want := range map[string]string{
		"id\n4zzv4rZaYpj":            "1541815603606036480",
		"name,id\nann,4zzv4rZaYpj":   "1541815603606036480",
		"ZZZZZZZZZZZ\n4zzv4rZaYpj":   "!1 1541815603606036480",
		"a, b\nljgmnx8Js8A\nc":       "9 10 !2 11",
		"4zzv4rZaYpj, 4zzv4rZaYpk\n": "1541815603606036480 1541815603606036481",
	} {
		if got := read(t, input, snowflake.Base58, ""); got != want {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for input := range pasted {
		f.Add(input, uint8(0), "")
	}
	f.Fuzz(func(t *testing.T, input string, encoding uint8, column string) {
		read(t, input, snowflake.Encoding(encoding%6), column) // fails on an item that is neither an ID nor an error
	})
}
