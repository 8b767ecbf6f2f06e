package pgsnowgorm_test

import (
	"reflect"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

// The four ways to declare a key.
type (
	textKey   struct{ ID snowflake.Key[typedKey] }
	typedKey  struct{ ID snowflake.Of[typedKey] }
	plainKey  struct{ ID snowflake.ID }
	taggedKey struct {
		ID snowflake.ID `gorm:"primaryKey;autoIncrement:false;default:pgsnow.next_id()"`
	}

	keyed interface {
		comparable
		plain() snowflake.ID
	}
)

func (typedKey) IDForm() snowflake.Form { return snowflake.Masked("tag", mask) }
func (k typedKey) plain() snowflake.ID  { return k.ID.ID }
func (k plainKey) plain() snowflake.ID  { return k.ID }
func (k taggedKey) plain() snowflake.ID { return k.ID }

func (k textKey) plain() snowflake.ID {
	id, _ := k.ID.ID() // zero for no key
	return id
}

type tag[K keyed] struct {
	Key   K      `gorm:"embedded"`
	Name  string `gorm:"unique"`
	Uses  int
	Stamp string `gorm:"default:gen_random_uuid()"` // shows whose returned row a struct got
}

func (tag[K]) TableName() string { return "tags" }

func TestConflicts(t *testing.T) {
	t.Run("text", conflicts[textKey])
	t.Run("typed", conflicts[typedKey])
	t.Run("plain", conflicts[plainKey])
	t.Run("tagged", conflicts[taggedKey])
}

func conflicts[K keyed](t *testing.T) {
	db, _ := open(t, &tag[K]{})
	byName, uses := []clause.Column{{Name: "name"}}, clause.AssignmentColumns([]string{"uses"})
	never := clause.Where{Exprs: []clause.Expression{clause.Expr{SQL: "false"}}}
	nothing, upsert := clause.OnConflict{DoNothing: true}, clause.OnConflict{Columns: byName, DoUpdates: uses}

	for name, c := range map[string]struct {
		db       *gorm.DB
		withKeys string // which of a, b and c end with a key, where b exists
	}{
		"do nothing":         {db.Clauses(nothing), "ac"},
		"returning all":      {db.Clauses(nothing, clause.Returning{}), "ac"},
		"returning one":      {db.Clauses(nothing, clause.Returning{Columns: []clause.Column{{Name: "stamp"}}}), "ac"},
		"in batches":         {db.Session(&gorm.Session{CreateBatchSize: 2}).Clauses(nothing), "ac"},
		"one by one":         {db.Session(&gorm.Session{CreateBatchSize: 1}).Clauses(nothing), "ac"},
		"prepared":           {db.Session(&gorm.Session{PrepareStmt: true}).Clauses(nothing), "ac"},
		"upsert":             {db.Clauses(upsert), "abc"},
		"update all":         {db.Clauses(clause.OnConflict{Columns: byName, UpdateAll: true}), "abc"},
		"upsert that passes": {db.Clauses(clause.OnConflict{Columns: byName, DoUpdates: uses, Where: never}), "ac"},
		"no clause":          {db, ""},
	} {
		must.OK(t, db.Exec("DELETE FROM tags").Error)
		must.OK(t, db.Create(&tag[K]{Name: "b"}).Error)
		batch := []tag[K]{{Name: "a"}, {Name: "b"}, {Name: "c"}}
		result := c.db.Create(&batch)
		if (result.Error != nil) != (c.withKeys == "") || int(result.RowsAffected) != len(c.withKeys) || len(batch) != 3 {
			t.Errorf("%s: %d rows, %v; the batch is %v", name, result.RowsAffected, result.Error, batch)
		}
		for _, got := range batch {
			want := tag[K]{Name: got.Name}
			if strings.Contains(c.withKeys, got.Name) {
				must.OK(t, db.Take(&want, "name = ?", got.Name).Error)
			}
			if got != want || got.Key.plain() != 0 && !mintedInGo(got.Key.plain()) {
				t.Errorf("%s: got %+v, want %+v", name, got, want)
			}
		}
	}

	var b tag[K]
	must.OK(t, db.Take(&b, "name = 'b'").Error)
	skipped, updated, own := tag[K]{Name: "b"}, tag[K]{Name: "b"}, tag[K]{Key: b.Key, Name: "b"}
	must.OK(t, db.Clauses(nothing).Create(&skipped).Error)
	must.OK(t, db.Clauses(upsert).Create(&updated).Error)
	must.OK(t, db.Clauses(nothing).Create(&own).Error)
	if db.Create(&own).Error == nil || skipped.Key.plain() != 0 || updated != b || own.Key.plain() != b.Key.plain() {
		t.Errorf("single rows, where %v exists: skipped %v, updated %v, with its own key %v", b, skipped, updated, own)
	}

	twice := &tag[K]{Name: "twice"}
	must.OK(t, db.Clauses(nothing).Create([]*tag[K]{twice, twice}).Error)
	if stored := value[snowflake.ID](t, db, "SELECT id FROM tags WHERE name = 'twice'"); twice.Key.plain() != stored {
		t.Errorf("a struct that is in the batch twice holds %v, and its row %v", twice.Key, stored)
	}
}

func TestMaps(t *testing.T) {
	t.Run("text", createsMaps[textKey])
	t.Run("typed", createsMaps[typedKey])
	t.Run("plain", createsMaps[plainKey])
}

func createsMaps[K keyed](t *testing.T) {
	db, _ := open(t, &tag[K]{})
	must.OK(t, db.Model(&tag[K]{}).Create(map[string]any{"Name": "b"}).Error)
	batch := []map[string]any{{"name": "a"}, {"name": "b"}, {"name": "c", "ID": 5}}
	must.OK(t, db.Model(&tag[K]{}).Clauses(clause.OnConflict{DoNothing: true}).Create(&batch).Error)

	plain := func(key any) snowflake.ID {
		if reflect.ValueOf(key).IsZero() {
			return 0
		}
		return value[snowflake.ID](t, db, "SELECT ?::bigint", key)
	}
	stored := value[snowflake.IDs](t, db, "SELECT array_agg(id ORDER BY name) FROM tags")
	if len(batch) != 3 || !mintedInGo(stored[0]) || !mintedInGo(stored[1]) || stored[2] != 5 ||
		plain(batch[0]["id"]) != stored[0] || plain(batch[1]["id"]) != 0 || plain(batch[2]["ID"]) != 5 {
		t.Errorf("the maps are %v, and the table holds %v", batch, stored)
	}
}
