// Package store defines what Pannier needs from a place that holds bytes. No
// policy lives here: a backend stores, returns, lists and deletes objects, and
// knows nothing of what they hold. It imports only errcode.
//
// The implementations are in the packages fs, s3 and minio below this one, and
// storetest checks any other.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"
)

var (
	// ErrNotFound means that the store was reached and holds no such key. A
	// missing bucket, a denial or an outage is never ErrNotFound.
	ErrNotFound = errors.New("no such object")

	// ErrExists means that the key is taken. It does not say how old the object
	// is, or that its bytes are undamaged.
	ErrExists = errors.New("object exists")
)

// A Backend holds objects under keys. Package storetest checks one.
//
// The caller guarantees that no key is a folder of another, that it replaces only the
// retention policy, and that a [Body] stays unchanged until the call returns.
//
// The backend owes the caller:
//
//   - Its methods are safe for concurrent use, and each sees the effect of every call
//     that has returned, in any process. Content is lost if a listing lags.
//   - It fails only with [ErrNotFound], [ErrExists], the context's own error, or an
//     errcode error with a STORE_ code. It makes any retries itself.
//   - It refuses a key that fails [CheckKey], and a prefix that fails [CheckPrefix].
//   - If it uses a network, it heeds the context's [Patience].
//
// A store that has more to manage is also a [RuleKeeper] or a [TempCleaner]. Package
// lifecycle finds those by type assertion, so a wrapper must pass their methods on.
type Backend interface {
	// Create stores body durably, whole or not at all. If the key is taken it
	// returns ErrExists, which may also follow a retry of its own lost reply.
	// A server that cannot refuse a taken key may replace the object instead, as
	// the caller then writes the same content. The body is not read after Create returns.
	Create(ctx context.Context, key string, body Body) error

	// Replace stores body durably, whether or not the key is taken. Readers see
	// the old object or the new one, and never a part or a missing key.
	Replace(ctx context.Context, key string, body Body) error

	// Get returns the part of an object that lies in r (see [Range.Within]), which may
	// be empty, and the Info of the whole object. The caller closes the reader, and
	// verifies the bytes. A transfer that breaks is an error from Read, never an early io.EOF.
	Get(ctx context.Context, key string, r Range) (io.ReadCloser, Info, error)

	// Stat returns an object's Info, or ErrNotFound.
	Stat(ctx context.Context, key string) (Info, error)

	// List yields, in any order and in bounded memory, every object whose key
	// starts with prefix, which may end inside a name. An error ends the sequence.
	// The caller may stop early, and may write and delete meanwhile. Objects that
	// others put there are listed too, so a listed key need not pass CheckKey.
	List(ctx context.Context, prefix string) iter.Seq2[Info, error]

	// Delete removes an object. A missing one is not an error.
	Delete(ctx context.Context, key string) error
}

// A TempCleaner is a [Backend] whose interrupted writes can leave files that
// List does not show. A sweep removes them.
type TempCleaner interface {
	// CleanTemp removes those last written before the given time, and returns how
	// many it removed. In a dry run it only counts them. The caller gives a time a day
	// ago, so that writes in progress are safe, and several may call at once.
	CleanTemp(ctx context.Context, before time.Time, dryRun bool) (int, error)
}

// UnreadableFolders is the cause of the error that ends a listing which passed
// over some folders and yielded everything else. It maps the key prefix of each
// folder, or of the first hundred, to an error with a STORE_ code.
type UnreadableFolders map[string]error

// Error names the folders.
func (u UnreadableFolders) Error() string {
	return "cannot read " + strings.Join(slices.Sorted(maps.Keys(u)), ", ")
}

// Info describes an object.
type Info struct {
	Key      string
	Size     int64
	Modified time.Time // when it was written, by the store's clock, to the second or better

	// ETag changes whenever the object's bytes are rewritten with others. Only
	// List gives it, and a backend that has none leaves it empty.
	ETag string
}

// A Tally counts objects and their stored bytes.
type Tally struct {
	Objects int64 `json:"objects"`
	Bytes   int64 `json:"bytes"`
}

// A Range selects part of an object. The zero Range is all of it.
type Range struct {
	// Offset is the first byte wanted. A negative Offset asks for that many
	// bytes from the end, and Length is then ignored.
	Offset int64
	// Length is the most bytes wanted; 0 means up to the end.
	Length int64
}

// Within returns the part of r that lies in an object of the given size.
func (r Range) Within(size int64) (offset, length int64) {
	if r.Offset < 0 {
		offset = max(0, size+r.Offset)
		return offset, size - offset
	}
	offset = min(r.Offset, size)
	if r.Length > 0 {
		return offset, min(r.Length, size-offset)
	}
	return offset, size - offset
}
