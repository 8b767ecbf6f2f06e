package localpg

import (
	"os"
	"slices"
	"strings"
)

// ClearEnv removes PostgreSQL's variables (PGOPTIONS, PGSERVICE and so on) from this process.
// They describe the user's own database, yet clients would apply them to a throw-away one too.
// Variables that start with PGSNOW_ stay.
func ClearEnv() {
	for _, entry := range os.Environ() {
		if isPostgresVariable(entry) {
			name, _, _ := strings.Cut(entry, "=")
			_ = os.Unsetenv(name) // cannot fail for a name that is set
		}
	}
}

func isPostgresVariable(entry string) bool {
	return strings.HasPrefix(entry, "PG") && !strings.HasPrefix(entry, "PGSNOW_")
}

// ChildEnv is the environment of every server program that is started. The C locale keeps messages in
// English, and spares PostgreSQL a locale that is named but not installed.
func ChildEnv() []string {
	return append(slices.DeleteFunc(os.Environ(), isPostgresVariable), "LC_ALL=C", "LANG=C", "TZ=UTC")
}
