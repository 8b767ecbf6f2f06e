package main

import (
	"fmt"
	"strings"

	"github.com/pgsnow/pgsnow/snowflake"
)

func (d *decoder) timeOf(id snowflake.ID) string {
	return d.layout.Time(id).Format("2006-01-02T15:04:05.000Z07:00")
}

func (d *decoder) printJSON(id snowflake.ID, key string) {
	l := d.layout
	fmt.Fprintf(d.out, `{"id":"%d","time":"%s","worker":%d,"sequence":%d`, id, d.timeOf(id), l.Worker(id), l.Sequence(id))
	if l.DatacenterBits > 0 {
		fmt.Fprintf(d.out, `,"datacenter":%d,"machine":%d`, l.Datacenter(id), l.Machine(id))
	}
	if key != "" {
		fmt.Fprintf(d.out, `,"key":"%s"`, key) // it is letters, digits and _
	}
	fmt.Fprintln(d.out, "}")
}

// printRow prints id as a row of a table, under the header if it is the first.
func (d *decoder) printRow(id snowflake.ID, key string) {
	l := d.layout
	idWidth := max(len(d.encoding.Format(1<<63-1)), len("ID"))
	row := func(id, time, worker, sequence, datacenter, machine any, key string) {
		fmt.Fprintf(d.out, "%-*v  %-24v  %6v  %8v", idWidth, id, time, worker, sequence)
		if l.DatacenterBits > 0 {
			fmt.Fprintf(d.out, "  %10v  %7v", datacenter, machine)
		}
		if key != "" {
			fmt.Fprint(d.out, "  ", key)
		}
		fmt.Fprintln(d.out)
	}
	if d.good == 0 {
		keyTitle := ""
		if key != "" {
			keyTitle = "KEY"
		}
		row("ID", "TIME", "WORKER", "SEQUENCE", "DATACENTER", "MACHINE", keyTitle)
	}
	row(d.encoding.Format(id), d.timeOf(id), l.Worker(id), l.Sequence(id), l.Datacenter(id), l.Machine(id), key)
}

// printAnatomy prints id's fields, each beside its own bits.
func (d *decoder) printAnatomy(id snowflake.ID, key string) {
	l := d.layout
	if d.good > 0 {
		fmt.Fprintln(d.out)
	}
	fmt.Fprintf(d.out, "%-10s%d\n", "id", id)
	if key != "" {
		fmt.Fprintf(d.out, "%-10s%s\n", "key", key)
	}
	if d.encoding != snowflake.Decimal {
		fmt.Fprintf(d.out, "%-10s%s\n", d.encoding, d.encoding.Format(id))
	}
	fmt.Fprintf(d.out, "%-10s%s\n", "layout", l)
	fmt.Fprintf(d.out, "%-10s%s\n", "time", d.timeOf(id))
	fmt.Fprintf(d.out, "%-10s%d", "worker", l.Worker(id))
	if l.DatacenterBits > 0 {
		fmt.Fprintf(d.out, " (datacenter %d, machine %d)", l.Datacenter(id), l.Machine(id))
	}
	fmt.Fprintf(d.out, "\n%-10s%d\n", "sequence", l.Sequence(id))

	type field struct {
		name string
		bits int
	}
	fields := []field{
		{"", 64 - l.TimeBits - l.WorkerBits - l.SequenceBits},
		{"time", l.TimeBits}, {"worker", l.WorkerBits}, {"sequence", l.SequenceBits},
	}
	if l.SequenceFirst {
		fields[2], fields[3] = fields[3], fields[2]
	}
	var digits, names string
	rest := fmt.Sprintf("%064b", id)
	for _, f := range fields {
		if f.bits > 0 {
			width := max(f.bits, len(f.name)) + 1
			digits += fmt.Sprintf("%-*s", width, rest[:f.bits])
			names += fmt.Sprintf("%-*s", width, f.name)
			rest = rest[f.bits:]
		}
	}
	fmt.Fprintf(d.out, "%-10s%s\n%-10s%s\n", "bits", strings.TrimRight(digits, " "), "", strings.TrimRight(names, " "))
}

// printBounds prints the smallest and largest ID of one tick.
func (d *decoder) printBounds(low, high snowflake.ID) {
	if d.json {
		fmt.Fprintf(d.out, `{"time":"%s","min_id":"%d","max_id":"%d"}`+"\n", d.timeOf(low), low, high)
		return
	}
	fmt.Fprintf(d.out, "layout  %s\ntime    %s\nmin_id  %s\nmax_id  %s\n",
		d.layout, d.timeOf(low), d.encoding.Format(low), d.encoding.Format(high))
}
