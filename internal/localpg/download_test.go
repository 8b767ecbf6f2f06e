//go:build unix

package localpg

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// pack returns an archive like embedded-postgres's, with the installed programs and links to the
// files that they need.
func pack(t *testing.T, bin Binaries) []byte {
	t.Helper()
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for _, program := range []string{"initdb", "pg_ctl", "postgres"} {
		content, readErr := os.ReadFile(bin.Path(program))
		headerErr := archive.WriteHeader(&tar.Header{Name: "bin/" + program, Mode: 0o755, Size: int64(len(content))})
		_, writeErr := archive.Write(content)
		if err := errors.Join(readErr, headerErr, writeErr); err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range []string{"lib", "share"} {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: dir, Linkname: filepath.Join(bin.Dir, "..", dir)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	xz := exec.Command("xz", "-0")
	xz.Stdin = &plain
	packed, err := xz.Output()
	if err != nil {
		missing(t, err)
	}
	return packed
}

func jarOf(t *testing.T, archive []byte) []byte {
	t.Helper()
	var jar bytes.Buffer
	w := zip.NewWriter(&jar)
	file, err := w.CreateHeader(&zip.FileHeader{Name: "postgres.txz"})
	if err == nil {
		_, err = file.Write(archive)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return jar.Bytes()
}

// bareMachine hides the installed binaries, and puts the repository on loopback. It returns the
// temporary folder.
func bareMachine(t *testing.T, repository http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(repository)
	t.Cleanup(server.Close)
	tmp, home := openTempDir(t), t.TempDir()
	for name, value := range map[string]string{
		repositoryVariable: server.URL, Variable: "", "PATH": home, "HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": tmp,
	} {
		t.Setenv(name, value)
	}
	return tmp
}

func TestDownload(t *testing.T) {
	good := jarOf(t, pack(t, installed(t)))
	type offer struct{ jar, summed []byte }
	var offered atomic.Pointer[offer]
	tmp := bareMachine(t, func(w http.ResponseWriter, r *http.Request) {
		switch o := offered.Load(); {
		case o == nil:
			http.NotFound(w, r)
		case strings.HasSuffix(r.URL.Path, ".sha256"):
			fmt.Fprintf(w, "%x", sha256.Sum256(o.summed))
		default:
			_, _ = w.Write(o.jar)
		}
	})

	damaged := jarOf(t, []byte("not an archive"))
	for cause, o := range map[string]*offer{"no version found": nil, "checksums": {good, nil}, "xz": {damaged, damaged}} {
		offered.Store(o)
		if _, err := start(t.Context(), Options{}, nil); !errors.Is(err, ErrNotInstalled) || !strings.Contains(err.Error(), cause) {
			t.Errorf("error = %v, want ErrNotInstalled and %q", err, cause)
		}
	}

	for _, step := range []struct {
		offer        *offer
		announcement string
	}{{&offer{good, good}, "downloading"}, {nil, "using the download kept"}} {
		offered.Store(step.offer)
		var log strings.Builder
		s, err := start(t.Context(), Options{Log: &log}, nil)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, s, "SELECT 6 * 7", "42")
		if !strings.Contains(s.bin.Dir, filepath.Base(s.box.Dir())) {
			t.Errorf("ran %s, want the download", s.bin.Dir)
		}
		if !strings.Contains(log.String(), step.announcement) {
			t.Errorf("announced %q, want %q", log.String(), step.announcement)
		}
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	}
	if found := traces(t, tmp); len(found) > 0 {
		t.Errorf("left behind: %q", found)
	}
}

func TestCtrlCDuringDownload(t *testing.T) {
	asked := make(chan struct{})
	bareMachine(t, func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
	})
	o := startOwner(t, "download")
	select {
	case <-asked:
	case <-time.After(time.Minute):
		t.Fatal("no request came")
	}
	o.signal(t, syscall.SIGINT)
	o.expectLine(t, context.Canceled.Error())
	o.expectNoTrace(t)
}
