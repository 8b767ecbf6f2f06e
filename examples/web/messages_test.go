package web

import (
	"bytes"
	"errors"
	"testing"

	"github.com/jinzhu/copier"
	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/proto"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/examples/web/userpb"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestProtobuf(t *testing.T) {
	users := setup(t)
	for _, user := range []entity.User{users.ann, users.bob} {
		message := &userpb.User{Id: user.ID.String()}
		if user.Manager != nil {
			message.Manager = new(user.Manager.String())
		}

		var received userpb.User
		must.OK(t, proto.Unmarshal(must.Get(proto.Marshal(message)), &received))
		id, err := snowflake.ParseOf[entity.User](received.GetId())
		must.OK(t, err)
		if found := must.Get(users.get(t.Context(), id)); found.Name != user.Name || (received.Manager == nil) != (found.Manager == nil) {
			t.Errorf("sent %v, found %v", message, found)
		}
	}
	if _, err := snowflake.ParseOf[entity.User](new(userpb.User).GetId()); !errors.Is(err, snowflake.ErrInvalidID) {
		t.Errorf("a field that was not set: %v", err)
	}
}

var sample = entity.UserID{ID: 1541815603606036480}

func TestMessagePack(t *testing.T) {
	data := must.Get(msgpack.Marshal(entity.User{ID: sample}))
	var got entity.User
	if err := msgpack.Unmarshal(data, &got); err != nil || got != (entity.User{ID: sample}) || !bytes.Contains(data, []byte(sample.String())) {
		t.Errorf("wrote %q, read %v, %v", data, got, err)
	}
}

func TestCopierNeedsConverters(t *testing.T) {
	var text struct{ ID string }
	must.OK(t, copier.CopyWithOption(&text, entity.User{ID: sample}, copier.Option{Converters: []copier.TypeConverter{{
		SrcType: entity.UserID{}, DstType: copier.String,
		Fn: func(key any) (any, error) { return key.(entity.UserID).String(), nil },
	}}}))
	if text.ID != sample.String() {
		t.Errorf("with a converter: %q", text.ID)
	}

	var number struct{ ID int64 }
	must.OK(t, errors.Join(copier.Copy(&text, entity.User{ID: sample}), copier.Copy(&number, entity.User{ID: sample})))
	if text.ID == sample.String() || number.ID != sample.ID.Int64() {
		t.Errorf("without one: %q and %d; the guide's warning is out of date", text.ID, number.ID)
	}
}
