//go:build unix

package pgimage

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// standIn is an engine on a socket of its own, which has every image and runs no container.
// Its refusal tells whether Ryuk or PostgreSQL was asked for first.
func standIn(t *testing.T, machine, product string) (host string, calls *atomic.Int32) {
	folder := must.Get(os.MkdirTemp("", "engine")) // t.TempDir may be too long for a socket
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	calls = new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		w.Header().Set("Content-Type", "application/json")
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/info"):
			fmt.Fprintf(w, `{"Name": %q}`, machine)
		case strings.HasSuffix(path, "/version"):
			fmt.Fprintf(w, `{"Components": [{"Name": %q}]}`, product)
		case strings.HasSuffix(path, "/networks"):
			fmt.Fprint(w, `[{"Name": "bridge"}]`)
		case strings.HasSuffix(path, "/containers/json"):
			fmt.Fprint(w, `[]`)
		case strings.HasSuffix(path, "/containers/create"):
			var config struct{ Image string }
			_ = json.NewDecoder(r.Body).Decode(&config)
			if strings.Contains(config.Image, "ryuk") {
				http.Error(w, "asked for Ryuk", http.StatusBadRequest)
				return
			}
			fmt.Fprint(w, `{"Id": "0123456789abcdef"}`)
		case strings.HasSuffix(path, "/start"):
			http.Error(w, "asked for PostgreSQL", http.StatusBadRequest)
		default:
			fmt.Fprint(w, `{"Config": {}, "State": {}}`)
		}
	}))
	must.OK(t, server.Listener.Close())
	server.Listener = must.Get(net.Listen("unix", filepath.Join(folder, "docker.sock")))
	server.Start()
	t.Cleanup(server.Close)
	return "unix://" + server.Listener.Addr().String(), calls
}

// user has a home of their own, with no settings but those that a test makes.
type user struct {
	t   *testing.T
	env []string
}

func newUser(t *testing.T) user {
	return user{t, []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), imageVariable + "=mine:1"}}
}

func (u user) run(env []string, program string, args ...string) string {
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Env = slices.Concat(env, u.env)
	out, _ := cmd.CombinedOutput() // the tests judge by what it says
	return string(out)
}

// startContainer returns what Run says in a process of its own.
func (u user) startContainer(env ...string) string {
	return u.run(append(env, childVariable+"=1"), os.Args[0])
}

func TestTheEngineIsThatOfDockerPs(t *testing.T) {
	docker := pgtest.Program(t, "docker")
	t.Parallel()
	u := newUser(t)
	hosts, calls := map[string]string{}, map[string]*atomic.Int32{}
	for _, name := range []string{"colima", "rancher-desktop", "named"} {
		hosts[name], calls[name] = standIn(t, name, "Engine")
		u.run(nil, docker, "context", "create", name, "--docker", "host="+hosts[name])
	}
	u.run(nil, docker, "context", "use", "colima")
	reached := func() (names string) {
		for name, n := range calls {
			if n.Swap(0) > 0 {
				names += name
			}
		}
		return names
	}
	for want, env := range map[string][]string{
		"colima":          nil,
		"rancher-desktop": {"DOCKER_CONTEXT=rancher-desktop"},
		"named":           {"DOCKER_HOST=" + hosts["named"]},
	} {
		if said, got := u.run(env, docker, "ps"), reached(); got != want {
			t.Errorf("with %v, docker ps reached %q, want %s: %s", env, got, want, said)
		}
		if said, got := u.startContainer(env...), reached(); got != want || !strings.Contains(said, "asked for PostgreSQL") {
			t.Errorf("with %v, Run reached %q, want %s: %s", env, got, want, said)
		}
	}

	u.run(nil, docker, "context", "create", "stopped", "--docker", "host="+hosts["colima"]+".gone")
	for _, name := range []string{"stopped", "unknown"} {
		if said := u.startContainer("DOCKER_CONTEXT=" + name); !strings.HasPrefix(said, ErrNoEngine.Error()) || !strings.Contains(said, `context "`+name) {
			t.Errorf("got %q, want no engine, and the name %s", said, name)
		}
	}
}

func TestRyukRunsOnlyWhereItCan(t *testing.T) {
	pgtest.NotShort(t)
	t.Parallel()
	here := must.Get(os.Hostname())
	for _, c := range []struct{ machine, product, setting, first string }{
		{"colima", "Engine", "", "PostgreSQL"},
		{here, "Podman Engine", "", "PostgreSQL"},
		{here, "Engine", "", "Ryuk"},
		{"colima", "Engine", socketVariable + "=" + defaultSocket, "Ryuk"},
		{"colima", "Engine", ryukVariable + "=false", "Ryuk"},
	} {
		host, _ := standIn(t, c.machine, c.product)
		if said := newUser(t).startContainer("DOCKER_HOST="+host, c.setting); !strings.Contains(said, "asked for "+c.first) {
			t.Errorf("%+v: got %q", c, said)
		}
	}
}
