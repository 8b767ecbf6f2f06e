package sqlgen_test

import (
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// publicFunctions lists a schema's functions, but for the internal ones and the
// lease protocol, which only a provider speaks.
const publicFunctions = `
	SELECT string_agg(format('%s(%s) %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid)), E'\n' ORDER BY proname)
	FROM pg_proc
	WHERE pronamespace = $1::text::regnamespace AND coalesce(obj_description(oid, 'pg_proc'), '') NOT LIKE 'Internal.%'
		AND proname NOT IN ('acquire', 'acquire_leases', 'release')`

func TestDeclarationsAreTrueToTheSchema(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	file := must.Get(sqlgen.Declarations(sqlgen.DeclarationsConfig{Schema: "Declared IDs"}))
	if _, err := pool.Exec(t.Context(), file); err == nil || !strings.Contains(err.Error(), "only for sqlc") {
		t.Errorf("applying the file: got %v, want its refusal", err)
	}

	// Give each declaration a body, so that the server reads its signature.
	pgtest.Exec(t, pool, `CREATE SCHEMA "Declared IDs"; CREATE SCHEMA pgsnow_keys`)
	for line := range strings.Lines(file) {
		if strings.HasPrefix(line, "CREATE OR REPLACE FUNCTION") {
			if _, err := pool.Exec(t.Context(), line); err == nil {
				t.Errorf("the server takes %s", line)
			}
			pgtest.Exec(t, pool, strings.Replace(line, ";", " LANGUAGE plpgsql AS 'BEGIN END'", 1))
		}
	}
	declared, installed := pgtest.Value[string](t, pool, publicFunctions, `"Declared IDs"`), pgtest.Value[string](t, pool, publicFunctions, "pgsnow")
	if declared != installed {
		t.Errorf("the template declarations.sql has\n%s\n\nbut the schema has\n%s", declared, installed)
	}
}
