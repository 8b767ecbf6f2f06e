// Package tools gives every kind of file that "pgsnow sql" writes to the real
// migration tools and to sqlc. It is a module of its own, so that none of them
// enters a user's module graph.
package tools
