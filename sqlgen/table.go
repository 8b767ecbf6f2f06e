package sqlgen

import (
	"github.com/pgsnow/pgsnow/internal/adopt"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// TableConfig configures [Table]. The zero value is ready to use.
type TableConfig struct {
	// Schema holds the ID space. The default is pgsnow.
	Schema string
}

// Table returns a migration that creates a table with one column, id, for you
// to add to. The column defaults to next_id(), and rejects the zero that Go
// sends for an ID that nobody set. Table needs no database.
func Table(name string, cfg TableConfig) (string, error) {
	table, err := sqltext.ParseTable(name)
	if err != nil {
		return "", err
	}
	schema, err := adopt.SpaceSchema(cfg.Schema)
	if err != nil {
		return "", err
	}
	return sqlfile.Render(templates, "table.sql", struct{ Table, Space sqltext.SQL }{table, sqltext.Ident(schema)})
}
