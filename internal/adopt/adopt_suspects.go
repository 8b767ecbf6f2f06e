package adopt

import (
	"context"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// suspects are the columns and functions that may hold the keys, although nothing in the catalog says so.
type suspects struct{ report *suspect.Report }

// findSuspects asks the finder. If the likely columns are wanted, it adds them
// to the holders and asks again, since their values can lead to more.
func (a *adoption) findSuspects(ctx context.Context) (err error) {
	var req suspect.Request
	for _, k := range slices.Concat(a.Keys, a.settled) {
		req.Keys = append(req.Keys, address(k.Column))
	}
	if a.widenOnly {
		req.Keys = addresses(a.named)
	}
	for _, seq := range a.Sequences {
		req.Dropped = append(req.Dropped, seq.OID)
	}
	for {
		req.Widened = addresses(a.narrow)
		if a.report, err = suspect.Find(ctx, a.reader.Tx(), req); err != nil || !a.widenLikely {
			return err
		}
		var likely []*catalog.Column
		for _, found := range a.report.Likely() {
			c, err := a.reader.Column(ctx, catalog.ColumnID{Relation: found.Table, Number: found.Number})
			if err != nil {
				return err
			}
			if !a.holds[c] {
				likely = append(likely, c)
				a.note("%s has no foreign key, and is widened because it is likely to hold the keys.", c.FullName())
			}
		}
		if len(likely) == 0 {
			return nil
		}
		if err := a.hold(ctx, likely); err != nil {
			return err
		}
	}
}

// reportSuspects refuses what is certain to break in one form of the migration, and notes the rest.
func (a *adoption) reportSuspects(isOnline bool) {
	for _, refusal := range a.report.Refusals(isOnline, a.accept) {
		a.refuse("%s", refusal)
	}
	a.Notes = append(a.Notes, a.report.Notes(isOnline)...)
}

func address(c *catalog.Column) suspect.Column {
	return suspect.Column{Table: c.Table.OID, Number: c.Number}
}

func addresses(columns []*catalog.Column) []suspect.Column {
	all := make([]suspect.Column, len(columns))
	for i, c := range columns {
		all[i] = address(c)
	}
	return all
}
