package idprovider

import (
	"context"
	"unsafe"

	"github.com/pgsnow/pgsnow/snowflake"
)

// NextKey is [Provider.Next] for the key of an entity:
//
//	id, err := idprovider.NextKey[User](ctx, ids)
//
// One provider serves every entity, so no two keys share an ID. If the entity's
// mask is not set yet, the error is a [snowflake.ErrInvalidForm].
func NextKey[T snowflake.Entity](ctx context.Context, p *Provider) (snowflake.Key[T], error) {
	id, err := p.Next(ctx)
	if err != nil {
		return "", err
	}
	return snowflake.KeyOf[T](id)
}

// FillKeys is [Provider.Fill] for the keys of an entity. It takes a [snowflake.Keys] too.
// After an error every key in dst is empty.
func FillKeys[T snowflake.Entity](ctx context.Context, p *Provider, dst []snowflake.Key[T]) error {
	ids := make([]snowflake.ID, len(dst))
	err := p.Fill(ctx, ids)
	for i := 0; i < len(ids) && err == nil; i++ {
		dst[i], err = snowflake.KeyOf[T](ids[i])
	}
	if err != nil {
		clear(dst)
	}
	return err
}

// Next is [NextKey] for a [snowflake.Of].
func Next[T snowflake.Entity](ctx context.Context, p *Provider) (key snowflake.Of[T], err error) {
	key.ID, err = p.engine.Next(ctx) // written so that the compiler inlines it
	return
}

// Fill is [FillKeys] for keys that are a [snowflake.Of]. It takes a [snowflake.ListOf] too.
func Fill[T snowflake.Entity](ctx context.Context, p *Provider, dst []snowflake.Of[T]) error {
	// In memory a key is its ID and nothing else, so the provider fills dst in place.
	return p.Fill(ctx, unsafe.Slice((*snowflake.ID)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst)))
}
