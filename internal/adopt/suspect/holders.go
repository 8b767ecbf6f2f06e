package suspect

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Holders returns the columns of an adopted database that hold Snowflake IDs, each with
// the name of its key. They are the keys, the columns that foreign keys, views and
// functions pass them to, and the bigints that are named for a table with such a key.
// A partition's column is listed beside its parent's.
func Holders(ctx context.Context, tx pgx.Tx) (map[Column]string, error) {
	f, err := search(ctx, tx, Request{Adopted: true}, true)
	if err != nil {
		return nil, err
	}
	holders := map[Column]string{}
	for address, c := range f.byNumber {
		if k := c.place.key; k != nil {
			holders[address] = k.label()
		}
	}
	return holders, nil
}

// holdNamedBigints takes a bigint for a holder if its name points at a key.
func (f *finder) holdNamedBigints() {
	names := f.index()
	for _, c := range f.columns {
		if c.numeric.Width != bigint || c.place.key != nil || len(c.targets) > 0 || c.sequence != nil || c.Ignored {
			continue
		}
		if h := names.hint(c); h.fit >= bareFit {
			h.key.hold(c)
		}
	}
}
