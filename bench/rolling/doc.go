// Package rolling benchmarks the counting stores. From the bench folder, this
// prints the table of docs/rolling.md for the stores on servers:
//
//	go test ./rolling -run '^$' -bench 'Spread|Tenants' -benchtime 3x
//
// Their targets: events over a scope each take at most 5× as long as in one, and
// 100,000 scopes flush within the buffer's default timeout. pgstore.Sketch misses
// the first, since one scope is a single row to it and every further scope another.
//
// This compares the memory stores with a Go map and axiomhq/hyperloglog:
//
//	go test ./rolling -run '^$' -bench 'Exact|Sketch' -benchtime 5x
//
// The targets for Exact: an Add takes at most 2× the time of a map that keeps the
// later time, a count has 100× its speed, and an ID takes under 100 bytes. For
// Sketch: an hour's count has 10× the speed of merging 60 slices, in under 2 MB,
// with an error of about 1%.
//
// Compare the figures of one run with each other. Those named cpu-ns are the
// process's CPU time in the best iteration, which other work disturbs least.
package rolling
