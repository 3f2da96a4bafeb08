// Package wire reads and writes JSON-RPC messages as raw text, so that whatever
// is not changed on purpose passes through byte for byte. Of Pannier's packages it
// may import only jsonindex.
package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A Line is what one side sent at once, without the line break.
type Line struct {
	Text []byte
	// Messages has one message, or all those of a batch. It is empty if the text
	// is not JSON, or holds no object.
	Messages []Message

	index *jsonindex.Index
}

// Parse finds the messages in text, which must not change afterwards.
func Parse(text []byte) Line {
	index, err := jsonindex.Parse(text)
	if err != nil {
		return Line{Text: text}
	}
	line := Line{Text: text, index: index}
	values := index.Documents()
	if len(values) == 1 && values[0].IsArray() {
		values = slices.Collect(values[0].Children())
	}
	for _, v := range values {
		if v.IsObject() {
			line.Messages = append(line.Messages, Message{v})
		}
	}
	return line
}

// Edited returns the line's text with edits to its messages.
func (l Line) Edited(edits []jsonindex.Edit) []byte {
	if len(edits) == 0 {
		return l.Text
	}
	return l.index.Apply(edits).Bytes()
}

// A Message is a request, a notification or a response.
type Message struct{ jsonindex.Value }

// Method returns "" for a response.
func (m Message) Method() string { return m.Get("method").String() }

// ID returns "" for a notification.
func (m Message) ID() ID { return idOf(m.Get("id")) }

// Params returns the parameters of a request or a notification.
func (m Message) Params() jsonindex.Value { return m.Get("params") }

// IsRequest reports whether m expects a response.
func (m Message) IsRequest() bool { return m.Method() != "" && m.ID() != "" }

// Cancels returns the request that m cancels, or "" if m is no cancellation.
func (m Message) Cancels() ID {
	if m.Method() != "notifications/cancelled" {
		return ""
	}
	return idOf(m.Params().Get("requestId"))
}

// StatelessVersion returns the protocol version that a request names. From
// revision 2026-07-28 on, every request does. For earlier ones it returns "".
func (m Message) StatelessVersion() string {
	return m.Params().Get("_meta").Get("io.modelcontextprotocol/protocolVersion").String()
}

// An ID is a request's id as JSON. It has one spelling, since a server may write
// an id differently than the client did.
type ID string

func idOf(v jsonindex.Value) ID {
	if v.IsString() {
		return ID(Quote(v.String()))
	}
	if bytes.ContainsAny(v.Raw(), ".eE") {
		if n, err := strconv.ParseFloat(string(v.Raw()), 64); err == nil {
			return ID(strconv.FormatFloat(n, 'f', -1, 64))
		}
	}
	return ID(v.Raw())
}

// Take removes and returns what is kept for the request that a response answers.
// Some servers answer the id 1 with "1", or the reverse, and clients accept that.
func Take[V any](requests map[ID]V, id ID) (v V, found bool) {
	if id == "" {
		return v, false
	}
	for _, spelling := range []ID{id, ID(strings.Trim(string(id), `"`)), `"` + id + `"`} {
		if v, found = requests[spelling]; found {
			delete(requests, spelling)
			break
		}
	}
	return v, found
}

// Response returns a response whose member "result" or "error" is the given JSON.
func Response(id ID, member, value string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"%s":%s}`, id, member, value)
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}

// Members are changes to an object: the new JSON for each key, or "" to remove it.
type Members map[string]string

// With returns an object with changes. The other members keep their order, and
// new ones follow them.
func With(object jsonindex.Value, changes Members) string {
	var members []string
	add := func(key, value string) {
		if value != "" {
			members = append(members, Quote(key)+":"+value)
		}
	}
	added := maps.Clone(changes)
	for member := range object.Children() {
		key := member.Key()
		if value, changed := changes[key]; changed {
			add(key, value)
			delete(added, key)
		} else {
			add(key, string(member.Raw()))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(added)) {
		add(key, added[key])
	}
	return "{" + strings.Join(members, ",") + "}"
}

// Array returns the JSON array of elements that are JSON.
func Array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }
