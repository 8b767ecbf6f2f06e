package migrations

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/promises"
	"github.com/pgsnow/pgsnow/snowflake"
)

// A released migration is never edited, and neither is a value that it is rendered with.
func TestReleasedMigrationsRenderAsTheyDid(t *testing.T) {
	var lines []string
	for name, cfg := range pinnedSettings() {
		for _, st := range must.Get(set(cfg).Steps()) {
			lines = append(lines, fmt.Sprintf("migration %d, %s: up %x, down %x", st.Version, name, sha256.Sum256([]byte(st.Up)), sha256.Sum256([]byte(st.Down))))
		}
	}
	promises.Keep(t, "testdata/rendered.txt", lines)
}

func pinnedSettings() map[string]Config {
	layout := func(name string) snowflake.Layout { return must.Get(snowflake.ParseLayout(name)) }
	return map[string]Config{
		"default":    {},
		"javascript": {Layout: layout("javascript")},
		"instagram":  {Layout: layout("instagram"), Horizon: 5 * time.Minute, Skew: 10 * time.Second},
		"long":       {Layout: layout("epoch=2001-01-01T00:00:00Z,time=43,worker=6,sequence=14"), Skew: time.Millisecond},
		"odd names":  {Schema: `a"b'c\d`, WorkerRange: db.WorkerRange{First: 1, Last: 9}, Grant: []string{"it's"}},
	}
}
