package remote

import (
	"context"
	"io"
	"net/http"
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

	// Setting sends s, which may be empty, to a subresource of the bucket, such as
	// "lifecycle". It returns what [ReadSetting] makes of the reply.
	Setting(ctx context.Context, method, name string, s Setting) (Setting, error)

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

// A Setting is a part of a bucket's configuration, as raw XML. A PUT replaces all of a
// bucket's rules, so they must not pass through a client's types, which drop the
// elements that they do not know.
type Setting struct {
	XML    []byte
	Header http.Header
}

// ReadSetting reads and closes a reply. An error reply gives a [*Refusal].
func ReadSetting(reply *http.Response) (Setting, error) {
	const maxSize = 8 << 20 // S3 allows 1,000 rules
	if reply.StatusCode >= 300 {
		return Setting{}, ReadRefusal(reply)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(io.LimitReader(reply.Body, maxSize))
	return Setting{text, reply.Header}, err
}
