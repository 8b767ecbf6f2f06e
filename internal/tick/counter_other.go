//go:build !(amd64 || arm64) || !gc || purego

package tick

// Counter returns the function that reads the processor's tick counter, or nil where there is none.
func Counter() func() uint64 { return nil }
