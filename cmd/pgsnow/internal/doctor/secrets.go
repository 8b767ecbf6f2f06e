package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/secrets"
	"github.com/pgsnow/pgsnow/internal/sqlkeys"
)

//go:embed secrets.sql
var secretsSQL string

const secretVariable = "PGSNOW_MASK_SECRET"

// secretsAccess is a row of secrets.sql.
type secretsAccess struct {
	MayCompare bool
	Grantees   []string
	OpenToAll  bool
	Role       string
}

// storedSecrets checks the secrets with which SQL masks keys. It sees only their fingerprints.
func (e *exam) storedSecrets(ctx context.Context) ([]Finding, error) {
	installed, err := query(ctx, e.pool, pgx.RowToStructByPos[secretsAccess], secretsSQL)
	if err != nil || len(installed) == 0 {
		return ok("pgsnow_keys is not installed, so the database holds no secrets"), err
	}
	access := installed[0]
	var findings []Finding
	if len(access.Grantees) > 0 {
		findings = problem(someOf(access.Grantees)+" may use the table pgsnow_keys.secrets, which masking does not need",
			"As its owner, run: REVOKE ALL ON pgsnow_keys.secrets FROM "+strings.Join(access.Grantees, ", ")+" CASCADE")
	}
	if access.OpenToAll {
		findings = append(findings, problem("every role with USAGE on pgsnow_keys may make any row's key, as after a restore without privileges",
			"Grant mask() and unmask() to the roles that need them, and as their owner run: REVOKE ALL ON FUNCTION pgsnow_keys.mask, pgsnow_keys.unmask FROM PUBLIC")...)
	}
	if !access.MayCompare {
		return append(findings, skipped("to compare the stored secrets, this role needs: GRANT USAGE ON SCHEMA pgsnow_keys TO "+access.Role)...), nil
	}
	stored, err := query(ctx, e.pool, pgx.RowToStructByPos[sqlkeys.Entry], sqlkeys.StoredSQL)
	return append(findings, e.compareSecrets(stored, os.Getenv(secretVariable))...), err
}

func (e *exam) compareSecrets(stored []sqlkeys.Entry, variable string) []Finding {
	store := "With your service's secrets, and as the owner of pgsnow_keys, run: " + e.command("secret --store")
	if len(stored) == 0 {
		return problem("pgsnow_keys has no secrets, so mask() and unmask() fail", store)
	}
	if variable == "" {
		return skipped(secretVariable + " is not set, so the stored secrets are not compared")
	}
	list, err := secrets.Parse(variable)
	if err != nil {
		return problem(fmt.Sprintf("%s cannot be read: %v", secretVariable, err), "Set it to your service's secrets.")
	}
	const differ = "the stored secrets differ from those in " + secretVariable + ": "
	own := sqlkeys.Fingerprints(list)
	if change, found := sqlkeys.FirstChange(own, stored); found && change.Rewritten {
		return problem(fmt.Sprintf(differ+"SQL writes other keys for the IDs from %d on", change.From), store)
	} else if found {
		return problem(fmt.Sprintf(differ+"SQL lacks a secret that reads the IDs from %d on", change.From), store)
	}
	if change, found := sqlkeys.FirstChange(stored, own); found {
		return problem(fmt.Sprintf(differ+"SQL still reads the IDs from %d on with a secret that you have dropped", change.From), store+" --force")
	}
	return ok("the stored secrets are those in " + secretVariable)
}
