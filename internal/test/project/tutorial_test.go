//go:build unix

package project

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// tutorialStep matches a file to save, or a block of commands with their output.
var tutorialStep = regexp.MustCompile("(?s)Save this as `([\\w.]+)`:\n\n```go\n(.*?)```|```console\n(.*?)```")

// tutorialScript returns a shell script that follows the page and echoes each command, and what the page says that it prints.
func tutorialScript(page string) (script, transcript string) {
	for _, step := range tutorialStep.FindAllStringSubmatch(page, -1) {
		if file, content := step[1], step[2]; file != "" {
			script += fmt.Sprintf("cat >%s <<'END'\n%sEND\n", file, content)
		}
		transcript += step[3]
		for line := range strings.Lines(step[3]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script += "cat <<'END'\n" + line + "END\n" + command
			}
		}
	}
	return script, transcript
}

// varying matches the parts of the output that differ between runs: downloads, keys, times, durations and other numbers.
var varying = regexp.MustCompile(`(?m)^go: downloading .*\n|note_\w{26}|\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[-+][\d:]+)|\d+(\.\d+s)?`)

func shapeOf(transcript string) string {
	return varying.ReplaceAllStringFunc(transcript, func(part string) string {
		if strings.HasPrefix(part, "go: ") {
			return ""
		}
		return "#"
	})
}

func TestTheTutorialRunsAsPrinted(t *testing.T) {
	pgtest.Full(t)
	pgtest.Program(t, "curl")
	psql := pgtest.Tool(t, "psql")
	t.Parallel()
	page := strings.NewReplacer(
		"/path/to/the/clone", strconv.Quote(must.Get(filepath.Abs("../../.."))),
		"postgres://localhost/notes", strconv.Quote(pgtest.URL(t)),
		":8080", ":"+strconv.Itoa(must.Get(localpg.FreePort())),
	).Replace(string(must.Get(os.ReadFile("../../../docs/tutorial.md"))))
	script, want := tutorialScript(page)

	bin, output := t.TempDir(), must.Get(os.Create(filepath.Join(t.TempDir(), "output")))
	defer output.Close()
	shell := exec.CommandContext(t.Context(), "bash", "-ec", script)
	shell.Dir, shell.Stdout, shell.Stderr = t.TempDir(), output, output
	shell.Env = append(os.Environ(), "GOBIN="+bin, "PATH="+bin+":"+filepath.Dir(psql)+":"+os.Getenv("PATH"), "PSQLRC="+os.DevNull, "no_proxy=127.0.0.1,"+os.Getenv("no_proxy"))
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must.OK(t, shell.Start())
	defer func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }() // the service, if a step failed before its end
	err := shell.Wait()

	if got := string(must.Get(os.ReadFile(output.Name()))); err != nil || shapeOf(got) != shapeOf(want) {
		t.Errorf("the shell ended with %v, and printed:\n%s\nThe tutorial says:\n%s", err, got, want)
	}
}
