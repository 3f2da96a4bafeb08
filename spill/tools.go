package spill

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pannier/pannier/internal/modeltool"
)

// replacedNote goes with a reply in which some bytes could not be shown.
const replacedNote = "[� stands for a byte that is not text. " + notUTF8 + "]\n"

// A Tool is a function that a model can call. It is tied to no framework.
type Tool struct {
	Name        string
	Description string

	// InputSchema is a JSON Schema that MCP and every provider take, Gemini's
	// parameters field included. For strict mode, see [Tool.StrictSchema].
	InputSchema json.RawMessage

	// Call runs the tool on the model's JSON arguments, which the host passes on
	// unchecked. It is safe for concurrent use, and the host bounds its time with ctx.
	// The reply is always fit to give the model, and never longer than the store's
	// PageBytes. If there is an error, the reply explains it; mark it as the framework
	// marks errors. The error itself is for the host's log, since it can name hosts and paths.
	Call func(ctx context.Context, arguments json.RawMessage) (reply string, err error)
}

// StrictSchema returns InputSchema in the form that Anthropic and OpenAI need
// for a tool declared with "strict": true. It allows no other properties and
// requires all, so the model gives 0, false or "" for one that it does not need.
func (t Tool) StrictSchema() json.RawMessage { return modeltool.Strict(t.InputSchema) }

// Tools returns read_spill, grep_spill and list_spills, bound to a scope. They
// change no text, and renew the spills that they read.
func (s *Store) Tools(as Scope) []Tool {
	t := tools{store: s, as: as, budget: s.limits.PageBytes}
	names := s.toolNames
	return []Tool{
		Tool(modeltool.New(names.Read, fmt.Sprintf(readDescription, names.Grep), t.read)),
		Tool(modeltool.New(names.Grep, fmt.Sprintf(grepDescription, names.Read), t.grep)),
		Tool(modeltool.New(names.List, listDescription, t.list)),
	}
}

// tools holds what the tools of one session share.
type tools struct {
	store  *Store
	as     Scope
	budget int // for a whole reply
}
