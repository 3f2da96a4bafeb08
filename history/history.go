// Package history keeps big bytes out of a conversation's log, and builds each
// request to the model from it. Call [Store.Stow] on what goes into the log, and
// [Store.Restore] on what goes to the model.
//
// Both take a JSON document, or a stream of them as in JSON Lines: a request
// body, a list of messages, one message, an MCP tool result, or a checkpoint
// that holds any of these. They know the formats of the main providers and agent
// frameworks, and keep every byte that they have no reason to change.
//
// Every request takes one path, whether it starts here, in package message or in
// the MCP wrapper: find its slots and results (internal/dialect), plan their forms
// (settle.go) and the cuts (internal/cut), and write them (write.go). fit.go runs it.
//
// The package imports attachment and spill, and no backend or SDK.
package history

import (
	"cmp"
	"errors"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
)

// MaxBytes is the size of the largest document, 1 GiB. One may also have 1,000 levels,
// about 33 million JSON values, and 100,000 images and files. Past any of these limits,
// a call fails with MESSAGE_INVALID before it makes a request.
const MaxBytes = jsonindex.MaxBytes

// Options set up a [Store]. The zero value gives the defaults.
type Options struct {
	// CacheBytes bounds the attachments that are kept ready to send: 128 MiB by
	// default, and negative for no cache.
	CacheBytes int64

	// Base64CacheBytes is the part of CacheBytes that holds base64, which is quick
	// to make again: a third by default, and negative for none. The rest holds
	// converted images, which are not.
	Base64CacheBytes int64

	// CacheAge is how long an entry is kept after its last use: 15 minutes by default.
	CacheAge time.Duration

	// DecodeMemory bounds the memory that all conversions together may use for
	// pixels: 512 MiB by default. Those that do not fit wait their turn, and
	// one that needs more than all of it runs alone.
	DecodeMemory int64

	// DecodeLimit, unless it is 0, is the most that one conversion may use. An
	// image is made smaller than the model allows to stay within it, and becomes
	// a note if that is not enough. Give every node the same value.
	DecodeLimit int64

	// LoadMemory, unless it is 0, bounds the originals that all requests together
	// hold while they fetch and convert them. Each counts twice its size.
	LoadMemory int64

	Now  func() time.Time // time.Now by default
	Hook observe.Hook
}

// A Store stows and restores one tenant's histories. It has no state but caches, so
// any node builds the same request. It is safe for concurrent use.
type Store struct {
	attachments *attachment.Store
	spills      *spill.Store

	converter *convert.Converter
	saved     *cache.Cache[struct{}] // inline images that a restore has lately stored
}

// New returns a store over one tenant's attachments and spills. Either may be nil
// for a host that has none; a call that needs it then fails with STORE_MISCONFIGURED.
func New(attachments *attachment.Store, spills *spill.Store, o Options) *Store {
	if o.CacheAge = cmp.Or(o.CacheAge, cache.DefaultAge); o.Now == nil {
		o.Now = time.Now
	}
	saved := cache.New(cache.Config[struct{}]{MaxBytes: 4 << 20, MaxAge: o.CacheAge, Now: o.Now})
	return &Store{attachments, spills, convert.New(convert.Options(o)), saved}
}

// With returns a store over other attachments and spills, such as another tenant's.
// It is cheap. The two draw on the same memory bounds, and tenants never share a
// cache entry.
func (s *Store) With(attachments *attachment.Store, spills *spill.Store) *Store {
	return &Store{attachments, spills, s.converter, s.saved}
}

func errNoStore(kind string) error {
	return errcode.New(errcode.StoreMisconfigured, "no %s store is configured; set one up, or send only text", kind)
}

// messageOf returns an error's text without its code or cause.
func messageOf(err error) string {
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		return coded.Message
	}
	return err.Error()
}

func invalid(format string, args ...any) error {
	return errcode.New(errcode.MessageInvalid, format, args...)
}
