package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

const (
	cutoverTimeout = time.Minute
	// ticketTimeout bounds the one write to the new database during which the old one is locked.
	ticketTimeout = 3 * time.Second
)

// CutoverReport says what a cut-over checked and did. After an error it says how far it got.
type CutoverReport struct {
	Steps    []string  // sentences for people, in order
	Warnings []string  // risks that remain
	Fence    time.Time // of the new database, once it has taken over
}

func (r *CutoverReport) step(format string, args ...any) {
	r.Steps = append(r.Steps, fmt.Sprintf(format, args...))
}

func (r *CutoverReport) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Cutover moves an ID space to another database while providers run. It retires the
// old database, which then grants nothing, and starts the new one above all that the
// old one granted. Move the application's endpoint afterwards. To go back, call it again
// with the two pools swapped.
//
// The new database gets the old one's range of workers, and its horizon if that is the longer.
// The report says so where either changes.
//
// It needs the schema's owner on both, and ends within a minute. It changes nothing where it
// refuses: [ErrReadOnly] for a standby, [ErrSchemaTooOld] where a database must be migrated first,
// and [ErrInvalidConfig] for one database given twice, another layout or skew allowance, another
// space in use, pools that seem to be swapped, or a move that a later one has outdated.
// After [ErrBusy], nothing but the new database's horizon has changed.
//
// On Citus it stops next_id() on the worker nodes of both databases first, and starts those of
// the new one last. If it fails before the retirement, it starts them all again.
//
// However it is interrupted, the new database never takes over while the old one grants.
// Calling it again finishes the move, and changes nothing once that is done.
func Cutover(ctx context.Context, from, to *pgxpool.Pool, schema string) (report CutoverReport, err error) {
	ctx, cancel := context.WithTimeout(ctx, cutoverTimeout)
	defer cancel()
	target, err := openSide(ctx, to, schema, "the new database", nil)
	if err != nil {
		return report, err
	}
	defer target.close()
	source, err := openSide(ctx, from, schema, "the old database", target)
	if err != nil {
		return report, err
	}
	defer source.close()

	// To go back from a move that was interrupted, finish it first. Until then the
	// database to be left may lack the space's identity and range.
	if target.space.Retired && !source.space.Retired && source.succeeds(target) && !source.takenOver {
		if err := resume(target, source, &report).run(ctx); err != nil {
			return report, err
		}
		if err := errors.Join(source.read(ctx), target.read(ctx)); err != nil {
			return report, err
		}
	}
	if err := checkCurrent(source, target); err != nil {
		return report, err
	}
	warnOfCopies(source, target, &report)
	switch {
	case !source.space.Retired:
		m := move{source: source, target: target, report: &report, number: max(source.number, target.number) + 1, ticket: target.newTicket}
		err = m.run(ctx)
	case !target.takenOver:
		err = resume(source, target, &report).run(ctx)
	default:
		report.step("Cut-over %d from %s to %s has already finished. Nothing was changed.", source.number, source.address, source.space.Successor)
		report.Fence = target.space.Fence
		source.awaitStandbys(ctx, "the retirement", &report)
		target.awaitStandbys(ctx, "the take-over", &report)
		warnOfCopiers(source, target, &report)
		err = target.startNodes(ctx, &report)
	}
	return report, err
}

// TakeOver is [Cutover] where the old database is gone, or its platform has stopped its
// writes for good. It raises the fences above all that the old one can have granted, provided
// that the two clocks are within the skew allowance. It also revives a retired space.
//
// Nothing stops the old database here, so IDs repeat if that still grants.
func TakeOver(ctx context.Context, to *pgxpool.Pool, schema string) (report CutoverReport, err error) {
	ctx, cancel := context.WithTimeout(ctx, cutoverTimeout)
	defer cancel()
	target, err := openSide(ctx, to, schema, "the new database", nil)
	if err != nil {
		return report, err
	}
	defer target.close()
	m := move{target: target, report: &report, number: target.number + 1}
	if err := m.checkTarget(ctx); err != nil {
		return report, err
	}
	if err = m.stopNodes(ctx); err == nil {
		err = target.write(ctx, func(tx pgx.Tx) error { return m.takeOver(ctx, tx, nil) })
	}
	if err != nil {
		m.restartNodes(ctx)
		return report, err
	}
	err = m.finish(ctx)
	if target.space.Retired {
		report.warn("This database had been retired in favour of %s. IDs repeat if that one still grants.", target.space.Successor)
	} else {
		report.warn("No old database was retired. IDs repeat if it still grants.")
	}
	return report, err
}

// move is one cut-over. It keeps invariant 6 of docs/guarantees.md by its order: the old
// database commits its retirement before the new one takes over.
type move struct {
	source, target *side
	number         int
	ticket         string // ties the old database to this new one
	report         *CutoverReport
	stopped        []*side // whose Citus nodes it has begun to stop
}

// resume returns the move for which source was retired.
func resume(source, target *side, report *CutoverReport) *move {
	return &move{source: source, target: target, report: report, number: source.number, ticket: source.successor}
}

// handover is what the old database has reached, as the SQL function retire returns it.
type handover struct {
	top, quickTop, counterTop int64
	identity                  string
	workers                   WorkerRange
}

