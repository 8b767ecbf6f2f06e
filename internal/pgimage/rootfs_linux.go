package pgimage

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/localpg"
)

//go:embed entrypoint.sh
var entrypoint string

// The programs of the image. An optional one is left out where the machine lacks it.
const (
	entrypointTools = "cat chmod chown env id mkdir mktemp rm sed setpriv sh"
	optionalTools   = "awk bash cp date grep gzip kill ln locale ls mv sleep sync tail tar test touch true"
	postgresTools   = "initdb pg_ctl pg_isready postgres psql"
	optionalPGTools = "createdb dropdb pg_basebackup pg_controldata pg_dump pg_dumpall pg_resetwal pg_restore pg_rewind pg_upgrade vacuumdb"
)

// installation is a PostgreSQL server with everything else that an image needs.
type installation struct {
	localpg.Binaries
	shareDir, libDir string
}

// findInstallation wraps errCannotBuild when the machine lacks something.
func findInstallation(ctx context.Context) (installation, error) {
	bin, err := localpg.Find(ctx)
	if errors.Is(err, localpg.ErrNotInstalled) {
		return installation{}, fmt.Errorf("%w: %w", errCannotBuild, err)
	}
	if err != nil {
		return installation{}, err
	}
	needed := strings.Fields("ldd " + entrypointTools)
	for _, name := range strings.Fields(postgresTools) {
		needed = append(needed, bin.Path(name))
	}
	for _, name := range needed {
		path, err := exec.LookPath(name)
		if err != nil {
			return installation{}, fmt.Errorf("%w: %w", errCannotBuild, err)
		}
		// BusyBox's setpriv cannot change the user.
		if target, _ := filepath.EvalSymlinks(path); name == "setpriv" && filepath.Base(target) == "busybox" {
			return installation{}, fmt.Errorf("%w: util-linux's setpriv is missing", errCannotBuild)
		}
	}
	out, err := exec.CommandContext(ctx, bin.Path("pg_config"), "--sharedir", "--pkglibdir").Output()
	if err != nil {
		return installation{}, fmt.Errorf("%w: pg_config: %w", errCannotBuild, err)
	}
	shareDir, libDir, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return installation{bin, shareDir, libDir}, nil
}

// rootFS describes an image. PostgreSQL and the libraries keep the paths they have on the machine.
type rootFS struct {
	copies map[string]string // path in the image: path on the machine
	texts  map[string]string // path in the image: content
	config []string          // Dockerfile instructions
}

func newRootFS(ctx context.Context, pg installation) (*rootFS, error) {
	root := &rootFS{copies: map[string]string{}, texts: map[string]string{
		"/usr/local/bin/docker-entrypoint.sh": entrypoint,
		"/etc/passwd":                         "root:x:0:0::/:/bin/sh\npostgres:x:999:999::/var/lib/postgresql:/bin/sh\n",
		"/etc/group":                          "root:x:0:\npostgres:x:999:\n",
	}}
	root.addPrograms(pg)
	modules, _ := filepath.Glob(filepath.Join(pg.libDir, "*.so"))
	for _, path := range modules {
		// The just-in-time compiler and its LLVM would double the image. PostgreSQL does without.
		if !strings.HasPrefix(filepath.Base(path), "llvmjit") {
			root.copies[path] = path
		}
	}
	libraryDirs, err := root.addLibraries(ctx)
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{pg.shareDir, "/usr/share/zoneinfo", "/usr/lib/locale/C.utf8"} {
		if err := root.addData(dir); err != nil {
			return nil, err
		}
	}
	root.config = []string{
		fmt.Sprintf("ENV PATH=%q", pg.Dir+":/usr/local/bin:/usr/bin"),
		fmt.Sprintf("ENV LD_LIBRARY_PATH=%q", strings.Join(libraryDirs, ":")),
		"ENV PGDATA=/var/lib/postgresql/data",
		"VOLUME /var/lib/postgresql/data",
		"EXPOSE 5432",
		`ENTRYPOINT ["docker-entrypoint.sh"]`,
		`CMD ["postgres"]`,
	}
	return root, nil
}

