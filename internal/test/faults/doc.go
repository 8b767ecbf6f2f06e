// Package faults holds the tests that put real faults between separate minting
// processes and PostgreSQL servers in a container, and check that no ID repeats.
//
// Every scenario also asserts that its fault happened. As they are, the tests run
// each fault once and at a small size. PGSNOW_SOAK=1 gives them their full size,
// the default layout and strict time bounds; .ci/soak runs them that way.
// PGSNOW_TEST_IMAGE chooses the image, PGSNOW_TEST_NEWER_IMAGE the one that a major
// upgrade goes to (by default the same), and PGSNOW_SOAK_SEED the order of the
// faults in TestFaultAfterFault.
//
// The build tag realtools adds the scenarios with Patroni, pgcopydb and pglogical.
package faults
