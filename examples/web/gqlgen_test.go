package web

import (
	"context"
	"net/http"
	"testing"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/examples/web/graph"
)

type resolver struct{ users users }

func (r resolver) Query() graph.QueryResolver { return r }

func (r resolver) User(ctx context.Context, id entity.UserID) (*entity.User, error) {
	user, err := r.users.get(ctx, id)
	return &user, err
}

func TestGqlgen(t *testing.T) {
	users := setup(t)
	server := handler.New(graph.NewExecutableSchema(graph.Config{Resolvers: resolver{users}}))
	server.AddTransport(transport.POST{})

	for id, want := range map[string]string{
		`"` + users.ann.ID.String() + `"`: member("id", users.ann.ID) + `,"manager":null`,
		`"` + users.bob.ID.String() + `"`: member("manager", users.ann.ID),
		`"` + invoiceKey + `"`:            "want usr_",
		users.ann.ID.ID.String():          "want usr_",
	} {
		body := `{"query": "query($id: UserID!) { user(id: $id) { id manager } }", "variables": {"id": ` + id + `}}`
		expect(t, server, "/", body, http.StatusOK, want)
	}
}
