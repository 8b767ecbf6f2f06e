package sqlgen

import (
	"github.com/pgsnow/pgsnow/internal/adopt"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// DeclarationsConfig configures [Declarations]. The zero value is ready to use.
type DeclarationsConfig struct {
	// Schema holds the ID space. The default is pgsnow.
	Schema string
}

// Declarations returns the signatures of the space's public SQL functions, from
// which sqlc learns their types. The file is no migration, and fails if it is
// applied. It needs no database, and is the same however the space was installed.
func Declarations(cfg DeclarationsConfig) (string, error) {
	schema, err := adopt.SpaceSchema(cfg.Schema)
	if err != nil {
		return "", err
	}
	return sqlfile.Render(templates, "declarations.sql", sqltext.Ident(schema))
}
