// Package errcode holds Pannier's stable error codes, which are the same in
// Go, on the command line and over HTTP. It imports only the standard library.
//
// A [Code] is itself an error, so it can be the target of [errors.Is].
// Cancellation has no code: it stays [context.Canceled] or
// [context.DeadlineExceeded].
package errcode

import (
	"errors"
	"fmt"
)

// A Code names a kind of failure. Its text never changes between releases.
type Code string

// Codes for attachments.
const (
	AttachmentTooMany         Code = "ATTACHMENT_TOO_MANY"         // too many items in a batch
	AttachmentBatchTooLarge   Code = "ATTACHMENT_BATCH_TOO_LARGE"  // too many bytes in a batch
	AttachmentTooLarge        Code = "ATTACHMENT_TOO_LARGE"        // too many bytes in one item
	AttachmentTooManyPixels   Code = "ATTACHMENT_TOO_MANY_PIXELS"  // a side, the area or the frame count
	AttachmentUnsupportedType Code = "ATTACHMENT_UNSUPPORTED_TYPE" // not a type the host allows
	AttachmentTypeMismatch    Code = "ATTACHMENT_TYPE_MISMATCH"    // the bytes are not of the declared type
	AttachmentInvalidImage    Code = "ATTACHMENT_INVALID_IMAGE"    // truncated or structurally broken
	AttachmentInvalidEncoding Code = "ATTACHMENT_INVALID_ENCODING" // bad base64, data URL or upload
	AttachmentUnreadable      Code = "ATTACHMENT_UNREADABLE"       // the file to attach cannot be read
	AttachmentBadRef          Code = "ATTACHMENT_BAD_REF"          // malformed, or untrue of the bytes it names
	AttachmentNotFound        Code = "ATTACHMENT_NOT_FOUND"        // expired, erased or never stored
	AttachmentDigestMismatch  Code = "ATTACHMENT_DIGEST_MISMATCH"  // stored, but no copy is sound
)

// Codes for spills.
const (
	SpillBadLocator     Code = "SPILL_BAD_LOCATOR"     // not a spill:// locator
	SpillBadRequest     Code = "SPILL_BAD_REQUEST"     // a bad namespace, position, pattern, query or source
	SpillTooLarge       Code = "SPILL_TOO_LARGE"       // more text than the limit
	SpillForbidden      Code = "SPILL_FORBIDDEN"       // outside the caller's scope
	SpillNotFound       Code = "SPILL_NOT_FOUND"       // expired, erased or never stored
	SpillDigestMismatch Code = "SPILL_DIGEST_MISMATCH" // stored, but no copy is sound
)

// Codes for jq queries.
const (
	QueryFailed    Code = "QUERY_FAILED"     // the text is not in the given format, or the expression failed on it
	QueryTooCostly Code = "QUERY_TOO_COSTLY" // over the limit on time, memory or a document's size
)

// CharsetUnknown is the code for a name that is not that of an encoding.
const CharsetUnknown Code = "CHARSET_UNKNOWN"

// Codes for messages.
const (
	MessageInvalid           Code = "MESSAGE_INVALID"             // a malformed message or history, or one past a limit
	MessageImagesNotAccepted Code = "MESSAGE_IMAGES_NOT_ACCEPTED" // the command or model takes no images
)

// Codes for the store itself. None of them says that content is gone.
const (
	StoreUnavailable   Code = "STORE_UNAVAILABLE"   // try again
	StoreDenied        Code = "STORE_DENIED"        // bad credentials or a missing permission
	StoreMisconfigured Code = "STORE_MISCONFIGURED" // a wrong bucket, URL, folder or setting
)

func (c Code) Error() string { return string(c) }

// An Error is a failure with a code.
type Error struct {
	Code Code

	// Message says what happened and what to do. It holds no path, bucket,
	// key or credential, so it may be shown to a model or a remote client.
	Message string

	// Cause is the underlying failure, if any. It is for operators, and may
	// name paths, buckets and keys.
	Cause error
}

// New returns an [*Error] whose message is formatted as by [fmt.Sprintf].
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Wrap is [New] with a cause.
func Wrap(code Code, cause error, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Cause: cause}
}

// Error returns "CODE: message", followed by the cause in parentheses.
func (e *Error) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("%s: %s", string(e.Code), e.Message)
	}
	return fmt.Sprintf("%s: %s (%v)", string(e.Code), e.Message, e.Cause)
}

// Is reports whether target is e's code.
func (e *Error) Is(target error) bool { return target == e.Code }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Of returns the code of the first [*Error] in err's chain, or "" if there is none.
func Of(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
