package dialect

import (
	"bytes"
	"slices"
	"strings"
)

type walker struct {
	Found
	calls    Calls
	turn     int
	last     Role // of the last message or result
	converse converseState
}

// An object is a JSON object that is offered to the dialects.
type object struct {
	value
	Context
	kind string // its "type"
}

// recognise offers an object to each dialect until one takes it. That dialect
// walks whichever of the object's members can hold more. The methods that "take" an
// object return true, so that a dialect can end by returning one's result.
func (w *walker) recognise(o object) bool {
	return w.text(o) || w.anthropic(o) || w.openAIChat(o) || w.openAIResponses(o) || w.gemini(o) || w.bedrock(o) ||
		w.aiSDK(o) || w.agentLog(o) || w.langChain(o) || w.mcp(o) || w.listedResult(o) || w.otherInResult(o)
}

// walk looks for messages and blocks at any depth, since a checkpoint may keep
// them anywhere.
func (w *walker) walk(v value, c Context) {
	switch {
	case len(w.Slots) > MaxMedia:
	case v.IsString() && c.Role == Tool:
		w.toolString(v, c)
	case v.IsString():
		w.guess(v, c)
	case v.IsArray():
		for element := range v.Children() {
			w.walk(element, c)
		}
	case v.IsObject():
		w.object(object{v, c, v.Get("type").String()})
	}
}

// object walks an object, and records it if it is a message: the outermost object
// that has a role, or that a dialect knows.
func (w *walker) object(o object) {
	if isCompaction(o) && !o.Unsent {
		w.Compaction = o.Offset()
		if o.inMessage && len(w.Messages) > 0 {
			w.Compaction = w.Messages[len(w.Messages)-1].Value.Offset()
		}
	}
	if o.inMessage || o.Unsent {
		if !w.recognise(o) {
			w.members(o, roleOf(o))
		}
		return
	}
	role := roleOf(o)
	if role == Assistant || role == Unknown && o.Role == Assistant {
		w.reply()
	} else if role != Unknown {
		w.hear(role)
	}
	at := len(w.Messages)
	w.Messages = append(w.Messages, Block{Value: o.value})
	if o.inMessage = true; o.isPlainMessage() || !w.recognise(o) {
		if role == Unknown && o.Role == Unknown || holdsRounds(o, role) {
			w.Messages, o.inMessage = w.Messages[:at], false
		}
		w.members(o, role)
	}
	if o.inMessage {
		w.Messages[at].Turn = w.turn
	}
}

// isPlainMessage reports whether an object has only a role and content, outside any
// result. Most messages do, and no dialect would take one, so none need be asked.
func (o object) isPlainMessage() bool {
	for member := range o.Children() {
		if key := string(member.RawKey()); key != "role" && key != "content" {
			return false
		}
	}
	return o.Role != Tool && o.Get("role").Exists()
}

// holdsRounds reports whether a message of the model also holds the results of its
// calls, as a user interface keeps them. It grows from one request to the next, so
// each of its parts counts as a message.
func holdsRounds(o object, role Role) bool {
	if role != Assistant {
		return false
	}
	for part := range o.Get("parts", "content").Children() {
		if part.Get("state").Exists() {
			return true
		}
	}
	return false
}

// reply notes that the model is speaking.
func (w *walker) reply() {
	if w.last != Assistant {
		w.turn, w.last = w.turn+1, Assistant
	}
}

// hear notes that a user, a tool or the system is speaking. A user's second message in
// a row starts a turn, since a request may have been sent, and failed, in between.
func (w *walker) hear(role Role) {
	if role == User && w.last == User {
		w.turn++
	}
	w.last = role
}

// members walks an object that is a message, or holds messages.
func (w *walker) members(o object, role Role) {
	inResult := o.Context
	if role == Tool {
		inResult = w.result(o, o.Get("tool_call_id", "toolCallId"), o.Get("name", "toolName", "tool_name"))
		inResult.Result.ShowsScreen = inResult.Result.ShowsScreen || isComputerOutput(o)
	}
	// What a request holds beside its messages is read first, wherever it is written.
	list := messagesOf(o.value)
	arguments := argumentKeys(o)
	for member := range o.Children() {
		c, key := o.Context, member.Key()
		c.inMessage, c.noGuess = c.inMessage || list.Exists(), c.noGuess || key == "input" && arguments != nil
		switch {
		case key == "tool_calls", key == "toolCalls":
			w.listedCalls(member, c)
			continue
		case member == list, isOpaque(key, member), slices.Contains(arguments, key):
			continue
		case key == "artifact", key == "toolUseResult", key == "tool_use_result":
			// LangChain and Claude Code keep these beside a tool's result.
			c = w.unsent(member, c)
		case role == Tool && (key == "content" || key == "content_blocks"):
			w.content(member, inResult)
			continue
		case role != Unknown && role != Tool:
			c.Role = role
			if key == "content" && role == User && isBlank(member) {
				w.add(&w.Blanks, member, c)
			}
		}
		w.walk(member, c)
	}
	if list.Exists() {
		w.converse = newConverseState()
		w.walk(list, o.Context)
	}
}

