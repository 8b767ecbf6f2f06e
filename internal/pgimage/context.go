package pgimage

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// defaultSocket is where an engine listens unless it is told otherwise.
const defaultSocket = "/var/run/docker.sock"

// dockerContext is an engine that the docker command knows by name.
type dockerContext struct {
	name, host string
	certs      string // the folder of its TLS files, if it has any
	skipVerify bool
}

// currentContext returns the context that the docker command would use without DOCKER_HOST, or the
// zero value if that is the default one. It reads the command's files, since an editor that runs the
// tests may not have the command on its PATH.
func currentContext() (dockerContext, error) {
	home, _ := os.UserHomeDir() // without one, no file is found
	folder := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	var config struct{ CurrentContext string }
	_ = readJSON(filepath.Join(folder, "config.json"), &config) // the command does without it too
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext, "default")
	if name == "default" {
		return dockerContext{}, nil
	}

	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	if err := readJSON(filepath.Join(folder, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return dockerContext{}, fmt.Errorf("the Docker context %q cannot be read; choose another with 'docker context use': %w", name, err)
	}
	c := dockerContext{name: name, host: meta.Endpoints.Docker.Host, skipVerify: meta.Endpoints.Docker.SkipTLSVerify}
	if certs := filepath.Join(folder, "contexts", "tls", id, "docker"); exists(certs) {
		c.certs = certs
	}
	return c, nil
}

// variables returns the settings that lead testcontainers, which knows no contexts, to this one.
// It needs none where the default socket is a link to the context's.
func (c dockerContext) variables() map[string]string {
	if c.host == "" || sameFile(strings.TrimPrefix(c.host, "unix://"), defaultSocket) {
		return nil
	}
	variables := map[string]string{engineVariable: c.host}
	if c.certs != "" {
		variables["DOCKER_CERT_PATH"] = c.certs
		if !c.skipVerify {
			variables["DOCKER_TLS_VERIFY"] = "1"
		}
	}
	return variables
}

func readJSON[T any](path string, into *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
