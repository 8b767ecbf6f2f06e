package libraries

import (
	"database/sql"
	"testing"

	"github.com/Masterminds/squirrel"
	jet "github.com/go-jet/jet/v2/postgres"
	"github.com/jackc/pgx/v5"
	"github.com/jmoiron/sqlx"
	_ "github.com/lib/pq" // the driver "postgres"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/examples/libraries/ent/member"
	"github.com/pgsnow/pgsnow/examples/libraries/ent/user"
	"github.com/pgsnow/pgsnow/examples/libraries/store"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

const (
	insertUser   = "INSERT INTO users VALUES ($1, $2, 'new')"
	findStaff    = "SELECT id FROM users WHERE manager = $1"
	findAnyStaff = "SELECT id FROM users WHERE manager = ANY($1)"
)

// row is a row of users for every ORM, without a tag for its keys.
type row[K either] struct {
	bun.BaseModel `bun:"table:users" gorm:"-"`

	ID      K
	Manager *K
	Name    string
}

func newRow[K either](id, manager K) *row[K] { return &row[K]{ID: id, Manager: &manager, Name: "new"} }

func (row[K]) TableName() string { return "users" }

func (a *adapter[K]) insert(f func(id, manager K) error)  { a.inserts = append(a.inserts, f) }
func (a *adapter[K]) find(f func(manager K) ([]K, error)) { a.finds = append(a.finds, f) }

func errorOf[V any](_ V, err error) error { return err }

func withPgx[K either](t *testing.T, s *scene) (a adapter[K]) {
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		query := func(sql string, arg any) ([]K, error) {
			rows, _ := s.pool.Query(t.Context(), sql, mode, arg)
			return pgx.CollectRows(rows, pgx.RowTo[K])
		}
		a.insert(func(id, manager K) error { return errorOf(s.pool.Exec(t.Context(), insertUser, mode, id, &manager)) })
		a.find(func(manager K) ([]K, error) { return query(findStaff, manager) })
		a.find(func(manager K) ([]K, error) { return query(findAnyStaff, arrayOf(manager)) })
	}
	return a
}

func withBatch[K either](t *testing.T, s *scene) (a adapter[K]) {
	a.insert(func(id, manager K) error {
		var batch pgx.Batch
		batch.Queue(insertUser, id, manager)
		return s.pool.SendBatch(t.Context(), &batch).Close()
	})
	a.find(func(manager K) (staff []K, err error) {
		var batch pgx.Batch
		batch.Queue(findStaff, manager).Query(func(rows pgx.Rows) error {
			staff, err = pgx.CollectRows(rows, pgx.RowTo[K])
			return err
		})
		err = s.pool.SendBatch(t.Context(), &batch).Close()
		return staff, err
	})
	return a
}

func withCopy[K either](t *testing.T, s *scene) (a adapter[K]) {
	a.insert(func(id, manager K) error {
		rows := pgx.CopyFromRows([][]any{{id, manager, "new"}})
		return errorOf(s.pool.CopyFrom(t.Context(), pgx.Identifier{"users"}, []string{"id", "manager", "name"}, rows))
	})
	return a
}

func collect[K either](rows *sql.Rows, err error) (keys []K, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var k K
		if err := rows.Scan(&k); err != nil {
			return nil, err
		}
		keys = append(keys, k)
	}
	return keys, rows.Err()
}

func withHandle[K either](handle *sql.DB) (a adapter[K]) {
	a.insert(func(id, manager K) error { return errorOf(handle.Exec(insertUser, id, &manager)) })
	a.find(func(manager K) ([]K, error) { return collect[K](handle.Query(findStaff, manager)) })
	a.find(func(manager K) ([]K, error) { return collect[K](handle.Query(findAnyStaff, arrayOf(manager))) })
	return a
}

func withSQL[K either](_ *testing.T, s *scene) adapter[K] { return withHandle[K](s.handle) }

func withPq[K either](t *testing.T, s *scene) adapter[K] {
	handle := must.Get(sql.Open("postgres", s.pool.Config().ConnString()))
	t.Cleanup(func() { must.OK(t, handle.Close()) })
	return withHandle[K](handle)
}

func withSqlx[K either](_ *testing.T, s *scene) (a adapter[K]) {
	db := sqlx.NewDb(s.handle, "pgx")
	a.insert(func(id, manager K) error {
		return errorOf(db.NamedExec("INSERT INTO users VALUES (:id, :manager, :name)", newRow(id, manager)))
	})
	a.find(func(manager K) (staff []K, err error) {
		err = db.Select(&staff, findStaff, manager)
		return staff, err
	})
	return a
}

func withSqlcKey(t *testing.T, s *scene) (a adapter[key]) {
	q := store.New(s.handle)
	a.insert(func(id, manager key) error {
		return errorOf(q.AddUser(t.Context(), store.AddUserParams{ID: id, Manager: manager}))
	})
	a.find(func(manager key) ([]key, error) { return q.UsersOf(t.Context(), manager) })
	return a
}

func withSqlcOf(t *testing.T, s *scene) (a adapter[of]) {
	q := store.New(s.handle)
	a.insert(func(id, manager of) error {
		return errorOf(q.AddMember(t.Context(), store.AddMemberParams{ID: id, Manager: manager}))
	})
	a.find(func(manager of) ([]of, error) { return q.MembersOf(t.Context(), manager) })
	return a
}

