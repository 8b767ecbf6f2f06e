package sim

import "time"

// Copy returns a restored copy of the database as it is now, whose clock differs
// by step. No client reaches it until it becomes the cluster's DB.
func (d *Database) Copy(step time.Duration) *Database {
	d.c.logf("operator: copies %s", d.name)
	clone := d.c.newDatabase()
	clone.tables, clone.mistake, clone.clockError = d.clone(), d.mistake, d.clockError+step
	return clone
}

// swapIn gives the database its name back, and the clients with it.
func (d *Database) swapIn() {
	d.c.logf("operator: renames %s back", d.name)
	if d.gone = false; d.mistake != renameGoesUnseen {
		d.c.serial++
		d.server = d.c.serial
	}
	d.SetClockError(d.clockError)
}

// Stop shuts the server down, or takes its name away.
func (d *Database) Stop() {
	d.c.logf("operator: stops %s", d.name)
	d.gone = true
}

// CutOver is the command of that name, and reports whether it was accepted. It
// leaves the cluster's DB, the clients' endpoint, where it is.
func (c *Cluster) CutOver(from, to *Database) bool { return c.cutOver(from, to, false) }

// cutOver is CutOver that may be killed between its two halves.
func (c *Cluster) cutOver(from, to *Database, killed bool) bool {
	if !from.cutover.retired && to.horizon < from.horizon {
		to.Upgrade()
		to.SetHorizon(time.Duration(max(from.horizon, to.fenceHorizon))*time.Millisecond, func() bool { return true })
	}
	if !from.cutover.retired || to.mistake == staleCommandRevives && to.cutover.ticket == "" {
		to.awaitCutover(c.unique())
	}
	ticket := to.cutover.ticket
	before := from.begin()
	h, err := from.retire(from.millis(), ticket)
	from.checkNothingFell(before)
	from.replicate()
	to.replicate()
	c.logf("operator: retires %s for %s: %+v, %v", from.name, to.name, h, err)
	if err != nil || killed || to.cutover.takenOver {
		return err == nil
	}
	to.takeOverChecked(ticket, &h)
	return true
}

// TakeOver is the command without --from. The old database must be gone.
func (d *Database) TakeOver() {
	d.keepWithinSkew()
	d.takeOverChecked("", nil)
}

func (d *Database) takeOverChecked(ticket string, from *handover) {
	before := d.begin()
	if err := d.takeOver(d.millis(), ticket, from); err != nil {
		d.c.fail(misuse, "%s cannot take over: %v", d.name, err)
	}
	d.c.logf("operator: %s takes over: %+v", d.name, d.spaceRow)
	d.checkNothingFell(before)
	d.checkTakeOver()
	d.replicate()
}

// replicate waits until the standbys have every commit. A failover that loses a
// cut-over, or the fence that stood in for one, is outside the promise: the short
// fence of the quick workers does not cover another database's long grants.
func (d *Database) replicate() {
	d.history, d.unflushed = nil, 0
}

// applyLate is a subscription that brings an old state of its publisher's rows.
func (d *Database) applyLate(old tables, withSpace bool) {
	if old.workers != d.workers {
		return
	}
	d.c.logf("%s: a subscription brings old rows", d.name)
	before := d.begin()
	for _, r := range old.rows {
		d.replicateWorker(r)
	}
	if withSpace {
		d.replicateSpace(old)
	}
	d.flush()
	d.checkNothingFell(before)
}
