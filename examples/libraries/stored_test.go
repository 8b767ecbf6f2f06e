package libraries

import (
	"bytes"
	"testing"

	"github.com/go-viper/mapstructure/v2"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

// BSON and mapstructure have stored an Of by its field, also when told to go by json tags.
func TestWhatWasStoredThroughOfStillLoads(t *testing.T) {
	t.Parallel()
	stored := message{"owner.id", int64(ann)}.document()
	for _, tag := range []string{"", "json"} {
		var fromBSON, fromMap fields[of]
		decoder := bson.NewDecoder(bson.NewDocumentReader(bytes.NewReader(must.Get(bson.Marshal(stored)))))
		if tag == "json" {
			decoder.UseJSONStructTags()
		}
		must.OK(t, decoder.Decode(&fromBSON))
		must.OK(t, must.Get(mapstructure.NewDecoder(&mapstructure.DecoderConfig{TagName: tag, Result: &fromMap})).Decode(stored))
		if fromBSON.Owner.ID != ann || fromMap.Owner.ID != ann {
			t.Errorf("by the tag %q: loaded %d from BSON and %d from a map", tag, fromBSON.Owner.ID, fromMap.Owner.ID)
		}
	}
}
