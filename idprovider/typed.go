package idprovider

import (
	"context"
	"unsafe"

	"github.com/pgsnow/pgsnow/snowflake"
)

// Next is [Provider.Next] for the key of an entity:
//
//	id, err := idprovider.Next[User](ctx, ids)
//
// One provider serves every entity, so no two keys share an ID.
func Next[T snowflake.Entity](ctx context.Context, p *Provider) (key snowflake.Of[T], err error) {
	key.ID, err = p.engine.Next(ctx) // written so that the compiler inlines it
	return
}

// Fill is [Provider.Fill] for the keys of an entity. It takes a [snowflake.ListOf] too.
func Fill[T snowflake.Entity](ctx context.Context, p *Provider, dst []snowflake.Of[T]) error {
	// In memory a key is its ID and nothing else, so the provider fills dst in place.
	return p.Fill(ctx, unsafe.Slice((*snowflake.ID)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst)))
}
