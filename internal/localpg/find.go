package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Variable names the folder of the programs to use.
	Variable    = "PGSNOW_PG_BIN"
	oldestMajor = 15
)

var (
	// ErrNotInstalled is returned by Find when it finds no server of a supported version, and by
	// Start when the download fails too.
	ErrNotInstalled = errors.New("no PostgreSQL 15 or later is installed")
	// ErrBinaries is returned by Find and Start when PGSNOW_PG_BIN names an unusable folder.
	ErrBinaries = errors.New(Variable + " must name a folder that holds postgres, initdb and pg_ctl, version 15 or later")
)

// Binaries is an installation of the PostgreSQL server.
type Binaries struct {
	Dir   string // holds postgres, initdb and pg_ctl
	Major int
}

// Path returns where the named program would be in this installation.
func (b Binaries) Path(program string) string {
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	return filepath.Join(b.Dir, program)
}

// Find returns the installation that PGSNOW_PG_BIN names, else the one on PATH, else pg_config's,
// else the newest in the places that the usual packages use. It never downloads.
func Find(ctx context.Context) (Binaries, error) {
	return FindIn(ctx, UsualPlaces())
}

// FindIn is Find with the glob patterns of the places to try last.
func FindIn(ctx context.Context, places []string) (Binaries, error) {
	if dir := os.Getenv(Variable); dir != "" {
		bin, err := Inspect(ctx, dir)
		if err != nil {
			return Binaries{}, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrBinaries, err))
		}
		return bin, nil
	}
	if path, err := exec.LookPath("postgres"); err == nil {
		if bin, err := Inspect(ctx, filepath.Dir(path)); err == nil {
			return bin, nil
		}
	}
	if dir, err := ask(ctx, "pg_config", "--bindir"); err == nil {
		if bin, err := Inspect(ctx, dir); err == nil {
			return bin, nil
		}
	}
	var found []Binaries
	for _, pattern := range places {
		dirs, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		for _, dir := range dirs {
			if bin, err := Inspect(ctx, dir); err == nil {
				found = append(found, bin)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return Binaries{}, err
	}
	if len(found) == 0 {
		return Binaries{}, fmt.Errorf("%w; install the server, or set %s to its bin folder", ErrNotInstalled, Variable)
	}
	return slices.MaxFunc(found, func(a, b Binaries) int { return cmp.Compare(a.Major, b.Major) }), nil
}

// UsualPlaces returns the glob patterns of the folders that packages install into.
func UsualPlaces() []string {
	if runtime.GOOS == "windows" {
		return []string{
			filepath.Join(cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`), "PostgreSQL", "*", "bin"),
			filepath.Join(os.Getenv("USERPROFILE"), "scoop", "apps", "postgresql*", "current", "bin"),
		}
	}
	return []string{
		"/usr/lib/postgresql/*/bin",                          // Debian, Ubuntu
		"/usr/pgsql-*/bin",                                   // RHEL
		"/usr/libexec/postgresql[0-9]*",                      // Alpine
		"/usr/local/pgsql/bin",                               // built from source
		"/opt/homebrew/opt/postgresql*/bin",                  // Homebrew on Apple silicon
		"/usr/local/opt/postgresql*/bin",                     // Homebrew on Intel
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",     // Homebrew on Linux
		"/opt/local/lib/postgresql*/bin",                     // MacPorts
		"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
		"/Library/PostgreSQL/*/bin",                          // EDB's installer
	}
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Inspect checks that dir holds a whole server of a supported version. It follows a link to the
// real folder, where the other programs are.
func Inspect(ctx context.Context, dir string) (Binaries, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Binaries{}, err
	}
	server, err := filepath.EvalSymlinks(Binaries{Dir: dir}.Path("postgres"))
	if err != nil {
		return Binaries{}, err
	}
	bin := Binaries{Dir: filepath.Dir(server)}
	for _, program := range []string{"initdb", "pg_ctl"} {
		if _, err := os.Stat(bin.Path(program)); err != nil {
			return Binaries{}, err
		}
	}
	version, err := ask(ctx, server, "--version")
	if err != nil {
		return Binaries{}, err
	}
	if m := versionLine.FindStringSubmatch(version); m != nil {
		bin.Major, _ = strconv.Atoi(m[1]) // digits only
	}
	if bin.Major < oldestMajor {
		return Binaries{}, fmt.Errorf("%s is %q", server, version)
	}
	return bin, nil
}

// ask runs a program that only prints something.
func ask(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = ChildEnv()
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(failed.Stderr)))
	}
	if err != nil {
		return "", fmt.Errorf("run %s: %w", program, err)
	}
	return strings.TrimSpace(string(out)), nil
}
