// Package entity declares the two entities that the recipes share.
package entity

import "github.com/pgsnow/pgsnow/snowflake"

// A service reads its secret at the start, as the orders example does. This one is public.
var mask, _ = snowflake.ParseMask("000102030405060708090a0b0c0d0e0f")

// User is a row of users.
type User struct {
	ID      snowflake.Of[User]  `json:"id"`
	Manager *snowflake.Of[User] `json:"manager"`
	Name    string              `json:"name"`
}

// IDForm makes keys such as usr_6n6x88tv1n1jeh3hv5m1rwhf7r.
func (User) IDForm() snowflake.Form { return snowflake.Masked("usr", mask) }

// Invoice is here so that there are other keys to confuse with a user's.
type Invoice struct{}

// IDForm makes keys such as inv_1asd13xh1f800.
func (Invoice) IDForm() snowflake.Form { return snowflake.Prefixed("inv") }

// UserID names a user's key for generators that take no generic name.
type UserID = snowflake.Of[User]

// EntUserID does so for ent, which sees through an alias.
type EntUserID struct{ snowflake.Of[User] }

// Table holds users.
const Table = `
CREATE TABLE users (
    id      bigint PRIMARY KEY DEFAULT pgsnow.next_id() CHECK (id > 0),
    manager bigint REFERENCES users,
    name    text NOT NULL
);`
