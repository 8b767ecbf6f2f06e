// Package graph is what gqlgen generates from schema.graphql.
package graph
