package web

import (
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestGoRedis(t *testing.T) {
	users, ctx := setup(t), t.Context()
	cache := redis.NewClient(&redis.Options{ContextTimeoutEnabled: true, ReadTimeout: -1,
		Addr: pgtest.Daemon(t, "redis-server", func(_ *localpg.Sandbox, port int) []string {
			return []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", ""}
		})})
	defer cache.Close()
	key := users.bob.ID

	var got entity.UserID
	must.OK(t, cache.Set(ctx, "session", key, 0).Err())
	must.OK(t, cache.Get(ctx, "session").Scan(&got))
	if stored := cache.Get(ctx, "session").Val(); stored != key.String() || must.Get(users.get(ctx, got)).Name != "bob" {
		t.Errorf("stored %s, and read %v", stored, got)
	}

	var online []entity.UserID
	must.OK(t, cache.SAdd(ctx, "online", users.ann.ID, key).Err())
	must.OK(t, cache.SMembers(ctx, "online").ScanSlice(&online))
	if slices.SortFunc(online, entity.UserID.Compare); !slices.Equal(online, []entity.UserID{users.ann.ID, key}) {
		t.Errorf("the set holds %v", online)
	}

	type hash struct {
		User entity.UserID `redis:"user"`
	}
	var fields hash
	must.OK(t, cache.HSet(ctx, "hash", hash{key}).Err())
	must.OK(t, cache.HGetAll(ctx, "hash").Scan(&fields))
	if stored := cache.HGet(ctx, "hash", "user").Val(); stored != key.String() || fields.User != key {
		t.Errorf("the hash holds %s, read as %v", stored, fields)
	}

	// A plain ID goes as its text.
	id := key.ID
	must.OK(t, cache.Set(ctx, "plain", id.String(), 0).Err())
	if got, err := snowflake.Parse(cache.Get(ctx, "plain").Val()); got != id || cache.Set(ctx, "plain", id, 0).Err() == nil {
		t.Errorf("read %v, %v; or go-redis takes an ID, and the guide can drop its recipe", got, err)
	}
}
