package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/field"

	"github.com/pgsnow/pgsnow/examples/entity"
)

// User is a row of users, whose keys are a Key.
type User struct{ ent.Schema }

// Fields lists the columns.
func (User) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id").GoType(entity.EntUserID{}).Immutable().
			Annotations(entsql.Annotation{Incremental: new(false), DefaultExpr: "pgsnow.next_id()"}),
		field.Int64("manager").GoType(entity.EntUserID{}).Optional().Nillable(),
		field.String("name"),
	}
}
