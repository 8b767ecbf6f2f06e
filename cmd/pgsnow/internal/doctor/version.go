package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed publications.sql
var publicationsSQL string

func (e *exam) version(ctx context.Context) ([]Finding, error) {
	emptied, isEmptied := errors.AsType[pg.EmptiedError](e.spaceErr)
	movedAway := slices.IndexFunc(e.host.sites, func(s *site) bool { return s.InstalledAs == e.schema })
	switch {
	case e.site != nil && e.site.renamed():
		return e.renamed(e.site), nil
	case e.site == nil && movedAway >= 0:
		return e.renamed(e.host.sites[movedAway]), nil
	case errors.Is(e.spaceErr, db.ErrPermission), errors.Is(e.spaceErr, errUnusable):
		return skipped("this role cannot read the ID space here"), nil
	case isEmptied && e.site != nil && len(e.site.Subscriptions) > 0:
		return problem("the table "+emptied.Table+" is empty", "Do not refill it. Follow the advice of the check 'subscriber'."), nil
	case isEmptied:
		// Refilled, a copy of a schema has its original's workers, and grants them at once.
		return problem("the table "+emptied.Table+" is empty",
			fmt.Sprintf("Let any restore finish. If this database is a copy of one that still grants, first stop what mints here, and keep it stopped until '%s' passes. "+
				"To refill the table, run as the schema's owner: %s;", e.command("doctor --peer THAT_URL"), emptied.Repair)), nil
	case errors.Is(e.spaceErr, db.ErrNotInstalled):
		return problem(fmt.Sprintf("schema %q holds no ID space, or only a part of one", e.schema),
			fmt.Sprintf("Check the database and --schema, and let any restore finish. Otherwise stop what mints here, install the space with '%s', and run '%s' before anything mints. "+
				"If it was here before, give it the settings that it had. A new shard needs a --worker-range of its own.",
				e.command("migrate"), e.command("fence"))), nil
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

// renamed reports a space whose functions look for it under the name that it was installed with.
func (e *exam) renamed(s *site) []Finding {
	detail := fmt.Sprintf("the ID space was installed as schema %q and renamed to %q, where it cannot mint", s.InstalledAs, s.Schema)
	if successor := e.host.site(s.InstalledAs); successor != nil {
		return problem(detail, fmt.Sprintf("Another space has that name now. Point the services and the defaults at it, and examine it with '%s'.", successor.command("doctor")))
	}
	// The fence covers whatever another space granted under that name in the meantime.
	name := pg.Ident(s.InstalledAs)
	return problem(detail, fmt.Sprintf("Do not install another. As the schema's owner, give it its name back: "+
		"BEGIN ISOLATION LEVEL READ COMMITTED; ALTER SCHEMA %s RENAME TO %s; SELECT %[2]s.fence(); COMMIT;", pg.Ident(s.Schema), name))
}

// older says why migrations.Up may have left the schema as it is.
func (e *exam) older(ctx context.Context) ([]Finding, error) {
	publications, err := e.publications(ctx)
	if err != nil {
		return nil, err
	}
	owner, err := value[bool](ctx, e, "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'space' AND pg_has_role(tableowner, 'USAGE'))", e.schema)
	if err != nil {
		return nil, err
	}
	detail := fmt.Sprintf("schema %q is at an older version than this pgsnow's %d; it still mints, without the later versions' safeguards", e.schema, pg.LibraryVersion)
	advice := "As the schema's owner, run: " + e.command("migrate")
	switch {
	case len(publications) > 0:
		detail += ". Up leaves it so, because its tables are published in " + strings.Join(publications, ", ")
		advice = "As the schema's owner, run this on every subscriber, and then here: " + e.command("migrate")
	case !owner:
		detail += ". Up leaves it so under this role, which is not its owner"
	default:
		detail += ". Up leaves it so while its tables are locked, as by pg_dump, or a logical replication slot may carry them"
	}
	return problem(detail, advice), nil
}
