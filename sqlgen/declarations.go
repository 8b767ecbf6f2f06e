package sqlgen

import "github.com/pgsnow/pgsnow/internal/generate"

// DeclarationsConfig configures [Declarations]. The zero value is ready to use.
type DeclarationsConfig struct {
	// Schema holds the ID space. The default is pgsnow.
	Schema string
}

// Declarations returns the signatures of the space's public SQL functions, from
// which sqlc learns their types. The file is no migration, and fails if it is
// applied. It needs no database, and is the same however the space was installed.
func Declarations(cfg DeclarationsConfig) (string, error) {
	return generate.Declarations(generate.DeclarationsConfig(cfg))
}
