schema: [schema.graphql]
exec: {filename: generated.go}
model: {filename: models.go}
omit_complexity: true
skip_mod_tidy: true
skip_validation: true
models:
  UserID: {model: github.com/pgsnow/pgsnow/examples/entity.UserID}
  UserOf: {model: github.com/pgsnow/pgsnow/examples/entity.UserOf}
