package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/idlist"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/timetext"
	"github.com/pgsnow/pgsnow/snowflake"
)

// decodeFlags are the decode command's flags as they were typed.
type decodeFlags struct {
	layout, encoding, column, at string
	keys                         keyFlags
	json                         bool
}

func newDecodeCommand() *cobra.Command {
	var f decodeFlags
	cmd := &cobra.Command{
		Use:   "decode [ID or KEY...]",
		Short: "Show the time, worker and sequence in IDs",
		Long: `Decode shows the fields and bits of each ID given. It needs no database.

Without IDs it reads a list from standard input and prints a table. The list may
have commas, quotes, brackets, blank lines or a header. Of a table or of JSON
objects it reads --column, or else the one named id, or else the first whose name
ends in id or key. It passes over comments, and rows of units or totals. A bad
entry is reported, the rest are decoded, and the exit status is 1.

In a link's path it reads each decimal ID of 15 digits or more.

It reads prefixed and masked keys too, alone or inside a link, and writes them with
--prefixed or --masked. Masked keys need their secrets, from ` + secretVariable + `
or --secret-file, with commas or line breaks between them. The first one writes.

With --at it gives the smallest and largest ID of a time instead.

Layouts: ` + strings.Join(snowflake.LayoutNames(), ", ") + `,
or your own, as in epoch=2024-01-01,time=41,worker=10,sequence=12.`,
		Example: `  pgsnow decode 965833185952796672
  pgsnow decode --layout discord --json 175928847299117063
  pgsnow decode --layout twitter --encoding base58 4zzv4rZaYpj
  psql -c 'SELECT id FROM orders LIMIT 10' | pgsnow decode
  pgsnow decode --column user.id < events.jsonl
  pgsnow decode https://example.com/users/usr_6n6x88tv1n1jeh3hv5m1rwhf7r
  pgsnow decode --masked usr 1541815603606036480
  pgsnow decode --at 2026-03-01T00:00:00Z`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			d := decoder{out: bufio.NewWriter(cmd.OutOrStdout()), stderr: cmd.ErrOrStderr(), json: f.json}
			err := d.run(cmd, f, args)
			if err = cmp.Or(d.out.Flush(), err); err != nil {
				return secretlessError{err}
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return secretlessError{err} })
	flags := cmd.Flags()
	flags.StringVar(&f.layout, "layout", "default", "the IDs' `layout`: a name, or settings")
	flags.StringVar(&f.encoding, "encoding", "decimal", "the IDs' `encoding`: "+strings.Join(snowflake.EncodingNames(), ", "))
	flags.StringVar(&f.column, "column", "", "the IDs' `column` in standard input: a name, a number from 1, or a JSON key such as user.id")
	flags.StringVar(&f.keys.prefixed, "prefixed", "", "also write each ID as a key with this `prefix`")
	flags.StringVar(&f.keys.masked, "masked", "", "also write each ID as a masked key with this `prefix`")
	flags.StringVar(&f.keys.secretFile, "secret-file", "", "the `file` of the secrets of masked keys (default the variable "+secretVariable+")")
	flags.StringVar(&f.at, "at", "", "give the ID bounds of this `time`: now, a date and time (UTC unless it says) or a Unix time")
	flags.BoolVar(&f.json, "json", false, "print a JSON object on each line")
	completeFlagWith(cmd, "layout", snowflake.LayoutNames())
	completeFlagWith(cmd, "encoding", snowflake.EncodingNames())
	completeFlagWith(cmd, "at", []string{"now"})
	return cmd
}

// completeFlagWith makes the shell offer values, and no files, for a flag of cmd.
func completeFlagWith(cmd *cobra.Command, flag string, values []string) {
	if err := cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err) // the flag is not defined
	}
}

// decoder is one run of the decode command.
type decoder struct {
	layout   snowflake.Layout
	encoding snowflake.Encoding
	form     *snowflake.Form // in which to write keys, or nil
	json     bool
	out      *bufio.Writer
	stderr   io.Writer

	good, bad   int
	notedFuture bool
}

