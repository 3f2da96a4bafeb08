// Package modeltool makes the tools that a model calls. A tool's arguments are
// a struct, from which both its schema and its decoding follow:
//
//	type arguments struct {
//		Locator string `json:"locator" about:"The spill:// locator."`
//		Line    int64  `json:"line,omitempty" about:"Start at this line."`
//	}
//
// Fields are strings, booleans or integers, and omitempty marks the optional
// ones. An optional field's zero value must mean that it was not given, because
// in a provider's strict mode the model gives every argument.
//
// The package imports errcode and helpers that have no state.
package modeltool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/shown"
)

// maxErrorBytes is the smallest page that a host may set, so an error fits any.
const maxErrorBytes = 1 << 10

// A Tool has the fields of spill.Tool, and converts to it.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	Call        func(ctx context.Context, arguments json.RawMessage) (reply string, err error)
}

// New returns a tool that replies in text. Arguments that cannot be decoded
// fail with SPILL_BAD_REQUEST. Every error comes with its [ErrorReply].
func New[Args any](name, description string, call func(context.Context, Args) (string, error)) Tool {
	return Tool{
		Name: name, Description: description, InputSchema: Schema[Args](),
		Call: func(ctx context.Context, arguments json.RawMessage) (reply string, err error) {
			args, err := Decode[Args](name, errcode.SpillBadRequest, arguments)
			if err == nil {
				reply, err = call(ctx, args)
			}
			if err != nil {
				return ErrorReply(err), err
			}
			return reply, nil
		},
	}
}

// ErrorReply returns what a model may be told of an error: its code and
// message. The underlying cause is left out, since it can name hosts and paths.
func ErrorReply(err error) string {
	reply := []byte("Error: the call was cancelled or took too long.")
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		reply = fmt.Appendf(nil, "Error %s: %s.", coded.Code, coded.Message)
	}
	text, _ := shown.Text(reply[:shown.FitHead(reply, maxErrorBytes)])
	return text
}
