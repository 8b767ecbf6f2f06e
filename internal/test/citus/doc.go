// Package citus tests pgsnow on real Citus clusters. Debian has no package of Citus, so the tests
// sit behind the build tag "citus", and .ci/soak citus runs them. They need a PostgreSQL that has
// Citus installed, and PGSNOW_PG_BIN names its bin folder if it is not the usual one.
package citus
