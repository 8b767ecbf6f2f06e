// Package citus finds the coordinator of a Citus cluster, and has it prepare its nodes.
// The protocol and its argument are in migrations/sql/00003/00003_citus.sql.
package citus
