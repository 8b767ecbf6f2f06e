package redisstore

import (
	"cmp"
	"context"
	"embed"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
)

//go:embed lua
var lua embed.FS

var (
	claimScript  = script("claim")
	addScript    = script("add")
	assignScript = script("bitmap", "dictionary", "assign")
	markScript   = script("bitmap", "dictionary", "mark")
	countScript  = script("bitmap", "window", "count")
	findScript   = script("bitmap", "window", "find")
	clearScript  = script("bitmap", "window", "clear")
)

// script joins files of the lua folder into one script.
func script(names ...string) *redis.Script {
	var source []byte
	for _, name := range names {
		part, err := lua.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err) // the names are constants
		}
		source = append(source, part...)
	}
	return redis.NewScript(string(source))
}

// A call is what one run of a script is given.
type call struct {
	keys []string
	args []any
}

// addID adds an ID to the arguments, after the name of its bucket.
func (c *call) addID(key rolling.Key) {
	c.args = append(c.args, bucketName(int(rule.Bucket(key))), member(key))
}

// run makes calls in one round trip, and returns a reply or an error for each.
func (b *base) run(ctx context.Context, script *redis.Script, calls []call) []*redis.Cmd {
	replies := make([]*redis.Cmd, len(calls))
	for _, eval := range []func(context.Context, redis.Scripter, []string, ...any) *redis.Cmd{script.EvalSha, script.Eval} {
		pipe := b.client.Pipeline()
		for i, c := range calls {
			if replies[i] == nil || redis.HasErrorPrefix(replies[i].Err(), "NOSCRIPT") {
				replies[i] = eval(ctx, pipe, c.keys, c.args...)
			}
		}
		_, err := pipe.Exec(ctx)
		for _, reply := range replies {
			if reply.Val() == nil { // go-redis 9.7 leaves a command that it could not send without an error
				reply.SetErr(cmp.Or(reply.Err(), err))
			}
		}
	}
	return replies
}

// firstOutage returns the first error of batches that no reply of the server explains.
// Further writes would only wait for the same one.
func firstOutage(batches []remote.Batch) error {
	for _, b := range batches {
		_, refused := errors.AsType[redis.Error](b.Err)
		if b.Err != nil && !refused && !errors.Is(b.Err, rolling.ErrInvalidConfig) {
			return b.Err
		}
	}
	return nil
}