func (d *decoder) run(cmd *cobra.Command, f decodeFlags, args []string) (err error) {
	if d.layout, err = snowflake.ParseLayout(f.layout); err != nil {
		return usageError{fmt.Errorf("--layout: %w", err)}
	}
	if d.encoding, err = snowflake.ParseEncoding(f.encoding); err != nil {
		return usageError{fmt.Errorf("--encoding: %w", err)}
	}
	if err := checkColumns(f.column); err != nil {
		return usageError{err}
	}
	bounds, fromInput := cmd.Flags().Changed("at"), len(args) == 0 || len(args) == 1 && args[0] == "-"
	switch {
	case f.keys.prefixed+f.keys.masked == "" && (cmd.Flags().Changed("prefixed") || cmd.Flags().Changed("masked")):
		return usageError{errors.New("the prefix is empty; want one such as usr")}
	case bounds && len(args) > 0:
		return usageError{errors.New("give IDs or --at, not both; put a time with a space in quotes")}
	case bounds && f.column+f.keys.prefixed+f.keys.masked != "":
		return usageError{errors.New("--at gives plain IDs, and takes no --column, --prefixed or --masked")}
	case bounds:
		return d.decodeTime(f.at)
	case f.column != "" && !fromInput:
		return usageError{errors.New("--column is for standard input, as in: pgsnow decode --column id < orders.csv")}
	}

	// The secrets are read when first needed, so that a bad variable does not stop other work.
	mask := sync.OnceValues(func() (*snowflake.Mask, error) {
		_, mask, err := loadSecrets(cmd.Context(), f.keys.secretFile)
		return mask, err
	})
	if d.form, err = f.keys.form(mask); err != nil {
		return err
	}
	syntax := idlist.Syntax{Encoding: d.encoding, ParseKey: func(key string) (snowflake.ID, error) { return parseKey(key, mask) }}
	if fromInput {
		err = d.decodeList(cmd, idlist.Options{Syntax: syntax, Column: f.column, Note: d.note})
	} else {
		err = d.decodeArguments(args, syntax)
	}
	if err == nil && d.bad > 0 {
		err = fmt.Errorf("%d of %d could not be decoded", d.bad, d.good+d.bad)
	}
	return err
}

func (d *decoder) decodeArguments(args []string, syntax idlist.Syntax) error {
	for _, arg := range args {
		items := slices.Collect(syntax.Split(arg))
		if len(items) == 0 && strings.Trim(arg, `"' `) == "" { // as an unset variable gives
			_, err := d.encoding.Parse("")
			items = []idlist.Item{{Err: err}}
		}
		for _, item := range items {
			if err := d.show(item, d.printAnatomy); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) decodeList(cmd *cobra.Command, options idlist.Options) error {
	if _, ok := terminalWidth(cmd.InOrStdin()); ok {
		d.note("paste IDs, then press Ctrl-D")
	}
	lines := table.NewLines(cmd.Context(), cmd.InOrStdin())
	lines.BeforeRead = d.out.Flush // so that "tail -f | pgsnow decode" keeps up
	if err := idlist.Read(lines, options, func(item idlist.Item) error { return d.show(item, d.printRow) }); err != nil {
		return fmt.Errorf("standard input: %w", err)
	}
	return nil
}

func (d *decoder) decodeTime(text string) error {
	t, err := parseMoment(text, timetext.Parser{})
	if err != nil {
		return usageError{fmt.Errorf("--at: %w; write it as year-month-day, with an offset if not in UTC", err)}
	}
	low, err := d.layout.MinID(t)
	if err != nil {
		return err
	}
	high, err := d.layout.MaxID(t)
	if err != nil {
		return err
	}
	d.printBounds(low, high)
	return nil
}

// parseMoment reads the value of an --at flag.
func parseMoment(text string, parser timetext.Parser) (time.Time, error) {
	if strings.EqualFold(text, "now") {
		return time.Now(), nil
	}
	return parser.Parse(text)
}

// show prints one item, with forPeople unless JSON is wanted, or reports it.
func (d *decoder) show(item idlist.Item, forPeople func(id snowflake.ID, key string)) error {
	if fatal, ok := errors.AsType[maskError](item.Err); ok {
		return fatal
	}
	where := ""
	if item.Line > 0 {
		where = fmt.Sprintf("line %d: ", item.Line)
	}
	id, l, isDecimal := item.ID, d.layout, d.encoding == snowflake.Decimal && item.Key == ""
	if bits := l.TimeBits + l.WorkerBits + l.SequenceBits; item.Err == nil && id>>bits != 0 {
		item.Err = fmt.Errorf("%s has more than the %d bits of layout %s; choose its layout with --layout", d.encoding.Format(id), bits, l)
	}
	if item.Err == nil && d.form != nil {
		item.Key, item.Err = d.form.Format(id)
	}
	if item.Err != nil {
		d.bad++
		d.note(where + item.Err.Error())
		return nil
	}
	if d.json {
		d.printJSON(id, item.Key)
	} else {
		forPeople(id, item.Key)
	}
	d.good++

	// These cannot be errors, since a true ID can look like either.
	if !d.json && !d.notedFuture && time.Until(l.Time(id)) > 24*time.Hour {
		d.notedFuture = true
		d.note(fmt.Sprintf("%s%s lies in the future in layout %s; is --layout right?", where, d.encoding.Format(id), l))
	}
	if d.good == 1 && isDecimal && table.LooksRounded(id.String()) {
		d.note(fmt.Sprintf("%s%s has only zeros after its 15th digit, as if a spreadsheet had rounded it", where, id))
	}
	return nil
}

// note writes to standard error, after the results that came before it.
func (d *decoder) note(text string) {
	_ = d.out.Flush() // the writer keeps its error for the last Flush
	fmt.Fprintln(d.stderr, "pgsnow:", inert(hideMaskSecrets(text)))
}
