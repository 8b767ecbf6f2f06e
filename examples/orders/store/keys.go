package store

import "github.com/pgsnow/pgsnow/snowflake"

// Mask hides the keys of every entity. The program sets it before it serves.
var Mask *snowflake.Mask

// IDForm makes an organisation's key org_ and 26 characters.
func (Org) IDForm() snowflake.Form { return snowflake.Masked("org", Mask) }

// IDForm makes an order's key ord_ and 26 characters.
func (Order) IDForm() snowflake.Form { return snowflake.Masked("ord", Mask) }

// sqlc takes no generic name, so sqlc.yaml uses these.
type (
	// OrgID is an organisation's key.
	OrgID = snowflake.Key[Org]
	// OrderID is an order's key.
	OrderID = snowflake.Key[Order]
	// OrderIDs is an array of orders' keys.
	OrderIDs = snowflake.Keys[Order]
)
