package store

import (
	"context"
	"time"
)

// A RuleKeeper is a [Backend] in a bucket that can expire objects by itself.
//
// The caller guarantees that it changes one store's rules one call at a time, and that
// each prefix passes [CheckPrefix]. The backend owes STORE_DENIED if the credentials may
// not read the settings, and never an empty answer: the caller would then lengthen an
// age past a rule that it cannot see.
type RuleKeeper interface {
	// Rules returns the bucket's lifecycle rules that can reach this backend's
	// objects, whoever made them. A server without such rules has none.
	Rules(ctx context.Context) ([]Rule, error)

	// SetRules gives each key prefix in days one rule of this backend's own,
	// which expires its objects after that many days; 0 removes the rule. Every
	// other rule and setting of the bucket stays as it was. It returns once Rules
	// shows the change.
	SetRules(ctx context.Context, days map[string]int) error

	// Versioned reports whether the bucket has, or has had, versioning on. If
	// so, deleted objects may live on as old versions.
	Versioned(ctx context.Context) (bool, error)
}

// A Rule is what one of a bucket's lifecycle rules does to a backend's objects.
type Rule struct {
	ID string `json:"id"`
	// Prefix starts the keys that the rule reaches, as the backend names them.
	// It is empty for a rule on the whole store, or on more than the store.
	Prefix string `json:"prefix"`

	// Objects become unreadable at the age of Days, or all of them from Date
	// on. With neither, the rule concerns old versions only, or is Unknown.
	Days int       `json:"days,omitzero"`
	Date time.Time `json:"date,omitzero"`
	// Partial is set if the rule does not delete all it reaches: it picks
	// objects by size, or moves them to an archive, where they cannot be read.
	Partial bool `json:"partial,omitzero"`
	// OldVersionDays is how long a versioned bucket keeps what was deleted; 0
	// if the rule does not say.
	OldVersionDays int `json:"oldVersionDays,omitzero"`

	// Unknown is set if the rule has parts that Pannier cannot read, such as a
	// provider's own elements. It may then do more, or less, than the fields say.
	Unknown bool `json:"unknown,omitzero"`

	Disabled bool `json:"disabled,omitzero"`
	Own      bool `json:"own"` // [RuleKeeper.SetRules] replaces it
}
