package idprovider_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

type invoice struct{}

func (invoice) IDForm() snowflake.Form { return snowflake.Prefixed("inv") }

func TestTypedKeysAreTheProvidersIDs(t *testing.T) {
	ctx := t.Context()
	typed, plain := must.Get(idprovider.NewFake(idprovider.FakeConfig{})), must.Get(idprovider.NewFake(idprovider.FakeConfig{}))
	const n = 5000
	keys, want := make(snowflake.ListOf[invoice], n+2), make([]snowflake.ID, n+2) // the last stays zero
	keys[0], want[0] = must.Get(idprovider.Next[invoice](ctx, typed)), plain.MustNext()
	must.OK(t, idprovider.Fill(ctx, typed, keys[1:n+1]))
	must.OK(t, plain.Fill(ctx, want[1:n+1]))
	must.OK(t, idprovider.Fill[invoice](ctx, typed, nil))
	if !slices.EqualFunc(keys, want, func(key snowflake.Of[invoice], id snowflake.ID) bool { return key.ID == id }) {
		t.Errorf("the keys are not the IDs: %v and %v first", keys[:2], want[:2])
	}

	if allocations := testing.AllocsPerRun(100, func() {
		keys[0] = must.Get(idprovider.Next[invoice](ctx, typed))
		must.OK(t, idprovider.Fill(ctx, typed, keys[:10]))
	}); allocations != 0 {
		t.Errorf("minting allocates %v times", allocations)
	}

	must.OK(t, errors.Join(typed.Close(), plain.Close()))
	if key, err := idprovider.Next[invoice](ctx, typed); !errors.Is(err, idprovider.ErrClosed) || !key.IsZero() {
		t.Errorf("Next after Close: %v, %v", key, err)
	}
	if err := idprovider.Fill(ctx, typed, keys); !errors.Is(err, idprovider.ErrClosed) || !keys[1].IsZero() {
		t.Errorf("Fill after Close: %v, %v", keys[1], err)
	}
}

type maskless struct{}

func (maskless) IDForm() snowflake.Form { return snowflake.Masked("usr", nil) }

func TestKeysAreTheProvidersIDs(t *testing.T) {
	ctx := t.Context()
	typed, plain := must.Get(idprovider.NewFake(idprovider.FakeConfig{})), must.Get(idprovider.NewFake(idprovider.FakeConfig{}))
	keys := make(snowflake.Keys[User], 5000)
	keys[0] = must.Get(idprovider.NextKey[User](ctx, typed))
	must.OK(t, idprovider.FillKeys(ctx, typed, keys[1:]))
	must.OK(t, idprovider.FillKeys[User](ctx, typed, nil))
	for i, key := range keys {
		if want := snowflake.MustKeyOf[User](plain.MustNext()); key != want {
			t.Fatalf("key %d is %s, want %s", i, key, want)
		}
	}

	if key, err := idprovider.NextKey[maskless](ctx, typed); !errors.Is(err, snowflake.ErrInvalidForm) || key != "" {
		t.Errorf("NextKey without a mask: %q, %v", key, err)
	}
	stale := snowflake.Keys[maskless]{"a", "b"}
	if err := idprovider.FillKeys(ctx, typed, stale); !errors.Is(err, snowflake.ErrInvalidForm) || stale[1] != "" {
		t.Errorf("FillKeys without a mask: %q, %v", stale, err)
	}

	must.OK(t, errors.Join(typed.Close(), plain.Close()))
	if key, err := idprovider.NextKey[User](ctx, typed); !errors.Is(err, idprovider.ErrClosed) || key != "" {
		t.Errorf("NextKey after Close: %q, %v", key, err)
	}
	if err := idprovider.FillKeys(ctx, typed, keys); !errors.Is(err, idprovider.ErrClosed) || keys[1] != "" {
		t.Errorf("FillKeys after Close: %q, %v", keys[1], err)
	}
}
