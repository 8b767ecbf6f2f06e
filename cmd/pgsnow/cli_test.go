package main

import (
	"os"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// asCommand makes the test binary act as the command, for tests that need a process.
const asCommand = "PGSNOW_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	_ = os.Unsetenv("DATABASE_URL") // no test may reach the developer's database
	os.Exit(pgtest.Main(m))
}

// outcome is what one command line printed and how it exited.
type outcome struct {
	stdout, stderr string
	code           int
}

// cli runs one command line in this process.
func cli(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), code}
}
