package flow

import (
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
)

// copy records that a place is given a value. It also works backwards: a
// variable that is stored where keys are kept has held a key.
func (w *walker) copy(to *place, v value) {
	if to == nil {
		return
	}
	for _, from := range v.from {
		from.edges = append(from.edges, edge{to: to, by: w.routine})
		if from.column == nil && (to.column == nil || to.column.Table.Stores()) {
			to.edges = append(to.edges, edge{to: from, by: w.routine})
		}
	}
}

// compare records that two values are compared. A variable that is compared with a key
// in any way holds that key. A column does only if the test is for equality, and the other
// side is no narrow variable.
func (w *walker) compare(a, b value, equality bool) {
	if a.fields != nil && b.fields != nil {
		for i := range min(len(a.fields), len(b.fields)) {
			w.compare(a.fields[i], b.fields[i], equality)
		}
		return
	}
	a, b = either(append([]value{a}, a.fields...)...), either(append([]value{b}, b.fields...)...)
	join := func(from, to *place) {
		if to.column == nil || equality && (from.column != nil || !from.narrow) {
			from.edges = append(from.edges, edge{to: to, by: w.routine, joined: true})
		}
	}
	for _, p := range a.from {
		for _, q := range b.from {
			join(p, q)
			join(q, p)
		}
	}
}

// store assigns a row to a target: field by field in their order, if the target is a row too.
func (w *walker) store(target value, row []value) {
	if len(row) == 0 {
		return
	}
	if target.fields == nil {
		w.copy(target.slot, row[0])
		return
	}
	if len(row) == 1 && row[0].fields != nil {
		row = row[0].expanded()
	}
	w.checkPositions(target, row)
	for i := range min(len(row), len(target.fields)) {
		w.copy(target.fields[i].slot, row[i])
	}
}

// checkPositions finds what relies on the order of a table's columns. An online
// migration adds a column for each one that it widens, and leaves those last.
func (w *walker) checkPositions(target value, row []value) {
	r := w.routine
	if r.Parsed { // the server has bound it to the columns themselves
		return
	}
	isWidened := func(c *column) bool { return c.Widened }
	for _, v := range row {
		if v.star != nil && v.star != target.table && slices.ContainsFunc(v.star.Columns, isWidened) {
			why := fmt.Sprintf("takes all the columns of %s by position, which --online changes", v.star.Label)
			r.positions = appendNew(r.positions, Position{v.star.OID, why})
		}
	}
	t := target.table
	mayBeWhole := len(row) == 1 && row[0].from == nil && !row[0].listed // such as NULL, or what jsonb_populate_record() gives
	if t == nil || row[0].star == t || mayBeWhole {
		return
	}
	first := slices.IndexFunc(t.Columns, isWidened)
	if first >= 0 && first < len(row) && slices.ContainsFunc(t.Columns[first:], func(c *column) bool { return !c.Widened }) {
		why := fmt.Sprintf("fills a row of %s without a list of columns, whose order --online changes", t.Label)
		r.positions = appendNew(r.positions, Position{t.OID, why})
	}
}

// breaks records a failure that comes of a column being a bigint. The migration is to blame if it widens that column.
func (w *walker) breaks(cause *column, why string) {
	if w.routine.relation == nil && cause.Widened {
		w.routine.breaks = appendNew(w.routine.breaks, why)
	} else {
		w.suspect(w.placeOf(cause).key, why)
	}
}

func (w *walker) suspect(k *key, why string) {
	if !w.routine.Ignored {
		w.routine.verdict.Add(schema.Likely, k, why)
	}
}

func appendNew[T comparable](list []T, v T) []T {
	if slices.Contains(list, v) {
		return list
	}
	return append(list, v)
}