var roles = map[string]Role{
	"user": User, "human": User, "ROLE_USER": User,
	"assistant": Assistant, "model": Assistant, "ai": Assistant, "ROLE_AGENT": Assistant,
	"system": System, "developer": System,
	"tool": Tool, "function": Tool, "toolResult": Tool,
}

// roleOf returns the role that an object gives to what it holds, if any.
func roleOf(o object) Role {
	if role := roles[o.Get("role").String()]; role != Unknown {
		return role
	}
	if role := frameworkRole(o); role != Unknown {
		return role
	}
	return langChainRole(o)
}

// argumentKeys returns the keys under which an object may hold a tool's arguments.
// Frameworks copy calls into events, approvals and queues of many shapes, but
// keep the tool's name or the word "tool_call" beside them.
func argumentKeys(o object) []string {
	switch {
	case strings.Contains(o.kind, "tool_call"):
		return []string{"args", "arguments", "input"}
	case o.Get("name", "toolName", "tool_name", "tool", "action").IsString():
		return []string{"args", "arguments"}
	}
	return nil
}

// isOpaque reports whether a member holds JSON of the model's or the host's own
// design: calls, tool definitions, schemas, structured answers or metadata.
// Whatever looks like a block in there is not one.
func isOpaque(key string, member value) bool {
	switch key {
	case "tool_call_chunks", "invalid_tool_calls", "tool_input", "toolInput",
		"schema", "responseSchema", "responseJsonSchema", "toolConfig",
		"parsed", "parsed_output", "structured_response", "structuredResponse",
		"metadata", "_meta", "annotations", "response_metadata", "providerOptions", "providerMetadata":
		return true
	case "tools", "functions":
		// An object under "tools" is the state of a graph's node of that name.
		return member.IsArray()
	}
	return false
}

// text takes a block of plain text, which all dialects write alike. Of any block that
// has a text, it also records the citations.
func (w *walker) text(o object) bool {
	text := o.Get("text")
	if !text.IsString() {
		return false
	}
	if o.inList() {
		w.citations(o, o.Get("citations"))
	}
	if o.Role == Unknown || !o.isOnlyText() {
		return false
	}
	if !isBlank(text) {
		return o.Role != Tool || w.piece(o.Context, Piece{Value: text, block: o.listed()})
	}
	// The model's own white space goes back as it came.
	if o.inList() && !o.Own && (o.Role != Assistant || len(text.Raw()) == len(`""`)) {
		w.add(&w.Blanks, o.value, o.Context)
	}
	return true
}

var textMembers = append([]string{"type", "text", "id", "index"}, typedText.keep...)

// isOnlyText reports whether an object that has a text could be removed without
// losing anything else, such as one of Gemini's signatures.
func (o object) isOnlyText() bool {
	for member := range o.Children() {
		if member.Exists() && !slices.Contains(textMembers, member.Key()) {
			return false
		}
	}
	return o.kind == "" || o.kind == "text" || o.kind == "input_text"
}

func (o object) inList() bool { return o.Parent().IsArray() }

// listed returns the object if it is an element of a list, and otherwise a missing value.
func (o object) listed() value {
	if o.inList() {
		return o.value
	}
	return value{}
}

func isBlank(v value) bool {
	// Most texts show at their first byte that they are not blank, and need no decoding.
	return v.IsString() && bytes.ContainsAny(v.Raw()[1:2], `"\ `) && len(bytes.TrimSpace(v.Text())) == 0
}

func isTrue(v value) bool { return string(v.Raw()) == "true" }

// add records a block that the model is sent.
func (w *walker) add(list *[]Block, v value, c Context) bool {
	if !c.Unsent {
		*list = append(*list, Block{w.turn, v})
	}
	return true
}

// thinking takes a block of the model's reasoning.
func (w *walker) thinking(o object) bool {
	if !o.Unsent {
		w.reply()
	}
	return !o.inList() || w.add(&w.Thinking, o.value, o.Context)
}

// unsent returns the context of a value that is logged and not sent.
func (w *walker) unsent(v value, c Context) Context {
	if !c.Unsent {
		w.Unsent, c.Unsent = append(w.Unsent, v), true
	}
	return c
}

// media takes a block of media, if it stands where blocks do: in a list, as a
// message's content, or alone. In any other field it is the host's own data.
func (w *walker) media(o object, s Slot) bool {
	if key := o.Key(); key == "" || key == "content" || key == "output" && o.Role == Tool {
		w.slot(o, s)
	}
	return true
}

func (w *walker) slot(o object, s Slot) {
	s.Context, s.Block = o.Context, o.value
	if !s.Data.IsString() {
		s.findData()
	}
	if s.Turn = w.turn; s.Result != nil {
		w.count(s.Result)
	}
	w.Slots = append(w.Slots, &s)
}
