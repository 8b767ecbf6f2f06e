package rolling

import (
	"context"
	"time"

	"github.com/pgsnow/pgsnow/scope"
)

// A Presence is a store that can say who was active. The exact stores, the
// Redis bitmap and the buffer are; sketches and InfluxDB are not.
type Presence interface {
	Store

	// Seen reports whether key is one of those that Count would count. Where
	// that count is [Partial], false may mean that the event was not kept.
	Seen(ctx context.Context, s scope.Scope, key Key, window time.Duration) (bool, error)

	// SeenMany is Seen for each of keys, in one round trip.
	SeenMany(ctx context.Context, s scope.Scope, keys []Key, window time.Duration) ([]bool, error)
}

// A Forgetter is a store that can take an ID out again. Every [Presence] of this
// module is one.
type Forgetter interface {
	Store

	// Forget removes every event of keys from s, as for a sign-out. The global
	// scope still counts a key that another namespace holds. If s is global, the
	// keys leave all namespaces of its app and group, as for an erasure.
	//
	// An event that is added later counts again, whatever its time. After an
	// error the work may be half done: call Forget again.
	Forget(ctx context.Context, s scope.Scope, keys ...Key) error
}
