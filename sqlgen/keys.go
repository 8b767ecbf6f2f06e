package sqlgen

import (
	"fmt"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
)

// KeysConfig configures [Keys]. The zero value is ready to use.
type KeysConfig struct {
	// Grant names existing roles that may call both functions, and so can make any
	// row's key. Otherwise only the role that applies the migration may.
	Grant []string
}

// Keys returns a migration that installs pgsnow_keys.mask(prefix, id) and
// pgsnow_keys.unmask(prefix, key), which write and read masked keys in SQL. It
// installs pgcrypto if that is missing, and needs no superuser.
//
// Keys needs no database, and its file holds no secret. Once the file is applied,
// store the secrets with [db.StoreSecrets].
func Keys(cfg KeysConfig) (string, error) {
	for _, role := range cfg.Grant {
		if err := pg.CheckName(role); err != nil {
			return "", fmt.Errorf("%w: role: %w", db.ErrInvalidConfig, err)
		}
	}
	return sqlfile.Render(templates, "keys.sql", cfg.Grant)
}
