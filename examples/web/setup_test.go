package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/pgsnowtest"
)

// invoiceKey is another entity's key, which must never pass as a user's.
const invoiceKey = "inv_1asd13xh1f800"

// users is a repository that starts with ann, and bob whom she manages.
type users struct {
	*pgsnowtest.Database
	ann, bob entity.User
}

func setup(t *testing.T) users {
	t.Helper()
	t.Parallel()
	u := users{Database: pgsnowtest.New(t, pgsnowtest.Config{Migrate: func(ctx context.Context, pool *pgxpool.Pool) error {
		if err := migrations.Up(ctx, pool, migrations.Config{}); err != nil {
			return err
		}
		_, err := pool.Exec(ctx, entity.Table)
		return err
	}})}
	u.ann = must.Get(u.create(t.Context(), "ann", nil))
	u.bob = must.Get(u.create(t.Context(), "bob", &u.ann.ID))
	return u
}

func (u users) create(ctx context.Context, name string, manager *entity.UserID) (entity.User, error) {
	id, err := idprovider.Next[entity.User](ctx, u.IDs)
	if err == nil {
		_, err = u.Pool.Exec(ctx, "INSERT INTO users VALUES ($1, $2, $3)", id, manager, name)
	}
	return entity.User{ID: id, Manager: manager, Name: name}, err
}

func (u users) get(ctx context.Context, id entity.UserID) (user entity.User, err error) {
	err = u.Pool.QueryRow(ctx, "SELECT * FROM users WHERE id = $1", id).Scan(&user.ID, &user.Manager, &user.Name)
	return user, err
}

// expect makes a request, a POST if there is a body, and checks the answer's status and a part of its text.
func expect(t *testing.T, handler http.Handler, target, body string, status int, part string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, answer := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(answer, request)
	if answer.Code != status || !strings.Contains(answer.Body.String(), part) {
		t.Errorf("%s %s %s: %d %s; want %d with %s", method, target, body, answer.Code, answer.Body, status, part)
	}
}

// member returns a key as a member of a JSON object.
func member(name string, key entity.UserID) string { return `"` + name + `":"` + key.String() + `"` }
