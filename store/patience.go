package store

import (
	"context"
	"time"
)

// TurnPatience is the patience of the work that a conversation's turn waits for.
// Even if two nodes must each discover an outage, a turn loses under five seconds.
const TurnPatience = 2 * time.Second

type patienceKey struct{}

// WithPatience returns a context for calls that should fail rather than wait out an
// outage. Such a call fails with STORE_UNAVAILABLE once the store has shown no
// sign of life for d. After that, all calls with a patience fail at once until
// the store answers again. Unlike a deadline, it never cuts a transfer that is
// moving, or a slow request to a store that is up.
//
// A d of zero removes the patience of ctx, so that calls make all their attempts.
func WithPatience(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, max(d, 0))
}

// Patience returns what [WithPatience] set, or zero. A [Backend] that reaches
// its store over a network should honour it.
func Patience(ctx context.Context) time.Duration {
	d, _ := ctx.Value(patienceKey{}).(time.Duration)
	return d
}
