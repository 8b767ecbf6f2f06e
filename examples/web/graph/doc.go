// Package graph is what gqlgen generates from schema.graphql. In this folder:
//
//	go run -mod=mod github.com/99designs/gqlgen generate && go mod tidy
package graph
