package sqlgen

import (
	"fmt"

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
	return guardDown(fmt.Sprintf(`-- Installs a pgsnow ID space. Written by "pgsnow sql install".

-- +goose Up
-- +goose StatementBegin
%s-- +goose StatementEnd

-- +goose Down
-- +goose StatementBegin
%s-- +goose StatementEnd
`, up, down)), nil
}