func withSquirrel[K either](_ *testing.T, s *scene) (a adapter[K]) {
	db := squirrel.StatementBuilder.PlaceholderFormat(squirrel.Dollar).RunWith(s.handle)
	find := func(manager any) ([]K, error) {
		return collect[K](db.Select("id").From("users").Where(squirrel.Eq{"manager": manager}).Query())
	}
	a.insert(func(id, manager K) error { return errorOf(db.Insert("users").Values(id, manager, "new").Exec()) })
	a.find(func(manager K) ([]K, error) { return find(manager) })
	a.find(func(manager K) ([]K, error) { return find([]K{manager}) })
	return a
}

func withGORM[K either](t *testing.T, s *scene) (a adapter[K]) {
	db := openGORM(t, s.handle, s.ids)
	find := func(query any, args ...any) (staff []K, err error) {
		err = db.Model(&row[K]{}).Where(query, args...).Pluck("id", &staff).Error
		return staff, err
	}
	a.insert(func(id, manager K) error { return db.Create(newRow(id, manager)).Error })
	a.find(func(manager K) ([]K, error) { return find(&row[K]{Manager: &manager}) })
	a.find(func(manager K) ([]K, error) { return find(map[string]any{"manager": manager}) })
	a.find(func(manager K) ([]K, error) { return find("manager IN ?", []K{manager}) })
	a.find(func(manager K) ([]K, error) { return find("manager = ANY(?)", arrayOf(manager)) })
	return a
}

func withBun[K either](t *testing.T, s *scene) (a adapter[K]) {
	db := bun.NewDB(s.handle, pgdialect.New())
	find := func(where string, arg any) (staff []K, err error) {
		err = db.NewSelect().Table("users").Column("id").Where(where, arg).Scan(t.Context(), &staff)
		return staff, err
	}
	a.insert(func(id, manager K) error { return errorOf(db.NewInsert().Model(newRow(id, manager)).Exec(t.Context())) })
	a.find(func(manager K) ([]K, error) { return find("manager = ?", manager) })
	a.find(func(manager K) ([]K, error) { return find("manager IN (?)", bun.List([]K{manager})) })
	a.find(func(manager K) ([]K, error) { return find("manager = ANY(?)", arrayOf(manager)) })
	a.find(func(manager K) ([]K, error) { return find("manager = ANY(?)", pgdialect.Array([]K{manager})) })
	return a
}

func withEntKey(t *testing.T, s *scene) (a adapter[key]) {
	users := openEnt(s.handle).User
	a.insert(func(id, manager key) error {
		return users.Create().SetID(entity.EntUserID{Key: id}).SetManager(entity.EntUserID{Key: manager}).SetName("new").Exec(t.Context())
	})
	a.find(func(manager key) (staff []key, _ error) {
		ids, err := users.Query().Where(user.Manager(entity.EntUserID{Key: manager})).IDs(t.Context())
		for _, id := range ids {
			staff = append(staff, id.Key)
		}
		return staff, err
	})
	return a
}

func withEntOf(t *testing.T, s *scene) (a adapter[of]) {
	members := openEnt(s.handle).Member
	a.insert(func(id, manager of) error {
		return members.CreateBulk(members.Create().SetID(entity.EntUserOf{Of: id}).SetManager(entity.EntUserOf{Of: manager}).SetName("new")).Exec(t.Context())
	})
	a.find(func(manager of) (staff []of, _ error) {
		ids, err := members.Query().Where(member.Manager(entity.EntUserOf{Of: manager})).IDs(t.Context())
		for _, id := range ids {
			staff = append(staff, id.Of)
		}
		return staff, err
	})
	return a
}

// The table users, as jet's generator declares it.
var (
	jetID, jetManager, jetName = jet.IntegerColumn("id"), jet.IntegerColumn("manager"), jet.StringColumn("name")
	jetUsers                   = jet.NewTable("public", "users", "", jetID, jetManager, jetName)
)

func jetStaff[K either](manager K) jet.SelectStatement {
	isManager := jetManager.EQ(jet.RawInt("#key", jet.RawArgs{"#key": manager}))
	return jet.SELECT(jetID).FROM(jetUsers).WHERE(isManager)
}

func withJet[K either](_ *testing.T, s *scene) (a adapter[K]) {
	a.insert(func(id, manager K) error {
		return errorOf(jetUsers.INSERT(jetID, jetManager, jetName).MODEL(newRow(id, manager)).Exec(s.handle))
	})
	a.find(func(manager K) (staff []K, _ error) {
		var rows []struct {
			ID K `alias:"users.id"`
		}
		err := jetStaff(manager).Query(s.handle, &rows)
		for _, r := range rows {
			staff = append(staff, r.ID)
		}
		return staff, err
	})
	return a
}

func withJetSlice[K either](_ *testing.T, s *scene) (a adapter[K]) {
	a.find(func(manager K) (staff []K, err error) {
		err = jetStaff(manager).Query(s.handle, &staff)
		return staff, err
	})
	return a
}
