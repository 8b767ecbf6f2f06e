package pgsnowgorm_test

import (
	"errors"
	"strings"
	"testing"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/pgsnowgorm"
	"github.com/pgsnow/pgsnow/snowflake"
)

type (
	Org struct {
		ID   snowflake.Of[Org]
		Name string
	}
	User struct {
		ID       snowflake.Of[User]
		Name     string
		OrgID    *snowflake.Of[Org]
		Org      *Org
		Profile  *Profile
		Invoices []Invoice
		Teams    []Team `gorm:"many2many:memberships"`

		seenByHook snowflake.Of[User]
	}
	Profile struct { // shares its user's key
		UserID snowflake.Of[User] `gorm:"primaryKey"`
		User   *User
	}
	Invoice struct {
		ID     snowflake.ID
		UserID snowflake.Of[User]
	}
	Team struct {
		ID   snowflake.Of[Team]
		Name string
	}
)

func (Org) IDForm() snowflake.Form  { return snowflake.Prefixed("org") }
func (User) IDForm() snowflake.Form { return snowflake.Masked("usr", mask) }
func (Team) IDForm() snowflake.Form { return snowflake.Form{} }

func (u *User) BeforeCreate(*gorm.DB) error {
	u.seenByHook = u.ID
	return nil
}

var models = []any{&Org{}, &User{}, &Profile{}, &Invoice{}, &Team{}}

func TestAssociations(t *testing.T) {
	db, ids := open(t, models...)
	old := Team{Name: "old"}
	must.OK(t, db.Create(&old).Error)
	user := User{Name: "ann", Org: &Org{}, Profile: &Profile{}, Invoices: make([]Invoice, 2), Teams: []Team{old, {Name: "new"}}}
	must.OK(t, db.Create(&user).Error)
	must.OK(t, db.Model(&user).Association("Teams").Append(&Team{Name: "third"}))
	user.Invoices = append(user.Invoices, Invoice{})
	must.OK(t, db.Save(&user).Error)

	var found User
	byID := func(db *gorm.DB) *gorm.DB { return db.Order("id") }
	must.OK(t, db.Joins("Org").Preload("Profile").Preload("Invoices", byID).Preload("Teams", byID).First(&found, user.ID).Error)
	if len(found.Teams) != 3 || len(found.Invoices) != 3 || *found.Org != *user.Org || found.Profile.UserID != user.ID || user.seenByHook != user.ID {
		t.Fatalf("created %+v, found %+v", user, found)
	}
	for i := range 3 {
		if found.Teams[i] != user.Teams[i] || found.Invoices[i] != user.Invoices[i] || !mintedInGo(found.Invoices[i].ID) {
			t.Errorf("created %v and %v, found %v and %v", user.Teams[i], user.Invoices[i], found.Teams[i], found.Invoices[i])
		}
	}
	if minted := ids.Stats().Minted; minted != 8 {
		t.Errorf("minted %d keys for a user, an organisation, three teams and three invoices", minted)
	}
	if columns := value[string](t, db, `SELECT coalesce(string_agg(table_name || '.' || column_name, ' '), '') FROM information_schema.columns
		WHERE table_schema = 'public' AND column_name LIKE '%id' AND (column_default IS NOT NULL OR data_type <> 'bigint')`); columns != "invoices.id" {
		t.Errorf("AutoMigrate gave a default or another type to %q; only the plain key should be a bigserial", columns)
	}
}

func TestManyToManyWithADefaultInTheTag(t *testing.T) {
	type Label struct {
		ID   snowflake.ID `gorm:"primaryKey;autoIncrement:false;default:pgsnow.next_id()"`
		Name string
	}
	type Post struct {
		ID     snowflake.ID
		Labels []Label `gorm:"many2many:post_labels"`
	}
	db, ids := open(t, &Post{})
	post := Post{Labels: []Label{{ID: ids.MustNext(), Name: "with"}, {Name: "without"}}}
	must.OK(t, db.Create(&post).Error)
	linked := value[snowflake.IDs](t, db, "SELECT array_agg(id ORDER BY name) FROM post_labels JOIN labels ON id = label_id")
	if len(linked) != 2 || linked[0] != post.Labels[0].ID || linked[1] != post.Labels[1].ID {
		t.Errorf("the structs are %v, and the links %v", post.Labels, linked)
	}
}

func TestTableThatIsStillBigserial(t *testing.T) {
	db, _ := open(t)
	must.OK(t, db.Exec("CREATE TABLE tags (id bigserial PRIMARY KEY, name text, uses int, stamp text)").Error)
	tagged, plain, typed := tag[taggedKey]{}, tag[plainKey]{}, tag[typedKey]{}
	must.OK(t, errors.Join(db.Create(&tagged).Error, db.Create(&plain).Error, db.Create(&typed).Error))
	for _, id := range value[snowflake.IDs](t, db, "SELECT array_agg(id) FROM tags") {
		if !mintedInGo(id) {
			t.Errorf("the key is %d", id)
		}
	}
}

