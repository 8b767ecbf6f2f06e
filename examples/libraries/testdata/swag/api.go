// Package api is what swag reads.
//
//	@title		Users
//	@version	1
package api

import "github.com/pgsnow/pgsnow/snowflake"

type User struct {
	ID      snowflake.Key[User]  `json:"id" swaggertype:"string"`
	Manager *snowflake.Key[User] `json:"manager" swaggertype:"string"`
	Reports snowflake.Keys[User] `json:"reports" swaggertype:"array,string"`
	Plain   snowflake.ID         `json:"plain" swaggertype:"string"`
	Null    snowflake.NullID     `json:"null" swaggertype:"string"`
}

func (User) IDForm() snowflake.Form { return snowflake.Prefixed("usr") }

// @Success	200	{object}	User
// @Router		/me [get]
func me() {}
