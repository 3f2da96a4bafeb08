package remote

import (
	"context"
	"io"
	"time"

	"github.com/pannier/pannier/store"
)

// A Driver is one S3 client. Each of its calls makes one request, with no
// retries, on a key that includes the store's prefix. It reports a server's
// error reply as a [*Refusal].
type Driver interface {
	Put(ctx context.Context, key string, u Upload) (etag string, err error)
	// Get sends byteRange as the Range header, unless it is empty.
	Get(ctx context.Context, key, byteRange string) (Download, error)
	Head(ctx context.Context, key string) (store.Info, error)
	// ListPage takes an empty cursor for the first page, and returns an empty
	// one with the last.
	ListPage(ctx context.Context, prefix, cursor string) (page []store.Info, next string, err error)
	Delete(ctx context.Context, key string) error

	GetRules(ctx context.Context) (RuleConfig, error)
	PutRules(ctx context.Context, c RuleConfig) error
	DeleteRules(ctx context.Context) error
	// GetVersioning returns "Enabled", "Suspended" or, if it was never on, "".
	GetVersioning(ctx context.Context) (string, error)

	// GetSignedV2 asks for an object with signature version 2, and discards it.
	// Only [Probe.HostIsRewritten] uses it.
	GetSignedV2(ctx context.Context, key string) error
	// ForgetCredentials makes the next request fetch its credentials anew.
	ForgetCredentials()
	// Endpoint returns the server's URL, or "" for AWS's own.
	Endpoint() string
}

// An Upload is the content and conditions of a PUT.
type Upload struct {
	Body      io.ReadSeeker
	Size      int64
	Checksums store.Checksums
	IfAbsent  bool // send If-None-Match: *
}

// A Download is the reply to a GET.
type Download struct {
	Body         io.ReadCloser
	Length       int64
	ContentRange string
	ETag         string
	Modified     time.Time
}
