// Package schema describes the recipes' tables to ent.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/field"

	"github.com/pgsnow/pgsnow/snowflake"
)

// Order is a row of orders, whose keys are plain.
type Order struct{ ent.Schema }

// Fields lists the columns.
func (Order) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id").GoType(snowflake.ID(0)).Immutable().
			Annotations(entsql.Annotation{Incremental: new(false), DefaultExpr: "pgsnow.next_id()"}),
		field.Int64("replaces").GoType(snowflake.ID(0)).Optional().Nillable(),
		field.String("item"),
	}
}
