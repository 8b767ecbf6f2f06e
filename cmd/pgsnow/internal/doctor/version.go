package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed older.sql
var olderSQL string

func (e *exam) version(ctx context.Context) ([]Finding, error) {
	emptied, isEmptied := errors.AsType[pg.EmptiedError](e.spaceErr)
	switch {
	case errors.Is(e.spaceErr, db.ErrPermission):
		return skipped("this role cannot read the ID space"), nil
	case isEmptied:
		return problem("the table "+emptied.Table+" is empty",
			"Let any restore finish. Else refill it behind a fence, as the schema's owner: "+emptied.Repair+";"), nil
	case errors.Is(e.spaceErr, db.ErrNotInstalled):
		return problem(fmt.Sprintf("schema %q holds no ID space, or only a part of one", e.schema),
			"Check the database and --schema. Finish any restore, or install the space: "+e.command("migrate")), nil
	case errors.Is(e.spaceErr, db.ErrLibraryTooOld):
		return problem(fmt.Sprintf("schema %q is at a newer version, which no longer serves this pgsnow's version %d", e.schema, pg.LibraryVersion),
			"Upgrade pgsnow, in this command and in every service."), nil
	case e.space.Version < pg.LibraryVersion:
		return e.older(ctx)
	case e.space.Version > pg.LibraryVersion:
		return problem(fmt.Sprintf("schema %q is at version %d, newer than this pgsnow's %d, which it still serves", e.schema, e.space.Version, pg.LibraryVersion),
			"Upgrade pgsnow, in this command and in every service. Minting works meanwhile."), nil
	}
	recorded, err := value[int](ctx, e, "SELECT coalesce(max(version_id), 0) FROM "+pg.Ident(e.schema)+".pgsnow_version")
	if err != nil {
		return nil, err
	}
	if recorded < e.space.Version {
		return problem(fmt.Sprintf("schema %q is at version %d, but its version table was emptied or loaded from an older version", e.schema, e.space.Version),
			"Older libraries and migration files go by that table. As the schema's owner, run: "+e.command("migrate")), nil
	}
	return ok(fmt.Sprintf("schema %q is at version %d", e.schema, e.space.Version)), nil
}

// older says why migrations.Up may have left the schema as it is.
func (e *exam) older(ctx context.Context) ([]Finding, error) {
	type obstacles struct {
		Owner        bool
		Publications []string
	}
	rows, err := query(ctx, e.pool, pgx.RowToStructByPos[obstacles], olderSQL, e.schema)
	if err != nil {
		return nil, err
	}
	detail := fmt.Sprintf("schema %q is at an older version than this pgsnow's %d; it still mints, without quick workers or cut-overs", e.schema, pg.LibraryVersion)
	advice := "As the schema's owner, run: " + e.command("migrate")
	switch {
	case len(rows) == 0:
	case len(rows[0].Publications) > 0:
		detail += ". Up leaves it so, because its tables are published in " + strings.Join(rows[0].Publications, ", ")
		advice = "As the schema's owner, run this on every subscriber, and then here: " + e.command("migrate")
	case !rows[0].Owner:
		detail += ". Up leaves it so under this role, which is not its owner"
	default:
		detail += ". Up leaves it so while its tables are locked, as by pg_dump, or a logical replication slot may carry them"
	}
	return problem(detail, advice), nil
}
