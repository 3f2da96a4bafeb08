package dialect

import (
	"slices"
	"strings"
)

type walker struct {
	Found
	longerThan int
	turn       int
	converse   converseState
}

// An object is a JSON object that is offered to the dialects.
type object struct {
	value
	Context
	kind string // its "type"
}

// recognise offers an object to each dialect until one takes it. That dialect
// walks whichever of the object's members can hold more.
func (w *walker) recognise(o object) bool {
	return w.anthropic(o) || w.openAIChat(o) || w.openAIResponses(o) || w.gemini(o) || w.bedrock(o) ||
		w.aiSDK(o) || w.agentLog(o) || w.langChain(o) || w.mcp(o) || w.toolText(o)
}

// walk looks for messages and blocks at any depth, since a checkpoint may keep
// them anywhere.
func (w *walker) walk(v value, c Context) {
	switch {
	case len(w.Media) > MaxMedia:
	case v.IsString() && c.Role == Tool:
		w.output(c, Output{Value: v})
	case v.IsArray():
		for element := range v.Children() {
			w.walk(element, c)
		}
	case v.IsObject():
		if o := (object{v, c, v.Get("type").String()}); !w.recognise(o) {
			w.members(o)
		}
	}
}

// members walks an object that is a message, or holds messages.
func (w *walker) members(o object) {
	role := roleOf(o)
	if role == Assistant {
		w.turn++
	}
	if role == Tool {
		o.Failed = o.Get("status").String() == "error" || isTrue(o.Get("isError"))
	}
	arguments := argumentKeys(o)
	for member := range o.Children() {
		c, key := o.Context, member.Key()
		switch {
		case isOpaque(key, member), slices.Contains(arguments, key):
			continue
		case key == "artifact", key == "toolUseResult", key == "tool_use_result":
			// LangChain and Claude Code keep these beside a tool's result.
			c.Unsent = true
		case role == Tool && key != "content" && key != "content_blocks":
			c.Role = Unknown
		case role != Unknown:
			c.Role = role
		}
		w.walk(member, c)
	}
}

var roles = map[string]Role{
	"user": User, "human": User,
	"assistant": Assistant, "model": Assistant, "ai": Assistant,
	"system": System, "developer": System,
	"tool": Tool, "function": Tool, "toolResult": Tool,
}

// roleOf returns the role that an object gives to what it holds, if any.
func roleOf(o object) Role {
	if role := roles[o.Get("role").String()]; role != Unknown {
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
	case "tool_calls", "toolCalls", "tool_call_chunks", "invalid_tool_calls", "tool_input", "toolInput",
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

// toolText takes a block of text in a tool's result, which all dialects write
// alike. It also takes any other object there, since that reaches the model as text.
func (w *walker) toolText(o object) bool {
	return o.Role == Tool && w.result(o, stringOnly(o.Get("text")))
}

// stringOnly returns v if it is a string, and otherwise a missing value.
func stringOnly(v value) value {
	if v.IsString() {
		return v
	}
	return value{}
}

func isTrue(v value) bool { return string(v.Raw()) == "true" }

// call takes a tool call, whose arguments are never walked.
func (w *walker) call() bool {
	w.turn++
	return true
}

// result walks the content of a tool's result: a string, a block or a list.
func (w *walker) result(o object, content value) bool {
	o.Role = Tool
	w.walk(content, o.Context)
	return true
}

func (w *walker) output(c Context, out Output) {
	if !c.Unsent && len(out.Value.Raw()) > w.longerThan {
		w.Outputs = append(w.Outputs, out)
	}
}

// media takes a block of media, if it stands where blocks do: in a list, as a
// message's content, or alone. In any other field it is the host's own data.
func (w *walker) media(o object, m Media) bool {
	if key := o.Key(); key == "" || key == "content" {
		w.add(o, m)
	}
	return true
}

func (w *walker) add(o object, m Media) {
	m.Context, m.Block = o.Context, o.value
	m.Turn = w.turn
	w.Media = append(w.Media, m)
}
