package remote

import (
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const noSuchKey = "NoSuchKey"

// A Refusal is a server's error reply.
type Refusal struct {
	Status int
	Code   string // the S3 error code, if the reply had one
	Err    error

	NoBody     bool
	Region     string        // the bucket's true region, if the reply named it
	RetryAfter time.Duration // the pause that the server asked for, if any
}

// NewRefusal returns what the status and headers of an error reply say. The
// caller adds the code, which is in the body.
func NewRefusal(reply *http.Response, err error) *Refusal {
	r := &Refusal{
		Status: reply.StatusCode, Err: err,
		NoBody: reply.ContentLength == 0, Region: reply.Header.Get("X-Amz-Bucket-Region"),
	}
	after := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		r.RetryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		r.RetryAfter = time.Until(date)
	}
	return r
}

// ReadRefusal reads and closes an error reply. It returns a [*Refusal], unless the body breaks off.
func ReadRefusal(reply *http.Response) error {
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, 64<<10))
	if err != nil {
		return err
	}
	var e struct{ Code, Message string }
	_ = xml.Unmarshal(body, &e) // a proxy's reply has no code
	r := NewRefusal(reply, errors.New(reply.Status+": "+e.Code+" "+e.Message))
	r.Code = e.Code
	return r
}

func (r *Refusal) Error() string { return r.Err.Error() }

// refusal returns the reply behind err, or a zero one if there was none.
func refusal(err error) *Refusal {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r
	}
	return &Refusal{}
}

func (r *Refusal) is(codes ...string) bool { return slices.Contains(codes, r.Code) }

func (r *Refusal) notImplemented() bool {
	return r.Status == http.StatusNotImplemented || r.is("NotImplemented")
}

// transient reports whether the same request may succeed a little later.
func (r *Refusal) transient() bool {
	switch r.Status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	// KMS and STS throttle with status 400.
	return r.Status >= 500 && !r.notImplemented() && !r.full() || strings.Contains(r.Code, "Throttl") ||
		r.is("RequestTimeout", "SlowDown", "IncompleteBody") || r.checksumMismatch()
}

// checksumMismatch reports whether the server found an upload to differ from
// its checksums. InvalidDigest is Garage's word for that.
func (r *Refusal) checksumMismatch() bool {
	return r.is("BadDigest", "InvalidDigest", "XAmzContentSHA256Mismatch")
}

func (r *Refusal) full() bool {
	return r.Status == http.StatusInsufficientStorage || r.is("QuotaExceeded", "XMinioAdminBucketQuotaExceeded")
}

func (r *Refusal) expiredToken() bool { return r.is("ExpiredToken", "TokenRefreshRequired") }

// badSignature reports whether the server computed another signature than the
// client did: either the secret key is wrong, or the request changed on its way.
func (r *Refusal) badSignature() bool {
	return r.is("SignatureDoesNotMatch") || r.deniedWith("Invalid signature")
}

// badCredentials reports whether the credentials were rejected, as opposed to
// lacking one permission.
func (r *Refusal) badCredentials() bool {
	return r.Status == http.StatusUnauthorized || r.expiredToken() || r.badSignature() ||
		r.is("InvalidAccessKeyId", "InvalidToken", "InvalidTokenId") || r.deniedWith("No such key")
}

// deniedWith is for Garage, which has one code for all denials and gives the
// reason in the message.
func (r *Refusal) deniedWith(reason string) bool {
	return r.is("AccessDenied") && strings.Contains(r.Error(), "Forbidden: "+reason)
}
