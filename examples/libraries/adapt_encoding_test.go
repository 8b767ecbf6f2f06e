package libraries

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"testing"

	"github.com/fatih/structs"
	"github.com/fxamacker/cbor/v2"
	"github.com/go-viper/mapstructure/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jinzhu/copier"
	"github.com/pelletier/go-toml/v2"
	"github.com/redis/go-redis/v9"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertest"
	"github.com/vmihailenco/msgpack/v5"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.yaml.in/yaml/v3"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// withCodec adapts a pair of functions like those of encoding/json.
func withCodec[K either](marshal func(any) ([]byte, error), unmarshal func([]byte, any) error) (a adapter[K]) {
	a.read(func(m message, got *fields[K]) error { return unmarshal(must.Get(marshal(m.document())), got) })
	a.write(func(f fields[K]) (string, error) {
		data, err := marshal(f)
		var back fields[K]
		var untyped map[string]any
		if err = cmp.Or(err, unmarshal(data, &back), unmarshal(data, &untyped)); err == nil && !reflect.DeepEqual(back, f) {
			err = fmt.Errorf("it is read back as %v", back)
		}
		return fmt.Sprintf("%s", untyped), err
	})
	return a
}

// inBytes makes a codec's messages hold their text as bytes, as the codec itself writes a key.
func inBytes[K either](a adapter[K]) adapter[K] {
	read := a.reads[0]
	a.reads[0] = func(m message) (fields[K], error) {
		if text, ok := m.value.(string); ok {
			m.value = []byte(text)
		}
		return read(m)
	}
	return a
}

func withJSON[K either](*testing.T, *scene) adapter[K] {
	return withCodec[K](json.Marshal, json.Unmarshal)
}

func withYAML[K either](*testing.T, *scene) adapter[K] {
	return withCodec[K](yaml.Marshal, yaml.Unmarshal)
}

func withTOML[K either](*testing.T, *scene) adapter[K] {
	return withCodec[K](toml.Marshal, toml.Unmarshal)
}

func withBSON[K either](*testing.T, *scene) adapter[K] {
	return withCodec[K](bson.Marshal, bson.Unmarshal)
}

func withCBOR[K either](*testing.T, *scene) adapter[K] {
	return inBytes(withCodec[K](cbor.Marshal, cbor.Unmarshal))
}

func withMessagePack[K either](*testing.T, *scene) adapter[K] {
	return inBytes(withCodec[K](msgpack.Marshal, msgpack.Unmarshal))
}

func openRedis(t *testing.T) *redis.Client {
	t.Helper()
	cache := redis.NewClient(&redis.Options{ContextTimeoutEnabled: true, ReadTimeout: -1,
		Addr: pgtest.Daemon(t, "redis-server", func(_ *localpg.Sandbox, port int) []string {
			return []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", ""}
		})})
	t.Cleanup(func() { must.OK(t, cache.Close()) })
	return cache
}

func withRedis[K either](t *testing.T, _ *scene) (a adapter[K]) {
	cache, ctx := openRedis(t), t.Context()
	a.read(func(m message, got *fields[K]) error {
		must.OK(t, cache.Set(ctx, "value", m.value, 0).Err())
		if m.path != "owner" && m.path != "manager" {
			return errors.New("a value has no fields")
		}
		return cache.Get(ctx, "value").Scan(&got.Owner)
	})
	a.read(func(m message, got *fields[K]) error {
		must.OK(t, errors.Join(cache.Del(ctx, "hash").Err(), cache.HSet(ctx, "hash", m.path, m.value).Err()))
		return cache.HGetAll(ctx, "hash").Scan(got)
	})
	a.write(func(f fields[K]) (string, error) {
		err := errors.Join(cache.Del(ctx, "hash").Err(), cache.HSet(ctx, "hash", f).Err())
		return fmt.Sprint(cache.HGetAll(ctx, "hash").Val()), err
	})
	a.write(func(f fields[K]) (string, error) {
		err := cache.SAdd(ctx, "set", f.Owner, f.Manager).Err()
		return fmt.Sprint(cache.SMembers(ctx, "set").Val()), err
	})
	return a
}

// Kind makes fields the arguments of a River job.
func (fields[K]) Kind() string { return "fields" }

// rawJob is such a job from a program that puts in what it likes.
type rawJob map[string]any

func (rawJob) Kind() string { return "fields" }

func withRiver[K either](t *testing.T, s *scene) (a adapter[K]) {
	queue, ctx := openRiver(t, s.pool), t.Context()
	var worked fields[K]
	worker := rivertest.NewWorker(t, riverpgxv5.New(nil), &river.Config{Logger: quiet},
		river.WorkFunc(func(_ context.Context, job *river.Job[fields[K]]) error {
			worked = job.Args
			return nil
		}))
	a.read(func(m message, got *fields[K]) error {
		return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			_, err := worker.WorkJob(ctx, t, tx, must.Get(queue.InsertTx(ctx, tx, rawJob(m.document()), nil)).Job)
			*got = worked
			return err
		})
	})
	a.write(func(f fields[K]) (string, error) {
		return string(must.Get(queue.Insert(ctx, f, nil)).Job.EncodedArgs), nil
	})
	return a
}

// printout shows a map of fields as a program would send it on.
func printout(untyped map[string]any) (string, error) {
	data, err := json.Marshal(untyped)
	return string(data), err
}

func withMapstructure[K either](*testing.T, *scene) (a adapter[K]) {
	a.read(func(m message, got *fields[K]) error { return mapstructure.Decode(m.document(), got) })
	a.write(func(f fields[K]) (string, error) {
		var untyped map[string]any
		if err := mapstructure.Decode(f, &untyped); err != nil {
			return "", err
		}
		return printout(untyped)
	})
	return a
}

func withStructs[K either](*testing.T, *scene) (a adapter[K]) {
	a.write(func(f fields[K]) (string, error) { return printout(structs.Map(f)) })
	return a
}

// withCopier copies to and from the strings of a request's or an answer's own struct.
func withCopier[K either](*testing.T, *scene) (a adapter[K]) {
	a.read(func(m message, got *fields[K]) error {
		switch m.path {
		case "owner":
			return copier.Copy(got, struct{ Owner string }{m.text()})
		case "manager":
			return copier.Copy(got, struct{ Manager *string }{new(m.text())})
		}
		return errors.New("the request has no such field")
	})
	a.write(func(f fields[K]) (string, error) {
		var answer struct {
			Owner   string
			Manager *string
		}
		err := copier.Copy(&answer, f)
		return string(must.Get(json.Marshal(answer))), err
	})
	return a
}