func (r *rootFS) addPrograms(pg installation) {
	for _, name := range strings.Fields(entrypointTools + " " + optionalTools) {
		// The system's own copy comes first: one earlier on PATH may be a wrapper.
		for _, candidate := range []string{"/usr/bin/" + name, "/bin/" + name, name} {
			if path, err := exec.LookPath(candidate); err == nil {
				r.copies["/usr/bin/"+name] = path
				break
			}
		}
	}
	for _, name := range strings.Fields(postgresTools + " " + optionalPGTools) {
		if path, err := exec.LookPath(pg.Path(name)); err == nil {
			r.copies[path] = path
		}
	}
	for _, dir := range []string{"/usr/lib/*", "/usr/lib*", "/usr/local/lib"} {
		if found, _ := filepath.Glob(dir + "/faketime/libfaketime.so.1"); len(found) > 0 {
			r.copies[Faketime] = found[0]
			break
		}
	}
}

var lddLine = regexp.MustCompile(`(?m)(?:^\s+|=> )(/.*) \(0x[0-9a-f]+\)$`)

// addLibraries adds what the files so far are linked to, and returns the libraries' folders.
func (r *rootFS) addLibraries(ctx context.Context) ([]string, error) {
	out, err := exec.CommandContext(ctx, "ldd", r.linkSample()...).Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("ldd: %w", err)
	}
	dirs := map[string]bool{}
	for _, match := range lddLine.FindAllSubmatch(out, -1) {
		path := filepath.Clean(string(match[1]))
		r.copies[path], dirs[filepath.Dir(path)] = path, true
	}
	// Before version 2.34 glibc loads these to look up users and hosts.
	for dir := range dirs {
		for _, name := range []string{"libnss_files.so.2", "libnss_dns.so.2", "libresolv.so.2"} {
			if path := filepath.Join(dir, name); isFile(path) {
				r.copies[path] = path
			}
		}
	}
	return slices.Sorted(maps.Keys(dirs)), nil
}

// linkSample returns a few files that between them name every library that any file does. Most name
// the same ones, and ldd is slow.
func (r *rootFS) linkSample() []string {
	var sample []string
	seen := map[string]bool{}
	for _, path := range slices.Sorted(maps.Values(r.copies)) {
		file, err := elf.Open(path)
		if err != nil {
			continue // a script
		}
		libraries, _ := file.ImportedLibraries() // none for a static program
		_ = file.Close()
		before := len(seen)
		for _, name := range libraries {
			seen[filepath.Dir(path)+":"+name] = true // each folder may have a search path of its own
		}
		if len(seen) > before {
			sample = append(sample, path)
		}
	}
	return sample
}

// addData adds the files under dir, if that exists.
func (r *rootFS) addData(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch path := filepath.Join(dir, name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"man", "posix", "right"}, name):
			return fs.SkipDir
		case isFile(path):
			r.copies[path] = path
		}
		return nil
	})
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// writeTar writes the files, the same bytes for the same content.
func (r *rootFS) writeTar(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	archive := tar.NewWriter(buffered)
	for _, header := range r.skeleton() {
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
	}
	add := func(path string, size int64, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: size}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(r.texts)) {
		if err := add(path, int64(len(r.texts[path])), strings.NewReader(r.texts[path])); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.copies)) {
		content, err := os.ReadFile(r.copies[path])
		if err != nil {
			return err
		}
		if err := add(path, int64(len(content)), bytes.NewReader(content)); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// skeleton returns the folders, parents first, and the link /bin.
func (r *rootFS) skeleton() []*tar.Header {
	dirs := map[string]bool{}
	add := func(dir string) {
		for ; dir != "/"; dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	for _, dir := range []string{"/tmp", "/var/lib/postgresql/data", "/var/run/postgresql", "/docker-entrypoint-initdb.d"} {
		add(dir)
	}
	for _, files := range []map[string]string{r.copies, r.texts} {
		for path := range files {
			add(filepath.Dir(path))
		}
	}
	headers := []*tar.Header{{Typeflag: tar.TypeSymlink, Name: "bin", Linkname: "usr/bin"}}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: 0o755}
		switch dir {
		case "/tmp":
			header.Mode = 0o1777
		case "/var/lib/postgresql", "/var/lib/postgresql/data", "/var/run/postgresql":
			header.Uid, header.Gid = 999, 999
		}
		headers = append(headers, header)
	}
	return headers
}
