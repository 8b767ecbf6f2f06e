package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/pg"
)

func newStatusCommand() *cobra.Command {
	var database databaseFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the layout, its end date, and who holds which worker",
		Long: `Show an ID space's layout, its end date and its settings, and who holds which
worker. On Citus it also shows the worker of each node. Times are the database's,
in UTC. It writes nothing, needs only the minting role and works on a standby.`,
		Example: `  pgsnow status
  pgsnow status --schema web_ids
  pgsnow status --json | jq -r '.leases[].holder'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			pool, err := database.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer pool.Close()
			space, err := db.ReadSpace(cmd.Context(), pool, database.schema)
			if err != nil {
				return wrongIfInvalid(err)
			}
			workers, err := db.ReadWorkers(cmd.Context(), pool, database.schema)
			if err != nil {
				return err
			}
			report := newStatusReport(database.schema, space, workers)
			if space.Version >= citus.SchemaVersion {
				nodes, err := citus.Nodes(cmd.Context(), pg.OnPrimary(pool), database.schema)
				if err != nil {
					return err
				}
				for _, n := range nodes {
					report.Nodes = append(report.Nodes, statusNode(n))
				}
			}
			if asJSON {
				return writeInertJSON(cmd.OutOrStdout(), report)
			}
			return report.write(cmd.OutOrStdout())
		},
	}
	database.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

type statusReport struct {
	Schema    string        `json:"schema"`
	Version   int           `json:"version"`
	Identity  string        `json:"identity"`
	Now       string        `json:"now"`
	Layout    statusLayout  `json:"layout"`
	HorizonMS int64         `json:"horizon_ms"`
	SkewMS    int64         `json:"skew_ms"`
	Fence     *string       `json:"fence"` // null unless it is ahead
	Retired   bool          `json:"retired"`
	Successor string        `json:"successor,omitempty"`
	Workers   statusWorkers `json:"workers"`
	Leases    []statusLease `json:"leases"`
	Nodes     []statusNode  `json:"nodes,omitempty"` // of Citus, besides the coordinator

	retirement string
}

type statusLayout struct {
	Name         string `json:"name"`
	Epoch        string `json:"epoch"`
	End          string `json:"end"`
	TimeBits     int    `json:"time_bits"`
	WorkerBits   int    `json:"worker_bits"`
	SequenceBits int    `json:"sequence_bits"`
}

type statusWorkers struct {
	First    int  `json:"first"`
	Last     int  `json:"last"`
	Held     int  `json:"held"`
	Free     int  `json:"free"`
	Quick    bool `json:"quick"`    // whether every fourth is
	Bridging int  `json:"bridging"` // of those held
}

type statusLease struct {
	Worker   int    `json:"worker"`
	Holder   string `json:"holder"`
	Since    string `json:"since"`
	Until    string `json:"until"`
	Bridging bool   `json:"bridging"`
}

type statusNode struct {
	Group   int    `json:"group"`
	Address string `json:"address"`
	Active  bool   `json:"active"`
	Worker  *int   `json:"worker"` // null until it is prepared
}

func (n statusNode) state() string {
	switch {
	case n.Worker == nil:
		return "not prepared: run 'pgsnow migrate'"
	case !n.Active:
		return fmt.Sprintf("worker %d, and disabled in Citus", *n.Worker)
	}
	return fmt.Sprintf("worker %d", *n.Worker)
}

func newStatusReport(schema string, s db.Space, workers []db.Worker) statusReport {
	stamp := func(t time.Time) string { return t.Format("2006-01-02T15:04:05.000Z07:00") }
	l := s.Layout
	r := statusReport{
		Schema: schema, Version: s.Version, Identity: s.Identity, Now: stamp(s.Now),
		Layout:    statusLayout{l.String(), stamp(l.Epoch()), stamp(l.End()), l.TimeBits, l.WorkerBits, l.SequenceBits},
		HorizonMS: s.Horizon.Milliseconds(), SkewMS: s.Skew.Milliseconds(),
		Retired: s.Retired, Successor: s.Successor, retirement: retirement(s),
		Workers: statusWorkers{First: s.WorkerRange.First, Last: s.WorkerRange.Last, Quick: s.QuickWorkers},
		Leases:  []statusLease{},
	}
	if s.Fence.After(s.Now) {
		r.Fence = new(stamp(s.Fence))
	}
	for _, w := range workers {
		if w.Held {
			r.Leases = append(r.Leases, statusLease{w.Number, w.Holder, stamp(w.HeldSince), stamp(w.ReservedUntil), w.Bridging})
		}
		if w.Bridging {
			r.Workers.Bridging++
		}
	}
	r.Workers.Held, r.Workers.Free = len(r.Leases), len(workers)-len(r.Leases)
	return r
}

// retirement describes a retired space, and how to bring it back.
func retirement(s db.Space) string {
	return fmt.Sprintf("retired by a cut-over to %s; to bring it back, run 'pgsnow cutover --from THAT_URL --to THIS_URL', without --from if that database is gone", inert(s.Successor))
}

func (r statusReport) write(w io.Writer) error {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	l, ws := r.Layout, r.Workers
	fmt.Fprintf(t, "schema\t%s, version %d\n", inert(r.Schema), r.Version)
	if r.Retired {
		fmt.Fprintf(t, "state\t%s\n", r.retirement)
	}
	fmt.Fprintf(t, "layout\t%s (%d bits of time, %d of worker, %d of sequence)\n", l.Name, l.TimeBits, l.WorkerBits, l.SequenceBits)
	fmt.Fprintf(t, "epoch\t%s\nends\t%s\nnow\t%s\n", l.Epoch, l.End, r.Now)
	fmt.Fprintf(t, "horizon\t%s\nskew\t%s\n", time.Duration(r.HorizonMS)*time.Millisecond, time.Duration(r.SkewMS)*time.Millisecond)
	if r.Fence != nil {
		fmt.Fprintf(t, "fence\t%s\n", *r.Fence)
	}
	fmt.Fprintf(t, "workers\t%d-%d: %d held, %d free; next_id() has %d\n", ws.First, ws.Last, ws.Held, ws.Free, ws.Last)
	if ws.Quick {
		fmt.Fprintf(t, "quick\tevery fourth worker; %d bridging\n", ws.Bridging)
	}
	for _, node := range r.Nodes {
		fmt.Fprintf(t, "node\t%s (group %d): %s\n", inert(node.Address), node.Group, node.state())
	}
	if len(r.Leases) > 0 {
		fmt.Fprint(t, "\nWORKER\tSINCE\tUNTIL\tHOLDER\n")
	}
	for _, lease := range r.Leases {
		holder := inert(lease.Holder)
		if lease.Bridging {
			holder += " (bridging)"
		}
		fmt.Fprintf(t, "%d\t%s\t%s\t%s\n", lease.Worker, lease.Since, lease.Until, holder)
	}
	return t.Flush()
}
