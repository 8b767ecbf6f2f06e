// Package must holds the few checks that the tests of every package need.
package must

import (
	"testing"
	"time"
)

// patience bounds a wait. It is long, for the sake of loaded machines.
const patience = 2 * time.Minute

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get returns the value of a call that cannot fail in a sound test, and panics on an error.
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Eventually waits until done returns true, and ends the test if it does not in time.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !Poll(done) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Poll calls done until it returns true, and reports whether it did in time.
func Poll(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
