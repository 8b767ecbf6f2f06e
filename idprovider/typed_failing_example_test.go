package idprovider_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/pgsnow/pgsnow/snowflake"
)

type minter interface {
	Next(context.Context) (snowflake.ID, error) // as *idprovider.Provider has it
}

func newUser(ctx context.Context, ids minter) (user User, err error) {
	id, err := ids.Next(ctx)
	if err != nil {
		return user, fmt.Errorf("new user: %w", err)
	}
	user.ID, err = snowflake.KeyOf[User](id)
	return user, err
}

type failingMinter struct{ err error }

func (m failingMinter) Next(context.Context) (snowflake.ID, error) { return 0, m.err }

// Code that mints through an interface of its own can be tested with any error.
func Example_failingMinter() {
	_, err := newUser(context.Background(), failingMinter{errors.New("the database is down")})
	fmt.Println(err)
	// Output: new user: the database is down
}
