# The orders service uses sqlc with pgx. This one uses it with database/sql.
version: "2"
sql:
  - engine: postgresql
    schema: schema.sql
    queries: queries.sql
    gen:
      go:
        package: store
        out: store
        omit_unused_structs: true
        overrides:
          - {column: users.id, go_type: github.com/pgsnow/pgsnow/examples/entity.UserID}
          - {column: users.manager, go_type: github.com/pgsnow/pgsnow/examples/entity.UserID}
          - {column: members.id, go_type: github.com/pgsnow/pgsnow/examples/entity.UserOf}
          - {column: members.manager, go_type: github.com/pgsnow/pgsnow/examples/entity.UserOf}
