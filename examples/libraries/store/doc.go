// Package store is what sqlc generates from queries.sql.
package store
