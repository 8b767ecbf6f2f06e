package idprovider_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/snowflake"
)

// A service takes its secret from the environment, and checks the error.
var mask, _ = snowflake.ParseMask("000102030405060708090a0b0c0d0e0f")

type User struct{ ID snowflake.Key[User] }

func (User) IDForm() snowflake.Form { return snowflake.Masked("usr", mask) }

func ExampleNextKey() {
	ctx := context.Background()
	ids, err := idprovider.NewFake(idprovider.FakeConfig{}) // in a service, idprovider.New
	if err != nil {
		log.Fatal(err)
	}
	defer ids.Close()

	id, err := idprovider.NextKey[User](ctx, ids)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("in JSON, URLs and logs:", id)
	plain, _ := id.ID() // a key that was just minted has one
	fmt.Println("in the database:", plain)

	_, err = snowflake.ParseKey[User]("ord_4ck4e085gmgmg6pxq6bgadnj7s")
	fmt.Println(err)
	// Output:
	// in JSON, URLs and logs: usr_5mw56vfjx40raf3p5xqjxr0c9v
	// in the database: 836006280026914816
	// invalid ID: it starts with ord_; want usr_ and 26 characters
}
