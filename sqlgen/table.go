package sqlgen

import "github.com/pgsnow/pgsnow/internal/generate"

// TableConfig configures [Table]. The zero value is ready to use.
type TableConfig struct {
	// Schema holds the ID space. The default is pgsnow.
	Schema string
}

// Table returns a migration that creates a table with one column, id, for you
// to add to. The column defaults to next_id(), and rejects the zero that Go
// sends for an ID that nobody set. Table needs no database.
func Table(name string, cfg TableConfig) (string, error) {
	return generate.Table(name, generate.TableConfig(cfg))
}
