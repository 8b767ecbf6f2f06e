package pgsnowgorm_test

import (
	"reflect"
	"slices"
	"testing"

	"gorm.io/gorm"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

type (
	Author struct {
		ID      snowflake.Key[Author]
		Follows snowflake.Keys[Author]
		Books   []Book
		Prizes  []Prize `gorm:"many2many:awards"`
	}
	Book struct {
		ID       snowflake.Key[Book]
		AuthorID *snowflake.Key[Author]
		Author   *Author
	}
	Prize struct{ ID snowflake.Key[Prize] }
)

func (Author) IDForm() snowflake.Form { return snowflake.Masked("aut", mask) }
func (Book) IDForm() snowflake.Form   { return snowflake.Prefixed("book") }
func (Prize) IDForm() snowflake.Form  { return snowflake.Form{} }

func TestKeysInAssociations(t *testing.T) {
	db, ids := open(t, &Author{}, &Book{}, &Prize{})
	author := Author{Follows: snowflake.Keys[Author]{snowflake.MustKeyOf[Author](7)}, Books: make([]Book, 2), Prizes: make([]Prize, 2)}
	must.OK(t, db.Create(&author).Error)
	must.OK(t, db.Model(&author).Association("Prizes").Append(&Prize{}))
	author.Books = append(author.Books, Book{})
	must.OK(t, db.Save(&author).Error)

	var found Author
	byID := func(db *gorm.DB) *gorm.DB { return db.Order("id") }
	must.OK(t, db.Preload("Books", byID).Preload("Prizes", byID).First(&found, author.ID).Error)
	if !reflect.DeepEqual(found, author) || ids.Stats().Minted != 7 || !mintedInGo(must.Get(found.ID.ID())) {
		t.Errorf("created %+v, found %+v; %d keys were minted", author, found, ids.Stats().Minted)
	}

	must.OK(t, db.Create(&Book{}).Error)
	var books []Book
	must.OK(t, db.Joins("Author").Order("books.id").Find(&books).Error)
	if len(books) != 4 || books[0].Author.ID != author.ID || books[3].Author != nil {
		t.Errorf("the join gives %+v", books)
	}
	if types := value[string](t, db, `SELECT string_agg(DISTINCT udt_name || coalesce(column_default, ''), ' ')
		FROM information_schema.columns WHERE table_schema = 'public'`); types != "_int8 int8" {
		t.Errorf("AutoMigrate made columns of %s", types)
	}
}

func TestGORMTakesASliceOfKeys(t *testing.T) {
	db, _ := open(t, &Author{}, &Book{})
	books := make([]Book, 3)
	must.OK(t, db.Create(&books).Error)
	must.OK(t, db.Delete(&Book{}, []snowflake.Key[Book]{books[0].ID, books[1].ID}).Error)
	var left []snowflake.Key[Book]
	if err := db.Model(&Book{}).Pluck("id", &left).Error; err != nil || !slices.Equal(left, []snowflake.Key[Book]{books[2].ID}) {
		t.Errorf("%v are left of %v, %v", left, books, err)
	}
}

// GORM calls Value itself to choose between "=" and "IS NULL", and drops the error.
func TestABadKeyMatchesNoRow(t *testing.T) {
	db, _ := open(t, &Author{}, &Book{})
	book := Book{} // its author is NULL
	must.OK(t, db.Create(&book).Error)
	number := snowflake.Key[Book](must.Get(book.ID.ID()).String())
	for _, bad := range []any{
		snowflake.Key[Book](""), new(snowflake.Key[Book]("")), number, snowflake.Keys[Book]{number}, []snowflake.Key[Book]{"", number},
		snowflake.Of[Book]{ID: -1}, snowflake.ListOf[Book]{{ID: -1}}, snowflake.ID(-1), snowflake.IDs{-1},
	} {
		for i, query := range []*gorm.DB{
			db.Where(bad), db.Where("author_id", bad), db.Where(map[string]any{"author_id": bad}), db.Where("id = ?", bad), db.Where("id <> ?", bad),
		} {
			var found []Book
			if err := query.Find(&found).Error; len(found) > 0 {
				t.Errorf("%T %[1]v in query %d finds a row, %v", bad, i, err)
			}
		}
	}

	var found []Book
	if must.OK(t, db.Where(&Book{ID: ""}).Find(&found).Error); len(found) != 1 {
		t.Error("GORM keeps an empty key among a struct's conditions: the guide can drop its warning")
	}
}
