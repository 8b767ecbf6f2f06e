// Package api is what swag reads.
//
//	@title		Users
//	@version	1
package api

import "github.com/pgsnow/pgsnow/snowflake"

type User struct {
	ID      snowflake.Of[User]     `json:"id" swaggertype:"string"`
	Manager *snowflake.Of[User]    `json:"manager" swaggertype:"string"`
	Reports snowflake.ListOf[User] `json:"reports" swaggertype:"array,string"`
	Plain   snowflake.ID           `json:"plain" swaggertype:"string"`
	Null    snowflake.NullID       `json:"null" swaggertype:"string"`
}

func (User) IDForm() snowflake.Form { return snowflake.Prefixed("usr") }

// @Success	200	{object}	User
// @Router		/me [get]
func me() {}
