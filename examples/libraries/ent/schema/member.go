package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"

	"github.com/pgsnow/pgsnow/examples/entity"
)

// Member is a row of the view members: a user whose keys are an Of.
type Member struct{ ent.Schema }

// Fields lists the columns.
func (Member) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id").GoType(entity.EntUserOf{}).Immutable(),
		field.Int64("manager").GoType(entity.EntUserOf{}).Optional().Nillable(),
		field.String("name"),
	}
}

// Annotations keeps ent from creating a table for the view.
func (Member) Annotations() []schema.Annotation { return []schema.Annotation{entsql.Skip()} }