func TestEveryWayToCreate(t *testing.T) {
	db, _ := open(t)
	must.OK(t, db.Exec("CREATE TABLE teams (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), name text)").Error)
	must.OK(t, db.AutoMigrate(&Team{})) // must keep the default
	for name, create := range map[string]func(*Team) *gorm.DB{
		"Save":          func(team *Team) *gorm.DB { return db.Save(team) },
		"Save a slice":  func(team *Team) *gorm.DB { return db.Save([]*Team{{}, team}) },
		"batches":       func(team *Team) *gorm.DB { return db.CreateInBatches([]*Team{{}, {}, team}, 2) },
		"FirstOrCreate": func(team *Team) *gorm.DB { return db.FirstOrCreate(team, Team{Name: team.Name}) },
		"Select":        func(team *Team) *gorm.DB { return db.Select("Name").Create(team) },
		"SkipHooks":     func(team *Team) *gorm.DB { return db.Session(&gorm.Session{SkipHooks: true}).Create(team) },
		"Omit":          func(team *Team) *gorm.DB { return db.Omit("ID").Create(team) },
	} {
		team := Team{Name: name}
		must.OK(t, create(&team).Error)
		if stored := value[snowflake.ID](t, db, "SELECT id FROM teams WHERE name = ?", name); stored != team.ID.ID || mintedInGo(stored) == (name == "Omit") {
			t.Errorf("%s: the struct holds %d, and the row %d", name, team.ID, stored)
		}
	}
	sql := db.ToSQL(func(db *gorm.DB) *gorm.DB {
		return db.Clauses(clause.OnConflict{DoNothing: true}).Create(&Team{Name: "dry"})
	})
	if !strings.HasSuffix(sql, `DO NOTHING RETURNING "id"`) || value[int](t, db, "SELECT count(*) FROM teams WHERE name = 'dry'") != 0 {
		t.Errorf("a dry run: %s", sql)
	}
}

func TestWhichKeysAreMinted(t *testing.T) {
	type (
		Pointer struct{ ID *snowflake.Of[Team] }
		Serial  struct{ ID int64 }
		Tenant  struct {
			OrgID snowflake.Of[Org]  `gorm:"primaryKey"`
			ID    snowflake.Of[Team] `gorm:"primaryKey"`
		}
		Link struct {
			OrgID  snowflake.Of[Org]  `gorm:"primaryKey"`
			TeamID snowflake.Of[Team] `gorm:"primaryKey"`
		}
	)
	pointer, serial, tenant, link := Pointer{}, Serial{}, Tenant{}, Link{}
	rows := []any{&pointer, &serial, &tenant, &link}
	db, ids := open(t, append(rows, models...)...)
	for _, row := range rows {
		must.OK(t, db.Create(row).Error)
	}
	if !mintedInGo(pointer.ID.ID) || serial.ID != 1 || !mintedInGo(tenant.ID.ID) || !tenant.OrgID.IsZero() || link != (Link{}) {
		t.Errorf("created %v, %v, %v and %v", pointer, serial, tenant, link)
	}
	profile := Profile{User: &User{}}
	must.OK(t, db.Create(&profile).Error)
	if minted := ids.Stats().Minted; minted != 3 || profile.UserID != profile.User.ID {
		t.Errorf("minted %d keys, want 3; the profile is %v", minted, profile)
	}
}

func TestErrors(t *testing.T) {
	db, ids := open(t, &Team{})
	if err := db.Create(Team{}).Error; !errors.Is(err, gorm.ErrInvalidValue) {
		t.Errorf("a struct by value: %v", err)
	}
	if err := db.Create([]*Team{{}, nil}).Error; err == nil {
		t.Error("a nil row is accepted")
	}
	if err := pgsnowgorm.New(nil).Initialize(db); err == nil {
		t.Error("a nil provider is accepted")
	}
	must.OK(t, ids.Close())
	if err := db.Create(&Team{}).Error; !errors.Is(err, idprovider.ErrClosed) || value[int](t, db, "SELECT count(*) FROM teams") != 0 {
		t.Errorf("with a closed provider: %v", err)
	}
}

func TestSlicesOfKeys(t *testing.T) {
	db, _ := open(t, &Team{})
	teams := []Team{{Name: "x"}, {Name: "x"}, {Name: "x"}}
	must.OK(t, db.Create(&teams).Error)
	keys := []snowflake.Of[Team]{teams[0].ID, teams[1].ID}
	list := snowflake.ListOf[Team](keys)

	// GORM takes a slice of structs for models. It must not drop them from the condition.
	if err := db.Where("name = 'x'").Delete(&Team{}, keys).Error; err == nil || !strings.Contains(err.Error(), "Where with id IN") {
		t.Errorf("Delete with a slice of keys: %v", err)
	}
	if db.Where("name = 'x'").Delete(&Team{}, list).Error == nil || db.Where("id IN ?", list).Find(&[]Team{}).Error == nil {
		t.Error("a ListOf passes for a slice")
	}
	for _, where := range []*gorm.DB{db.Where("id IN ?", keys), db.Where("id = ANY(?)", list), db.Where(map[string]any{"id": keys})} {
		var found []snowflake.Of[Team]
		if err := where.Model(&Team{}).Order("id").Pluck("id", &found).Error; err != nil || len(found) != 2 || found[1] != keys[1] {
			t.Errorf("found %v, %v", found, err)
		}
	}
	must.OK(t, db.Delete(&Team{}, keys[0]).Error)
	if left := value[int](t, db, "SELECT count(*) FROM teams"); left != 2 {
		t.Errorf("%d rows are left of 3, after deleting one", left)
	}
}
