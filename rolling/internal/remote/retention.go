package remote

import (
	"context"

	"github.com/pgsnow/pgsnow/rolling/internal/rule"
)

// A Claim records that some counter needs the store to keep events for Retention.
// The counters that share a store follow three rules:
//
//  1. Before it writes or deletes, a counter reads the claims and makes its own.
//  2. It then keeps events for the longest retention that is claimed.
//  3. A claim lapses once all that its counter wrote has expired.
//
// So no counter deletes what another needs, and each claim vouches for the events
// that are after its Since and within its Retention. All are in microseconds.
type Claim struct {
	Retention int64
	Since     int64 // earlier events may have been lost before the claim was made
	Until     int64 // when it lapses, unless it is renewed
}

// completeAfter returns the time after which the store has lost no event. A store
// with no claims is new, or holds what v0.1 wrote: that is taken as whole.
func completeAfter(claims []Claim, now int64) int64 {
	if len(claims) == 0 {
		return rule.MinTime
	}
	after := int64(rule.MaxTime)
	for _, c := range claims {
		after = min(after, max(c.Since, now-c.Retention))
	}
	return after
}

// Moment reads the clock for a call that deletes. What has expired by the result
// is of no use to any counter.
func (st *Store) Moment(ctx context.Context) (rule.Moment, error) {
	m, err := st.Rule.Moment()
	if err != nil {
		return m, err
	}
	return st.hold(ctx, m)
}

// hold makes or renews this counter's claim, and returns m lengthened to suit the others.
func (st *Store) hold(ctx context.Context, m rule.Moment) (rule.Moment, error) {
	if st.Server.Claim == nil {
		return m, nil
	}
	claims, err := st.Server.Claims(ctx)
	if err != nil {
		return m, err
	}
	retention := m.Now - m.Expired
	needed := m.Limit + retention
	// The eighth more spares most calls a renewal.
	own := Claim{Retention: retention, Since: completeAfter(claims, m.Now), Until: needed + retention/8}
	if st.Server.ExpiryIsFixed && len(claims) > 0 {
		own.Since = m.Limit
	}
	current, anyLapsed := false, false
	for _, c := range claims {
		if c.Retention >= retention {
			own.Since = min(own.Since, c.Since)
		}
		if c.Retention == retention {
			current = c.Until >= needed
		}
		anyLapsed = anyLapsed || c.Until < m.Now
	}
	m = lengthen(m, claims)
	if current && !anyLapsed {
		return m, nil
	}
	return m, st.Server.Claim(ctx, own, m.Now)
}

// lengthen moves m.Expired back to suit every claim that has not lapsed.
func lengthen(m rule.Moment, claims []Claim) rule.Moment {
	for _, c := range claims {
		if c.Until >= m.Now {
			m.Expired = min(m.Expired, m.Now-c.Retention)
		}
	}
	return m
}
