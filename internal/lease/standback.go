package lease

import "math"

// standBack passes about five microseconds, after a caller has lost a race for the
// counter's one word. Cores that take strict turns at it spend their time handing
// its cache line back and forth; the winner alone is faster than both.
//
// A sleep would be far too long, and runtime.Gosched returns at once where a core
// is free. BenchmarkNext with -cpu 2 shows the effect.
func standBack() { squareRoots(2) }

// squareRoots makes each root wait for the one before, which leaves the core to its
// other hardware thread; a loop of loads would halve that thread's speed. Inlined,
// the unused result would let the compiler drop the work.
//
//go:noinline
func squareRoots(x float64) float64 {
	for range 800 {
		x = math.Sqrt(x) + 1
	}
	return x
}
