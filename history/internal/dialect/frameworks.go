package dialect

import "cmp"

// resultShapes lists where other frameworks keep a tool's result. An object is one
// if its "type" or "part_kind" is the kind. The result is under the first of the names
// that exists, in the object's "state" if it has one.
var resultShapes = []struct {
	kind  string
	names []string
}{
	{"function_call_result", []string{"output"}}, // OpenAI Agents
	{"computer_call_result", []string{"output"}},
	{"function_result", []string{"result"}},          // Gemini Interactions
	{"function.result", []string{"result"}},          // Mistral's conversations
	{"tool-return", []string{"content"}},             // Pydantic AI
	{"tool", []string{"output", "content", "error"}}, // opencode
}

// listedResult takes a result of one of the [resultShapes].
func (w *walker) listedResult(o object) bool {
	partKind := o.Get("part_kind").String()
	if partKind == "tool-call" {
		return w.call(o, o.Get("tool_call_id"), o.Get("tool_name"))
	}
	for _, shape := range resultShapes {
		if shape.kind != cmp.Or(o.kind, partKind) {
			continue
		}
		holder, id, name := o.value, o.Get("call_id", "callId", "callID", "tool_call_id"), o.Get("name", "tool", "tool_name")
		if state := o.Get("state"); state.IsObject() {
			holder = state
			w.call(o, id, name)
		} else if o.kind == "tool" {
			return false // it is LangChain's message
		}
		c := w.result(o, id, name)
		w.content(holder.Get(shape.names...), c)
		w.walk(holder.Get("attachments"), c)
		return true
	}
	return false
}

// frameworkRole returns the role of a message that has no "role" of its own.
func frameworkRole(o object) Role {
	switch cmp.Or(o.kind, o.Get("part_kind").String()) {
	case "gemini", "model_output":
		return Assistant
	case "user_input", "user-prompt":
		return User
	}
	if o.Get("kind").String() == "response" && o.Get("parts").IsArray() {
		return Assistant // in Pydantic AI
	}
	return roles[o.Get("info").Get("role").String()]
}
