package adopt

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// A clash is a foreign key that the migration renames. PostgreSQL copies a
// foreign key for each partition that it refers to, and calls the copies
// TABLE_COLUMN_fkey1 and so on. One of them could take the name of a key that is
// yet to be made, in the migration or whenever a dump is restored.
type clash struct {
	Table    catalog.SQL
	Old, New catalog.SQL
	RawOld   string
}

var chosenName = regexp.MustCompile(`^(.*)_fkey(\d*)$`)

// renameClashing gives such keys the ending _fk in the statements that restore them.
func (p *partitioning) renameClashing(ctx context.Context, keys []*catalog.Object) error {
	for _, key := range keys {
		parts, err := sqltext.ParseName(string(key.Name), 1, 1, "")
		if err != nil {
			return err
		}
		chosen := chosenName.FindStringSubmatch(parts[0])
		if chosen == nil {
			continue
		}
		t, err := p.reader.Relation(ctx, key.Table)
		if err != nil {
			return err
		}
		takesItsName := func(o *catalog.Object) bool {
			if o == key || o.Table != key.Table || o.Target != p.Table.OID {
				return false
			}
			stem := t.RawName
			for _, number := range o.Keys {
				stem += "_" + t.Column(number).RawName
			}
			return chosen[2] != "" || chosen[1] == stem
		}
		if !slices.ContainsFunc(keys, takesItsName) {
			continue
		}
		c := clash{Table: t.Name, Old: key.Name, RawOld: parts[0], New: ident(chosen[1] + "_fk" + chosen[2])}
		rename := func(statement catalog.SQL) catalog.SQL {
			return catalog.SQL(strings.Replace(string(statement), " CONSTRAINT "+string(c.Old), " CONSTRAINT "+string(c.New), 1))
		}
		key.Create = rename(key.Create)
		for i := range key.After {
			key.After[i] = rename(key.After[i])
		}
		p.Clashing = append(p.Clashing, c)
		p.note("The %s is renamed to %s, because PostgreSQL may give its name to a partition's constraint.", key.Description, c.New)
	}
	return nil
}
