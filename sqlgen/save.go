package sqlgen

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/db"
)

// Save writes a migration that one of this package's functions returned into
// the folder dir, in the given format, and returns the paths of its files. It
// makes the folder if need be, and never replaces a file.
//
// The files get the number after the highest in the folder, with as many digits.
// Where the numbers are times, as in 20260102150405, they get the time in UTC.
// Beside Flyway's files a [Plain] one is named as they are. Of name, only ASCII
// letters and digits are kept.
//
// Save refuses a folder whose names show that its tool would pass over the files.
func Save(dir, name, migration string, format Format) ([]string, error) {
	format = cmp.Or(format, Goose)
	files, err := Convert(migration, format)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	last, err := lastMigration(dir)
	if err != nil {
		return nil, err
	}
	prefix, err := last.next(format, time.Now())
	if err != nil {
		return nil, fmt.Errorf("%w: %s %w", db.ErrInvalidConfig, filepath.Join(dir, last.name), err)
	}
	var paths []string
	for _, file := range files {
		path := filepath.Join(dir, prefix+slug(name)+file.Suffix)
		if err := writeNew(path, file.Text); err != nil {
			for _, written := range paths { // half a pair would be a migration without its Down
				err = errors.Join(err, os.Remove(written))
			}
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// numbered is a migration in a folder. The zero value stands for none.
type numbered struct {
	name   string
	digits string
	number int64
}

// numberedName matches the tools' names, which are 7_x.sql, 7_x.up.sql and
// goose's 7_x.go, Atlas's 7.sql, and Flyway's V7__x.sql and V7.1__x.sql.
var numberedName = regexp.MustCompile(`^(?:(\d+)(?:_.*\.go|(?:_.*)?\.sql)|V(\d+)(?:[._]\d+)*(?:__.*)?\.sql)$`)

// lastMigration returns the migration with the highest number in dir.
func lastMigration(dir string) (numbered, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return numbered{}, err
	}
	var last numbered
	for _, entry := range entries {
		match := numberedName.FindStringSubmatch(entry.Name())
		if match == nil || entry.IsDir() || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		found := numbered{name: entry.Name(), digits: match[1] + match[2]}
		if found.number, err = strconv.ParseInt(found.digits, 10, 64); err != nil || found.number == math.MaxInt64 {
			return numbered{}, fmt.Errorf("%w: %s has a number too high to follow", db.ErrInvalidConfig, filepath.Join(dir, found.name))
		}
		if found.number >= last.number {
			last = found
		}
	}
	return last, nil
}

// firstPrefix is how each tool numbers the first file of a folder.
var firstPrefix = map[Format]string{Goose: "00001_", GolangMigrate: "000001_", Tern: "001_", Plain: "00001_"}

// next returns how the name of the migration after last must start. An error
// says what is wrong with last.
func (last numbered) next(format Format, now time.Time) (string, error) {
	if last.name == "" {
		return firstPrefix[format], nil
	}
	flyway := strings.HasPrefix(last.name, "V")
	paired := strings.HasSuffix(last.name, ".up.sql") || strings.HasSuffix(last.name, ".down.sql")
	switch {
	case flyway && format != Plain:
		return "", fmt.Errorf("is named for Flyway: use the format plain, not %s", format)
	case paired && format != GolangMigrate:
		return "", fmt.Errorf("is named for golang-migrate: use that format, not %s", format)
	case !paired && format == GolangMigrate:
		return "", errors.New("is not named for golang-migrate: use the format of this folder's tool")
	}

	const timestamp = "20060102150405"
	number := fmt.Sprintf("%0*d", len(last.digits), last.number+1)
	if written, err := time.Parse(timestamp, last.digits); err == nil {
		// A colleague east of Greenwich may have numbered by local time.
		number = max(now.UTC().Format(timestamp), written.Add(time.Second).Format(timestamp))
	}
	if flyway {
		return "V" + number + "__", nil
	}
	return number + "_", nil
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slug returns name in a form that every tool and file system takes.
func slug(name string) string {
	const longest = 80
	name = strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "_"), "_")
	return cmp.Or(name[:min(len(name), longest)], "pgsnow")
}

// writeNew writes a file that must not exist yet, whole or not at all.
func writeNew(path, text string) error {
	const anyone fs.FileMode = 0o666 // less the umask
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, anyone)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
