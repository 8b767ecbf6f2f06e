package web

import (
	"context"
	"net/http"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestHuma(t *testing.T) {
	users, mux := setup(t), http.NewServeMux()
	api := humago.New(mux, huma.DefaultConfig("Users", "1"))

	type byKey struct {
		ID entity.UserID `path:"id"`
	}
	type newUser struct {
		Name    string         `json:"name"`
		Manager *entity.UserID `json:"manager"`
	}
	type output struct{ Body entity.User }
	huma.Get(api, "/users/{id}", func(ctx context.Context, in *byKey) (*output, error) {
		user, err := users.get(ctx, in.ID)
		return &output{user}, err
	})
	huma.Post(api, "/users", func(ctx context.Context, in *struct{ Body newUser }) (*output, error) {
		user, err := users.create(ctx, in.Body.Name, in.Body.Manager)
		return &output{user}, err
	})

	manager := member("manager", users.ann.ID)
	expect(t, mux, "/users/"+users.bob.ID.String(), "", http.StatusOK, manager)
	expect(t, mux, "/users/"+invoiceKey, "", http.StatusUnprocessableEntity, "want usr_")
	expect(t, mux, "/users/"+users.bob.ID.ID.String(), "", http.StatusUnprocessableEntity, "want usr_")
	expect(t, mux, "/users", `{"name":"cat","manager":null}`, http.StatusOK, `"manager":null`)
	expect(t, mux, "/users", `{"name":"cat",`+manager+`}`, http.StatusOK, manager)
	expect(t, mux, "/users", `{"name":"cat","manager":"`+invoiceKey+`"}`, http.StatusUnprocessableEntity, "want usr_")

	fields := api.OpenAPI().Components.Schemas.Map()["User"].Properties
	if id, manager := fields["id"], fields["manager"]; id.Type != "string" || id.Nullable || manager.Type != "string" || !manager.Nullable {
		t.Errorf("the schema has %+v and %+v", id, manager)
	}
}

type event struct{}

func (event) IDForm() snowflake.Form { return snowflake.Form{} }

// Huma takes a plain ID in a path for an integer, and then checks it as a string. A decimal Of has the same text.
func TestHumaWithDecimalKeys(t *testing.T) {
	mux := http.NewServeMux()
	api := humago.New(mux, huma.DefaultConfig("Events", "1"))
	type typed struct {
		ID snowflake.Of[event] `path:"id"`
	}
	type plain struct {
		ID snowflake.ID `path:"id"`
	}
	huma.Get(api, "/typed/{id}", func(_ context.Context, in *typed) (*struct{ Body typed }, error) {
		return &struct{ Body typed }{*in}, nil
	})
	huma.Get(api, "/plain/{id}", func(context.Context, *plain) (*struct{}, error) { return nil, nil })

	expect(t, mux, "/typed/1541815603606036481", "", http.StatusOK, `"1541815603606036481"`)
	expect(t, mux, "/plain/1541815603606036481", "", http.StatusUnprocessableEntity, "expected string")
}
