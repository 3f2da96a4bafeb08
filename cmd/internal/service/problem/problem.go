// Package problem turns an error into the service's reply: an HTTP status and a
// body as RFC 9457 describes. It holds the error codes that only the service
// has. Of Pannier's packages it imports errcode.
package problem

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/pannier/pannier/errcode"
)

// The codes that only the service has. Their text never changes.
const (
	Unauthorized        errcode.Code = "UNAUTHORIZED"          // no token, or a bad one
	Forbidden           errcode.Code = "FORBIDDEN"             // the token lacks a right
	BadRequest          errcode.Code = "BAD_REQUEST"           // a bad parameter or body
	UnknownRoute        errcode.Code = "UNKNOWN_ROUTE"         // no such path; missing content has other codes
	MethodNotAllowed    errcode.Code = "METHOD_NOT_ALLOWED"    // see the Allow header
	UnsupportedBody     errcode.Code = "UNSUPPORTED_BODY"      // its Content-Type or Content-Encoding
	RequestTooLarge     errcode.Code = "REQUEST_TOO_LARGE"     // trying again will not help
	PreconditionFailed  errcode.Code = "PRECONDITION_FAILED"   // If-Match names another ETag
	RangeNotSatisfiable errcode.Code = "RANGE_NOT_SATISFIABLE" // malformed, or past the end
	ClientTooSlow       errcode.Code = "CLIENT_TOO_SLOW"       // the body stopped coming
	Overloaded          errcode.Code = "OVERLOADED"            // try again
	Timeout             errcode.Code = "TIMEOUT"               // the work ran out of time
	Internal            errcode.Code = "INTERNAL"              // a fault of the service's own
)

// Codes lists the codes that each HTTP status stands for.
var Codes = map[int][]errcode.Code{
	http.StatusBadRequest: {
		BadRequest, errcode.AttachmentInvalidEncoding, errcode.AttachmentBadRef,
		errcode.SpillBadLocator, errcode.SpillBadRequest, errcode.MessageInvalid, errcode.CharsetUnknown,
	},
	http.StatusUnauthorized:       {Unauthorized},
	http.StatusForbidden:          {Forbidden, errcode.SpillForbidden},
	http.StatusNotFound:           {UnknownRoute, errcode.AttachmentNotFound, errcode.SpillNotFound},
	http.StatusMethodNotAllowed:   {MethodNotAllowed},
	http.StatusRequestTimeout:     {ClientTooSlow},
	http.StatusPreconditionFailed: {PreconditionFailed},
	http.StatusRequestEntityTooLarge: {
		RequestTooLarge, errcode.AttachmentTooMany, errcode.AttachmentBatchTooLarge, errcode.AttachmentTooLarge, errcode.SpillTooLarge,
	},
	http.StatusUnsupportedMediaType:         {UnsupportedBody, errcode.AttachmentUnsupportedType},
	http.StatusRequestedRangeNotSatisfiable: {RangeNotSatisfiable},
	http.StatusUnprocessableEntity: {
		errcode.AttachmentTooManyPixels, errcode.AttachmentTypeMismatch, errcode.AttachmentInvalidImage,
		errcode.QueryFailed, errcode.QueryTooCostly, errcode.MessageImagesNotAccepted,
	},
	http.StatusInternalServerError: {Internal, errcode.AttachmentDigestMismatch, errcode.SpillDigestMismatch},
	http.StatusBadGateway:          {errcode.StoreDenied, errcode.StoreMisconfigured},
	http.StatusServiceUnavailable:  {Overloaded, Timeout, errcode.StoreUnavailable},
}

// MediaType is the Content-Type of a [Problem].
const MediaType = "application/problem+json"

// A Problem is the body of an error reply.
type Problem struct {
	Type   string       `json:"type"`
	Title  string       `json:"title"`
	Status int          `json:"status"`
	Code   errcode.Code `json:"code"`
	Detail string       `json:"detail"`

	Preview  string    `json:"preview,omitempty"`  // of output that was not saved
	Failures []Failure `json:"failures,omitempty"` // of a keep or an adoption
}

// A Failure is one item that could not be kept or adopted.
type Failure struct {
	Item   string       `json:"item"`
	Code   errcode.Code `json:"code"`
	Detail string       `json:"detail"`
}

// WithPreview adds to a spill's error the text that a model can still be given.
func WithPreview(err error, preview string) error { return unsaved{err, preview} }

type unsaved struct {
	error
	preview string
}

func (u unsaved) Unwrap() error { return u.error }

// explain returns what a client may be told of err. The underlying cause is left
// out, since it can name buckets and paths.
func explain(err error) (errcode.Code, string) {
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		return coded.Code, coded.Message
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Timeout, "the request was ended before it was done; try again"
	}
	return Internal, "the service failed; its log has the cause"
}

// New returns the reply to an error.
func New(err error) Problem {
	p := Problem{Type: "about:blank", Status: http.StatusInternalServerError}
	p.Code, p.Detail = explain(err)
	for status, codes := range Codes {
		if slices.Contains(codes, p.Code) {
			p.Status = status
		}
	}
	p.Title = http.StatusText(p.Status)
	if u, ok := errors.AsType[unsaved](err); ok {
		p.Preview = u.preview
	}
	if partial, ok := errors.AsType[*errcode.Partial](err); ok {
		for _, f := range partial.Failures {
			code, detail := explain(f.Err)
			p.Failures = append(p.Failures, Failure{Item: f.Item, Code: code, Detail: detail})
		}
	}
	return p
}

// FromStatus returns the coded error for a redirect or a plain-text error, as net/http
// and the MCP SDK write them.
func FromStatus(status int, text string) error {
	switch status {
	case http.StatusBadRequest:
		return errcode.New(BadRequest, "%.300s", text)
	case http.StatusNotFound:
		return errcode.New(UnknownRoute, "there is no such route; /openapi.json lists them, and spill://NS/ID is at /v1/spills/NS/ID")
	case http.StatusTemporaryRedirect:
		// The router would redirect to the clean path. A client such as curl does not
		// follow that, and takes the empty reply for success.
		return errcode.New(UnknownRoute, `the path has a part that is empty, "." or ".."; /openapi.json lists the routes`)
	case http.StatusMethodNotAllowed:
		return errcode.New(MethodNotAllowed, "the route does not take this method; the Allow header lists those it does")
	case http.StatusPreconditionFailed:
		return errcode.New(PreconditionFailed, "If-Match does not name this content's ETag")
	case http.StatusUnsupportedMediaType:
		return errcode.New(UnsupportedBody, "%.300s", text)
	case http.StatusRequestedRangeNotSatisfiable:
		return errcode.New(RangeNotSatisfiable, "the range is malformed, or starts past the end")
	case http.StatusServiceUnavailable:
		return errcode.New(Overloaded, "%.300s", text)
	}
	return errcode.Wrap(Internal, errors.New(text), "the service failed; its log has the cause")
}
