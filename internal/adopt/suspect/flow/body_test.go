package flow

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
)

// A body need not be valid: the server checks none while check_function_bodies is off, and no string for EXECUTE.
func TestAnyBodyCanBeRead(t *testing.T) {
	pieces := strings.Fields(`( ) ( ) [ ] , , ; ; . * = := :: => .. % || + - ->> << # ' " $$ $1 1 'x' E' /* -- t t id id t.id new new.* f f( int
		select from where insert into values update set delete using merge when then else case end with as recursive union on conflict returning join
		declare begin if loop for in foreach array return query next execute format( open fetch cursor alias type record perform create table cast(
		row( is not distinct nextval( unnest( coalesce( do call`)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20000 {
		var source strings.Builder
		for range 1 + random.IntN(14) {
			source.WriteString(pieces[random.IntN(len(pieces))] + " ")
		}
		table := &table{Name: "t", Kind: "r"}
		table.Columns = []*column{{Name: "id", Table: table, Widened: true}, {Name: "n", Table: table}}
		r := &routine{Name: "f", Own: true, Types: []uint32{0}, Language: "plpgsql", body: lex(source.String())}
		if kind := []string{"", "", "", "function", "view", "rule", "policy"}[i%7]; kind != "" {
			r.Language, r.Kind, r.relation = "sql", kind, table
		}
		s := &graph{Schema: &schema.Schema{ByName: byName(table)}, places: map[*column]*place{}, callable: map[string][]*routine{"f": {r}}}
		s.declareSignature(r)
		func() {
			defer func() {
				if failure := recover(); failure != nil {
					t.Fatalf("%s %s %q: %v", r.Language, r.Kind, source.String(), failure)
				}
			}()
			s.readRoutine(r)
		}()
	}
}

func byName(t *table) map[string][]*table { return map[string][]*table{t.Name: {t}} }
