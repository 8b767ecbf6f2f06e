// Package pgsnow is the root of a module that gives PostgreSQL tables Snowflake
// keys: 8 ordered bytes, minted in Go, and never issued twice. It holds no code.
//
// To use the keys:
//
//   - [github.com/pgsnow/pgsnow/migrations] installs the schema.
//   - [github.com/pgsnow/pgsnow/idprovider] leases a worker and mints.
//   - [github.com/pgsnow/pgsnow/snowflake] has the key types, plain and typed.
//   - [github.com/pgsnow/pgsnow/pgsnowtest] gives each test a database.
//
// To bring them to existing tables, and to operate them:
//
//   - [github.com/pgsnow/pgsnow/sqlgen] writes migrations for your own tables.
//   - [github.com/pgsnow/pgsnow/db] reads an ID space and moves it to another database.
//   - [github.com/pgsnow/pgsnow/cmd/pgsnow] does both from the command line.
//
// As an extra, [github.com/pgsnow/pgsnow/rolling] counts distinct IDs in rolling windows.
//
// The manual starts at the README, and is in the folder docs.
package pgsnow
