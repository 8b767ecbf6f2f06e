// Command bench runs pgsnow and its peers side by side on a throw-away PostgreSQL, and rewrites
// the tables of docs/performance.md and of its own README. From the repository's root:
//
//	go -C bench run .                  every section but the ten-times load
//	go -C bench run . -only mint,sql   these sections; the others keep their tables
//	go -C bench run . -only load10     the ten-times load
//	go -C bench run . -quick           a trial in seconds, written to a temporary folder
//
// A missed target is a result, not a failure: the exit status is 1 only when a measurement
// could not be made, and 2 for a wrong call.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/bench/internal/report"
	"github.com/pgsnow/pgsnow/internal/localpg"
)

// section is a group of measurements that has one block on one of the two pages.
type section struct {
	name, anchor string
	measure      func(context.Context, *lab) (report.Result, error)
	peers        []string // the modules whose versions matter
	onRequest    bool     // too long to run by default
}

// sections lists every section, in the order of the table of targets.
func sections() []section {
	const (
		bwmarrin, sony, ulid = "github.com/bwmarrin/snowflake", "github.com/sony/sonyflake", "github.com/oklog/ulid/v2"
		xid, uuid, pgx       = "github.com/rs/xid", "github.com/google/uuid", "github.com/jackc/pgx/v5"
		typeID               = "go.jetify.com/typeid"
	)
	return []section{
		{"mint", "minting", measureMint, []string{bwmarrin, sony, ulid, xid, uuid}, false},
		{"burst", "a-first-burst", measureBurst, []string{bwmarrin}, false},
		{"fill", "batches", measureFill, []string{bwmarrin}, false},
		{"worker", "one-worker", measureOneWorker, []string{bwmarrin}, false},
		{"latency", "latency-across-renewals", measureLatency, []string{bwmarrin, xid}, false},
		{"codec", "text-json-and-pgx", measureCodec, []string{bwmarrin, pgx}, false},
		{"keys", "typed-keys", measureKeys, []string{typeID, pgx}, false},
		{"keyrows", "rows-to-json", measureKeyRows, []string{typeID, pgx}, false},
		{"keysize", "sizes-beside-typeid", measureKeySizes, []string{typeID}, false},
		{"start", "starting", measureStart, []string{pgx}, false},
		{"job", "a-short-job", measureShortJob, []string{pgx}, false},
		{"memory", "memory", measureMemory, nil, false},
		{"service", "a-realistic-service", measureService, []string{uuid, pgx}, false},
		{"load", "loading-by-copy", measureLoad, []string{uuid, pgx}, false},
		{"load10", "ten-times-the-rows", measureLargeLoad, []string{uuid, pgx}, true},
		{"insert", "inserts", measureInserts, []string{uuid, pgx}, false},
		{"sql", "next_id-as-a-column-default", measureDefaults, []string{pgx}, false},
		{"sessions", "next_id-from-many-sessions", measureSessions, []string{pgx}, false},
	}
}

var errUsage = errors.New("wrong call")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	localpg.ClearEnv()
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, "bench:", err)
	if errors.Is(err, errUsage) {
		os.Exit(2)
	}
	os.Exit(1)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	only := flags.String("only", "", "run these `sections`, separated by commas, or all: "+sectionNames()+" (default all but load10)")
	quick := flags.Bool("quick", false, "use sizes too small to trust, and leave the docs alone")
	out := flags.String("out", "", "write to copies of the pages in this `folder` (default in place, or a temporary one with -quick)")
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("%w: %w", errUsage, err)
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%w: unexpected argument %q; choose sections with -only", errUsage, flags.Arg(0))
	}
	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	size := fullSize()
	if *quick {
		size = quickSize()
	}
	output, err := openOutput(*out, *quick)
	if err != nil {
		return err
	}
	l, err := openLab(ctx, size, stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()

	for _, s := range chosen {
		began := time.Now()
		result, err := s.measure(ctx, l)
		if err = errors.Join(err, l.closeProviders()); err != nil {
			return fmt.Errorf("section %s: %w", s.name, err)
		}
		if err := output.record(s, result, l.footnote(s.peers)); err != nil {
			return err
		}
		fmt.Fprintf(stderr, "%s took %s.\n", s.name, time.Since(began).Round(100*time.Millisecond))
		for _, t := range result.Targets {
			if !t.Met() {
				fmt.Fprintf(stderr, "  Missed: %s, at %s× %s; the target is %g×.\n", t.Work, report.Number(t.Ratio), t.Of, t.Bound)
			}
		}
	}
	fmt.Fprintln(stdout, output.targets)
	return nil
}

// choose returns the sections that -only names.
func choose(only string) ([]section, error) {
	all := sections()
	switch only {
	case "":
		return slices.DeleteFunc(all, func(s section) bool { return s.onRequest }), nil
	case "all":
		return all, nil
	}
	names := strings.Split(strings.ReplaceAll(only, " ", ""), ",")
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s section) bool { return s.name == name }) {
			return nil, fmt.Errorf("%w: no section is named %q; choose from %s", errUsage, name, sectionNames())
		}
	}
	return slices.DeleteFunc(all, func(s section) bool { return !slices.Contains(names, s.name) }), nil
}

func sectionNames() string {
	var names []string
	for _, s := range sections() {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
