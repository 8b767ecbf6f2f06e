package libraries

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
	t.Parallel()
	mux := http.NewServeMux()
	api := humago.New(mux, huma.DefaultConfig("Users", "1"))

	type byKey struct {
		ID entity.UserID `path:"id"`
	}
	type output struct{ Body entity.User }
	huma.Get(api, "/users/{id}", func(_ context.Context, in *byKey) (*output, error) {
		id, err := snowflake.ParseKey[entity.User](string(in.ID))
		if err != nil {
			return nil, huma.Error400BadRequest(err.Error())
		}
		return &output{entity.User{ID: id}}, nil
	})

	good := keyOf[key](ann).String()
	expect(t, mux, "/users/"+good, "", http.StatusOK, `"id":"`+good+`","manager":null`)
	for _, bad := range badTexts[1:] {
		expect(t, mux, "/users/"+bad, "", http.StatusBadRequest, "want usr_")
	}
	fields := api.OpenAPI().Components.Schemas.Map()["User"].Properties
	if id, manager := fields["id"], fields["manager"]; id.Type != "string" || id.Nullable || manager.Type != "string" || !manager.Nullable {
		t.Errorf("the schema has %+v and %+v", id, manager)
	}
}

// Huma takes a plain ID in a path for an integer, and then checks it as a string.
func TestHumaRefusesAPlainID(t *testing.T) {
	t.Parallel()
	type plain struct {
		ID snowflake.ID `path:"id"`
	}
	mux := http.NewServeMux()
	huma.Get(humago.New(mux, huma.DefaultConfig("Events", "1")), "/{id}", func(context.Context, *plain) (*struct{}, error) { return nil, nil })
	expect(t, mux, "/1541815603606036481", "", http.StatusUnprocessableEntity, "expected string")
}
