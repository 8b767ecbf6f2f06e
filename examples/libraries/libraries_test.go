package libraries

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

// The two types of a user's key.
type (
	key = entity.UserID
	of  = entity.UserOf
)

// libraries has the rows of the tables in docs/repositories.md.
var libraries = []struct {
	name string
	key  func(*testing.T, *scene) adapter[key]
	of   func(*testing.T, *scene) adapter[of]
}{
	{"pgx, in every query mode", withPgx[key], withPgx[of]},
	{"pgx batches", withBatch[key], withBatch[of]},
	{"pgx COPY", withCopy[key], withCopy[of]},
	{"database/sql", withSQL[key], withSQL[of]},
	{"lib/pq", withPq[key], withPq[of]},
	{"sqlx", withSqlx[key], withSqlx[of]},
	{"sqlc", withSqlcKey, withSqlcOf},
	{"squirrel", withSquirrel[key], withSquirrel[of]},
	{"GORM", withGORM[key], withGORM[of]},
	{"bun", withBun[key], withBun[of]},
	{"ent", withEntKey, withEntOf},
	{"jet, into structs", withJet[key], withJet[of]},
	{"jet, into a slice of keys", withJetSlice[key], withJetSlice[of]},

	{"Fiber 2", withFiber2[key], withFiber2[of]},
	{"Fiber 3", withFiber3[key], withFiber3[of]},
	{"echo", withEcho[key], withEcho[of]},
	{"gin", withGin[key], withGin[of]},
	{"oapi-codegen", withOapi[key], withOapi[of]},
	{"oapi-codegen, form bodies", withOapiForm[key], withOapiForm[of]},
	{"oapi-codegen, `deepObject` style", withDeepObject[key], withDeepObject[of]},
	{"Huma", withHuma[key], withHuma[of]},
	{"gqlgen", withGqlgen[key], withGqlgen[of]},
	{"gorilla/schema", withGorilla[key], withGorilla[of]},
	{"go-playground/form", withForm[key], withForm[of]},
	{"go-querystring", withQuerystring[key], withQuerystring[of]},
	{"invopop/jsonschema", withInvopop[key], withInvopop[of]},
	{"google/jsonschema-go", withJSONSchema[key], withJSONSchema[of]},

	{"encoding/json", withJSON[key], withJSON[of]},
	{"YAML", withYAML[key], withYAML[of]},
	{"TOML", withTOML[key], withTOML[of]},
	{"CBOR", withCBOR[key], withCBOR[of]},
	{"MessagePack", withMessagePack[key], withMessagePack[of]},
	{"BSON", withBSON[key], withBSON[of]},
	{"go-redis", withRedis[key], withRedis[of]},
	{"River", withRiver[key], withRiver[of]},
	{"mapstructure", withMapstructure[key], withMapstructure[of]},
	{"copier", withCopier[key], withCopier[of]},
	{"fatih/structs", withStructs[key], withStructs[of]},
}

func TestKeysInEveryLibrary(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	guide := string(must.Get(os.ReadFile("../../docs/repositories.md")))
	for _, library := range libraries {
		t.Run(library.name, func(t *testing.T) {
			withKey, withOf := try(t, s, library.key(t, s)), try(t, s, library.of(t, s))
			if withKey[takesPlain] || withKey[showsPlain] || withKey[ignoresBad] {
				t.Errorf("a Key is not safe: %s", withKey)
			}
			if row := fmt.Sprintf("| %s | %s | %s |\n", library.name, withKey, withOf); !strings.Contains(guide, row) {
				t.Errorf("docs/repositories.md lacks this row:\n%s", row)
			}
		})
	}
}