func (m *move) run(ctx context.Context) error {
	if err := checkSettings(m.source, m.target); err != nil {
		return err
	}
	if err := checkTargetIsFree(m.source, m.target); err != nil {
		return err
	}
	if err := m.checkTarget(ctx); err != nil {
		return err
	}
	m.report.step("Checked that it is not %s itself, has the same layout and skew, and is no other space in use.", m.source.address)
	if err := m.matchHorizon(ctx); err != nil {
		return err
	}

	reached, err := m.retire(ctx)
	if err != nil {
		m.restartNodes(ctx)
		return err
	}
	m.report.step("Retired %s (cut-over %d). It had granted up to %s.", m.source.address, m.number, stamp(time.UnixMilli(reached.top)))

	m.source.awaitStandbys(ctx, "the retirement", m.report)

	// Say these first. If the answer to the take-over is lost, a second run would find nothing to tell.
	if own := m.target.space.WorkerRange; own != reached.workers {
		m.report.step("The workers of %s change from %s to %s, the old database's range.", m.target.address, own, reached.workers)
	}
	if m.target.space.Identity != reached.identity {
		m.report.step("%s was installed on its own, and now takes the old database's identity. Restart any provider that was started on it.", m.target.address)
	}
	if err := m.target.write(ctx, func(tx pgx.Tx) error { return m.takeOver(ctx, tx, &reached) }); err != nil {
		return fmt.Errorf("the old database is retired, and the new one may not have taken over: run the same cut-over again: %w", err)
	}
	return m.finish(ctx)
}

// checkTarget rehearses the take-over, so that the old database is not retired in vain.
func (m *move) checkTarget(ctx context.Context) error {
	if m.target.readOnlyByDefault {
		return m.target.wrap(fmt.Errorf("%w for ordinary sessions: turn default_transaction_read_only off, wherever it is set", ErrReadOnly))
	}
	errRehearsed := errors.New("rehearsed")
	err := m.target.write(ctx, func(tx pgx.Tx) error {
		if err := m.target.supposeNodesStopped(ctx, tx); err != nil {
			return err
		}
		workers := cmp.Or(m.source, m.target).space.WorkerRange
		if _, err := tx.Exec(ctx, m.target.sql("SELECT {{schema}}.take_over(0, first => $1, last => $2)"), workers.First, workers.Last); err != nil {
			return err
		}
		return errRehearsed // rolls back
	})
	if !errors.Is(err, errRehearsed) {
		return err
	}
	m.report.step("Checked that %s is a writable primary at version %d, which this role may change.", m.target.address, m.target.space.Version)
	return nil
}

// matchHorizon raises the new database's horizon to the old one's, which its providers count on.
// It comes before the retirement, so that its wait for standbys does not prolong the time without grants.
func (m *move) matchHorizon(ctx context.Context) error {
	switch old, own := m.source.space.Horizon, m.target.space.Horizon; {
	case own > old:
		m.report.step("%s keeps its horizon of %s, which is longer than the old database's %s.", m.target.address, own, old)
	case own < old:
		warning, err := SetHorizon(ctx, m.target.pool, m.target.schema, old)
		if err != nil {
			return m.target.wrap(err)
		}
		if warning != "" {
			m.report.warn("Raising the horizon of %s: %s", m.target.address, warning)
		}
		m.report.step("Raised the horizon of %s from %s to %s, the old database's.", m.target.address, own, old)
	}
	return nil
}

// retire stops the old database. The new one gets its ticket just before that commits: any
// later, and a second run could not finish; any sooner, and a refusal would leave it behind.
func (m *move) retire(ctx context.Context) (h handover, err error) {
	if err := m.stopNodes(ctx); err != nil {
		return h, err
	}
	err = m.source.write(ctx, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, m.source.sql("SELECT top, quick_top, counter_top, identity::text, first, last FROM {{schema}}.retire($1, $2, $3)"),
			m.number, m.ticket, m.target.address).Scan(&h.top, &h.quickTop, &h.counterTop, &h.identity, &h.workers.First, &h.workers.Last)
		if err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, ticketTimeout)
		defer cancel()
		err = m.target.write(brief, func(tx pgx.Tx) error {
			_, err := tx.Exec(brief, m.target.sql("SELECT {{schema}}.await_cutover($1)"), m.ticket)
			return err
		})
		if err != nil && brief.Err() != nil && ctx.Err() == nil {
			return m.target.wrap(pg.Unavailable(fmt.Errorf("it did not commit within %s, as when a synchronous standby is missing; the old database is as it was", ticketTimeout)))
		}
		return err
	})
	return h, err
}

func (m *move) takeOver(ctx context.Context, tx pgx.Tx, h *handover) error {
	var row pgx.Row
	if h == nil {
		row = tx.QueryRow(ctx, m.target.sql("SELECT {{schema}}.take_over($1)"), m.number)
	} else {
		row = tx.QueryRow(ctx, m.target.sql("SELECT {{schema}}.take_over($1, $2, $3, $4, $5, $6, $7, $8)"),
			m.number, m.ticket, h.top, h.quickTop, h.counterTop, h.identity, h.workers.First, h.workers.Last)
	}
	var fence int64
	if err := row.Scan(&fence); err != nil {
		return err
	}
	m.target.space.Fence = time.UnixMilli(fence).UTC()
	return nil
}

func (m *move) finish(ctx context.Context) error {
	m.report.Fence = m.target.space.Fence
	m.report.step("%s has taken over. Its fence stands at %s.", m.target.address, stamp(m.report.Fence))
	m.target.awaitStandbys(ctx, "the take-over", m.report)
	warnOfCopiers(m.source, m.target, m.report)
	return m.target.startNodes(ctx, m.report)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
