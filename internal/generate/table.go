package generate

import "github.com/pgsnow/pgsnow/internal/generate/catalog"

// TableConfig is sqlgen.TableConfig, which documents it.
type TableConfig struct {
	Schema string
}

// Table is sqlgen.Table, which documents it.
func Table(name string, cfg TableConfig) (string, error) {
	table, err := parseTable(name)
	if err != nil {
		return "", err
	}
	schema, err := spaceSchema(cfg.Schema)
	if err != nil {
		return "", err
	}
	return render("table.sql", struct{ Table, Space catalog.SQL }{table, ident(schema)})
}
