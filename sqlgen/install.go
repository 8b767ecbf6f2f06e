package sqlgen

import (
	"fmt"

	"github.com/pgsnow/pgsnow/internal/sqlfile"
	"github.com/pgsnow/pgsnow/migrations"
)

// Install returns the installation of an ID space as a goose migration, for
// teams that review every change to their database. It needs no database. The
// file records pgsnow's own version, so a later migrations.Up applies nothing twice.
func Install(cfg migrations.Config) (string, error) {
	up, down, err := migrations.Script(cfg)
	if err != nil {
		return "", err
	}
	return sqlfile.GuardDown(fmt.Sprintf(`-- Installs a pgsnow ID space. Written by "pgsnow sql install".

-- +goose Up
-- +goose StatementBegin
%s-- +goose StatementEnd

-- +goose Down
-- +goose StatementBegin
%s-- +goose StatementEnd
`, up, down)), nil
}

// Upgrade returns the upgrade of an ID space from schema version from as a goose
// migration. It needs no database. The file fails, changing nothing, unless the
// layout, horizon and skew allowance of cfg, or their defaults, are the installed
// ones. It applies nothing twice, and its Down removes nothing.
func Upgrade(cfg migrations.Config, from int) (string, error) {
	up, err := migrations.UpgradeScript(cfg, from)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`-- Upgrades a pgsnow ID space. Written by "pgsnow sql install --from %d".

-- +goose Up
-- +goose StatementBegin
%s-- +goose StatementEnd

-- +goose Down
-- An upgrade is never undone: the newer schema serves older libraries too.
`, from, up), nil
}
