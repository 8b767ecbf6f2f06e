// Package entity declares the two entities that the recipes share.
package entity

import "github.com/pgsnow/pgsnow/snowflake"

// Mask is set at the start in a service, as the orders example shows. This secret is public.
var Mask, _ = snowflake.ParseMask("000102030405060708090a0b0c0d0e0f")

// User is a row of users.
type User struct {
	ID      snowflake.Key[User]  `json:"id"`
	Manager *snowflake.Key[User] `json:"manager"`
	Name    string               `json:"name"`
}

// IDForm makes keys such as usr_6n6x88tv1n1jeh3hv5m1rwhf7r.
func (User) IDForm() snowflake.Form { return snowflake.Masked("usr", Mask) }

// Invoice is here so that there are other keys to confuse with a user's.
type Invoice struct{}

// IDForm makes keys of inv_ and 26 characters.
func (Invoice) IDForm() snowflake.Form { return snowflake.Masked("inv", Mask) }

// UserID names a user's key for generators that take no generic name.
type UserID = snowflake.Key[User]

// EntUserID does so for ent, which sees through an alias.
type EntUserID struct {
	snowflake.Key[User] `sql:"id"`
}

// UserOf is [UserID] for the other type of key.
type UserOf = snowflake.Of[User]

// EntUserOf is [EntUserID] for the other type of key.
type EntUserOf struct{ snowflake.Of[User] }
