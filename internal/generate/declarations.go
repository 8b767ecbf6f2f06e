package generate

// DeclarationsConfig is sqlgen.DeclarationsConfig, which documents it.
type DeclarationsConfig struct {
	Schema string
}

// Declarations is sqlgen.Declarations, which documents it.
func Declarations(cfg DeclarationsConfig) (string, error) {
	schema, err := spaceSchema(cfg.Schema)
	if err != nil {
		return "", err
	}
	return render("declarations.sql", ident(schema))
}
