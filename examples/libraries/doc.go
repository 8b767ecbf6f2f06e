// Package libraries tries keys in drivers, ORMs, request binders and encoders.
// The table in libraries_test.go passes both types of key through every library,
// and the tests named after a library are the recipes that the manual quotes.
//
// The folders ent, graph and store are generated. To make them again, run in this folder:
//
//	go run -mod=mod entc.go
//	go -C graph run -mod=mod github.com/99designs/gqlgen generate
//	go run github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1 generate
//	go mod tidy
package libraries
