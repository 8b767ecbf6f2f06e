# After changing the migrations or the queries, run in this folder:
#   go run github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1 generate
version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: queries.sql
    gen:
      go:
        package: store
        out: store
        sql_package: pgx/v5
        overrides:
          - {column: orgs.id, go_type: {type: OrgID}}
          - {column: orders.org_id, go_type: {type: OrgID}}
          - {column: orders.id, go_type: {type: OrderID}}
          - {column: orders.replaces, go_type: {type: OrderID, pointer: true}}
          - {db_type: order_ids, go_type: {type: OrderIDs}}
