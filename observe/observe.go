// Package observe is the hook through which Pannier reports what it does, for
// metrics. Events hold no content, ids, tenants or sessions, so every field
// is safe as a metric label. It imports only errcode.
package observe

import (
	"time"

	"github.com/pannier/pannier/errcode"
)

// A Kind says what an [Event] reports. Later releases may add kinds.
type Kind string

// The kinds of event, each with the values its Name takes.
const (
	// Request is one finished backend call, its retries included: "create",
	// "get", "stat", "list" or "delete".
	Request Kind = "request"
	// Duplicate is a write that uploaded nothing: "attachments" or "spills".
	Duplicate Kind = "duplicate"
	// Copy is a write that renewed or repaired content: "attachments" or "spills".
	Copy Kind = "copy"
	// Damage is an object that failed verification, even if a sound copy then
	// served the call: "attachments" or "spills".
	Damage Kind = "damage"
	// CacheHit is a lookup served from memory: "attachments", "indexes" or "fitted".
	CacheHit Kind = "cache_hit"
	// CacheMiss is a lookup that had to load. Its names are those of CacheHit.
	CacheMiss Kind = "cache_miss"
	// Wait is the time that one conversion of an image waited for memory: "pixels".
	Wait Kind = "wait"
)

// An Event is one thing that happened.
type Event struct {
	Kind Kind
	Name string

	Duration time.Duration // of a Request or a Wait

	// The rest is set for a Request only.
	Bytes int64        // of object data sent or received
	Code  errcode.Code // empty for success, cancellation, "missing" and "exists"
}

// A Hook receives events. It is called from many goroutines and must not block.
type Hook func(Event)

// Emit calls h with e, unless h is nil.
func (h Hook) Emit(e Event) {
	if h != nil {
		h(e)
	}
}
