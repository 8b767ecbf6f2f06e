// Package orms shows Snowflake keys with pgx, GORM, bun, sqlx, squirrel and ent.
// Each recipe is a test, on the tables in setup_test.go: orders has plain keys,
// and users has typed ones.
//
// After changing ent/schema, run in this folder:
//
//	go run -mod=mod entc.go && go mod tidy
package orms
