// Package store is the orders repository, which sqlc generates from queries.sql.
// The file sqlc.yaml has the command.
package store
