package db

import "fmt"

// These checks judge a cut-over by what its two sides have read. None of them changes anything.

// checkCurrent keeps a command from an earlier move from reviving anything.
func checkCurrent(source, target *side) error {
	const advice = "move from the database that grants now or, if that is gone, name only the new one"
	switch {
	case target.space.Retired && target.number > source.number && !source.succeeds(target):
		return fmt.Errorf("%w: this cut-over is out of date: the new database was retired by cut-over %d to %s, which the old one has not seen; %s",
			ErrInvalidConfig, target.number, target.space.Successor, advice)
	case source.space.Retired && target.space.Retired && source.succeeds(target) && !source.takenOver:
		return fmt.Errorf("%w: the cut-over the other way was interrupted, and both databases are retired; run that one again first", ErrInvalidConfig)
	case !source.space.Retired && source.ticket != "" && !source.takenOver:
		// It may lack the space's identity and range, and what the database before it has granted.
		return fmt.Errorf("%w: a cut-over to the old database was interrupted; run that one again first, without naming its source if that is gone", ErrInvalidConfig)
	case source.space.Retired && !target.succeeds(source):
		return fmt.Errorf("%w: the old database was retired by cut-over %d to %s, which the new database does not await; %s",
			ErrInvalidConfig, source.number, source.space.Successor, advice)
	case target.space.Retired && target.space.Identity != source.space.Identity:
		return fmt.Errorf("%w: the new database holds another ID space, which was moved to %s; %s", ErrInvalidConfig, target.space.Successor, advice)
	}
	return nil
}

// warnOfCopies says where a database stands in for the successor that a retired one has recorded.
// A physical copy cannot be told from another address of the same database.
func warnOfCopies(source, target *side, report *CutoverReport) {
	retired, standIn := source, target
	if !source.space.Retired {
		retired, standIn = target, source
	}
	direct := source.space.Retired || source.number == target.number
	if retired.space.Retired && direct && standIn.address != retired.space.Successor {
		report.warn("%s was retired in favour of %s. If %s is a copy of that database, and not another address of it, IDs repeat while that one grants.",
			retired.address, retired.space.Successor, standIn.address)
	}
}

// checkSettings refuses a new database on which the space could not go on.
func checkSettings(source, target *side) error {
	const guardedSince = 3 // the schema version that can raise its horizon, and guards its rows against any writer
	old, next := source.space, target.space
	switch {
	case old.Layout != next.Layout || old.Skew != next.Skew:
		return fmt.Errorf("%w: the old database has layout %s and skew %s, and the new one layout %s and skew %s; install the new one with the same settings",
			ErrInvalidConfig, old.Layout, old.Skew, next.Layout, next.Skew)
	case next.Version < guardedSince && old.Horizon > next.Horizon:
		return fmt.Errorf("%w: the new database is at version %d, whose horizon of %s cannot be raised to the old one's %s; run 'pgsnow migrate' on it first",
			ErrSchemaTooOld, next.Version, next.Horizon, old.Horizon)
	case next.Version < guardedSince && source.foreignSlot != "":
		return fmt.Errorf("%w: a tool such as pgcopydb reads the old database through the slot %q, and its late changes would make IDs repeat on the new one, which is at version %d; run 'pgsnow migrate' on the new one first",
			ErrSchemaTooOld, source.foreignSlot, next.Version)
	}
	return nil
}

// checkTargetIsFree refuses to overwrite a space that lives a life of its own, as swapped URLs would.
// A take-over gives the new database the old one's identity and its range of workers.
func checkTargetIsFree(source, target *side) error {
	old, next := source.space, target.space
	if next.Retired || target.succeeds(source) {
		return nil
	}
	otherSpace := old.Identity != next.Identity
	// A copy has the old one's leases in its rows, and so counts as in use only once it has granted itself.
	// That is forgotten at a restart, so a wider range is refused without it.
	ownUse := otherSpace || target.hasGranted
	switch {
	case otherSpace && target.mayHaveMinted && !source.hasMinted:
		return fmt.Errorf("%w: the new database holds another ID space, which has been in use, and the old one has never minted an ID; the two seem to be swapped",
			ErrInvalidConfig)
	case ownUse && target.used && (otherSpace || old.WorkerRange != next.WorkerRange):
		return fmt.Errorf("%w: the new database holds another ID space (workers %s), which has been in use within the last %s; check the URL, or stop what mints there and wait that long",
			ErrInvalidConfig, next.WorkerRange, next.Horizon)
	case target.mayHaveMinted && (old.WorkerRange.First < next.WorkerRange.First || old.WorkerRange.Last > next.WorkerRange.Last):
		return fmt.Errorf("%w: the new database has been in use with the workers %s, and would get the old one's %s, which another shard may be using; check that the two are not swapped, and only if no database but the old one has those workers, run 'pgsnow set-range %[3]s' on the new one first",
			ErrInvalidConfig, next.WorkerRange, old.WorkerRange)
	}
	return nil
}

// warnOfCopiers names the tools whose copies can do harm. source may be nil.
func warnOfCopiers(source, target *side, report *CutoverReport) {
	if source != nil && source.copiedAsJSON {
		report.warn("pgcopydb reads %s through wal2json, and then rounds large numbers unless it has --wal2json-numeric-as-string. "+
			"Compare the keys of recent rows in both databases before you move the endpoint.", source.address)
	}
	// A counter that is set to its value of a moment ago cannot be told from one that was merely idle.
	const risk = "That can make next_id() repeat IDs."
	if target.subscribesToCounter || source != nil && source.publishesSequences {
		report.warn("A subscription can copy the counter of next_id() to %s. %s Run neither REFRESH SEQUENCES nor REFRESH PUBLICATION there from now on.",
			target.address, risk)
	}
	if source != nil && source.pglogicalCopiesCounter {
		report.warn("pglogical may copy the counter of next_id() to %s. %s Make sure that no replication set of %s holds %s, or drop the subscription before next_id() is used.",
			target.address, risk, source.address, source.sql("{{schema}}.counter"))
	}
}
