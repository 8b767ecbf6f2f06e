package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
)

var (
	//go:embed rights.sql
	rightsSQL string
	//go:embed writers.sql
	writersSQL string
	//go:embed guards.sql
	guardsSQL string
	//go:embed defaults.sql
	defaultsSQL string
)

func (e *exam) rights(ctx context.Context) ([]Finding, error) {
	if errors.Is(e.spaceErr, db.ErrNotInstalled) {
		return skipped("the ID space cannot be read"), nil
	}
	role, err := value[string](ctx, e, "SELECT current_user")
	if err != nil {
		return nil, err
	}
	missing, err := query(ctx, e.pool, pgx.RowTo[string], rightsSQL, e.schema)
	if err != nil {
		return nil, err
	}
	advice := "As the schema's owner, run: " + e.command("migrate --grant "+shellWord(role))
	switch {
	case len(missing) > 0:
		return problem(fmt.Sprintf("role %q lacks %s", role, someOf(missing)), advice), nil
	case errors.Is(e.spaceErr, db.ErrPermission):
		return problem(e.spaceErr.Error(), advice), nil
	}
	return ok(fmt.Sprintf("role %q may mint", role)), nil
}

// writers finds the roles that could make IDs repeat by changing the tables or the counter, and
// the guards against old rows that a tool has turned off.
func (e *exam) writers(ctx context.Context) ([]Finding, error) {
	findings, err := query(ctx, e.pool, func(row pgx.CollectableRow) (Finding, error) {
		var role, rights, revoke string
		err := row.Scan(&role, &rights, &revoke)
		return Finding{
			Status: Problem,
			Detail: fmt.Sprintf("%s can make IDs repeat: it has %s, perhaps by default privileges", role, rights),
			Advice: "Minting needs none of these. As the schema's owner, run: " + revoke,
		}, err
	}, writersSQL, e.schema)
	if err != nil {
		return nil, err
	}
	off, err := e.disabledGuards(ctx)
	if findings = append(findings, off...); err != nil || len(findings) > 0 {
		return findings, err
	}
	return ok("only the owner may write to the space's tables"), nil
}

// guardedVersion is the first schema version whose triggers fire for every writer.
const guardedVersion = 3

func (e *exam) disabledGuards(ctx context.Context) ([]Finding, error) {
	if e.space.Version < guardedVersion {
		return nil, nil
	}
	off, err := query(ctx, e.pool, pgx.RowTo[string], guardsSQL, e.schema)
	if len(off) == 0 {
		return nil, err
	}
	return problem(
		"the triggers "+strings.Join(off, ", ")+" no longer fire for every writer, as after a tool has disabled triggers, so old rows could make IDs repeat",
		"Once that tool has finished, turn them on again as the schema's owner: "+e.command("fence")), nil
}

// defaults finds the roles whose inserts fail at next_id().
func (e *exam) defaults(ctx context.Context) ([]Finding, error) {
	findings, err := query(ctx, e.pool, func(row pgx.CollectableRow) (Finding, error) {
		var role string
		var tables []string
		err := row.Scan(&role, &tables)
		return Finding{
			Status: Problem,
			Detail: fmt.Sprintf("role %q may insert into %s, but cannot run the default next_id()", role, someOf(tables)),
			Advice: "Unless it always gives the key, run as the schema's owner: " + e.command("migrate --grant "+shellWord(role)),
		}, err
	}, defaultsSQL, e.schema)
	if err != nil || len(findings) > 0 {
		return findings, err
	}
	return ok("every role that may insert into a table with the default next_id() can run it"), nil
}

// someOf lists the first few of a list.
func someOf(list []string) string {
	if len(list) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:3], ", "), len(list)-3)
	}
	return strings.Join(list, ", ")
}
