package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/db"
)

// clashing groups spaces of one layout whose ranges overlap, directly or through others.
// Each group is in the order of the ranges, and otherwise keeps that of sites.
func clashing(sites []*site) [][]*site {
	sorted := slices.SortedStableFunc(slices.Values(sites), func(a, b *site) int { return cmp.Compare(a.workers().First, b.workers().First) })
	var groups [][]*site
	reach := -1
	for _, s := range sorted {
		if s.workers().First > reach {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], s)
		reach = max(reach, s.workers().Last)
	}
	return slices.DeleteFunc(groups, func(group []*site) bool { return len(group) < 2 })
}

func describe(sites []*site) []string {
	var texts []string
	for _, s := range sites {
		texts = append(texts, fmt.Sprintf("%s (workers %s)", s, s.workers()))
	}
	return texts
}

// separate says how to give each space of a clashing group workers of its own.
//
// One space may go on minting, and its range changes first. The others must be stopped: while a
// range is being split, a worker that one space has taken is still another's. Each space then
// fences, because the others have minted on the workers that it keeps, perhaps ahead of the clock.
func (e *exam) separate(group []*site) Finding {
	f := Finding{Status: Problem, Detail: "these have the same layout and share workers, so they mint the same IDs: " + someOf(describe(group))}
	ranges := divide(group)
	if i := slices.IndexFunc(group, (*site).guessed); i >= 0 {
		f.Detail = fmt.Sprintf("where the range of %s starts cannot be read, so these may share workers: %s", group[i], someOf(describe(group)))
		f.Advice = "Run this as a role that may read that space, such as its owner. If its tables are empty, examine it by itself first."
		return f
	}
	if slices.ContainsFunc(group, func(s *site) bool { return len(s.Subscriptions) > 0 }) {
		f.Advice = "Change no range yet. Follow the advice of the check 'subscriber' first."
		return f
	}
	if ranges == nil {
		f.Advice = "They have too few workers to divide. Stop what mints on all but one, run 'pgsnow fence' on that one, and let every provider lease from it."
		return f
	}

	// A space with another's rows was told to stop already, so it is not the one to go on.
	goesOn := max(0, slices.IndexFunc(group, (*site).hasOwnRows))
	oneDatabase := !slices.ContainsFunc(group, func(s *site) bool { return s.host != e.host })
	var stopped []string
	for i, s := range group {
		target := ""
		if !oneDatabase {
			target = " --database-url " + shellWord(s.host.ownerURL())
		}
		commands := []string{s.command("set-range "+ranges[i].String()) + target, s.command("fence") + target}
		if i == goesOn {
			f.Commands = append(commands, f.Commands...)
			continue
		}
		f.Commands, stopped = append(f.Commands, commands...), append(stopped, s.String())
	}
	f.Advice = fmt.Sprintf("Stop what mints on %s, with providers or with next_id(). As the owner, run the commands below in order.",
		strings.Join(stopped, " and "))
	// A provider that goes on may keep a dropped worker for its own horizon, which a shorter fence does not cover.
	if horizon := group[goesOn].HorizonMS; slices.ContainsFunc(group, func(s *site) bool { return s.HorizonMS < horizon }) {
		f.Advice += fmt.Sprintf(" Then wait %s.", time.Duration(horizon)*time.Millisecond)
	}
	f.Advice += " Start it again once 'pgsnow doctor' no longer finds this."
	if len(group) == 2 && group[0].copyOf(group[1]) && group[0].hasOwnRows() && group[1].hasOwnRows() {
		f.Advice += " But one is a copy of the other. If only one is meant to be in use, as after a failover, do this instead: " + e.stopOne()
	}
	return f
}

// divide returns a range for each space of a group, made of workers that the group has now.
// It returns nil if there are too few.
func divide(group []*site) []db.WorkerRange {
	// Where the overlap came with another database's rows, each can have its own range back.
	var own []db.WorkerRange
	all, disjoint := group[0].workers(), true
	for _, s := range group {
		disjoint = disjoint && !slices.ContainsFunc(own, func(r db.WorkerRange) bool { return overlap(r, s.own()) })
		own, all = append(own, s.own()), span(all, s.workers())
	}
	if disjoint {
		return own
	}
	size, n := all.Last-all.First+1, len(group)
	if size < 2*n {
		return nil
	}
	var ranges []db.WorkerRange
	for i := range n {
		ranges = append(ranges, db.WorkerRange{First: all.First + size*i/n, Last: all.First + size*(i+1)/n - 1})
	}
	return ranges
}
