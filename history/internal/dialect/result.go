package dialect

import (
	"cmp"
	"strings"
)

// call takes a call of a tool, whose arguments are never walked.
func (w *walker) call(o object, id, name value) bool {
	if o.Unsent {
		return true
	}
	w.reply()
	if id.IsString() {
		call := describeCall(o.value, name)
		// LangChain lists a call twice, and only the provider's own block names its caller.
		known := w.calls[id.String()]
		call.ForProgram, call.ShowsScreen = call.ForProgram || known.ForProgram, call.ShowsScreen || known.ShowsScreen
		w.calls[id.String()] = call
	}
	return true
}

// callWithMore takes a call in a shape that hosts also use for their own events, and so
// may hold a result or messages beside its arguments.
func (w *walker) callWithMore(o object, id value) bool {
	w.call(o, id, o.Get("name"))
	w.members(o, Unknown)
	return true
}

// describeCall reads what a call or its result says of the call.
func describeCall(v, name value) Call {
	c := Call{Tool: name.String()}
	c.ShowsScreen = strings.HasPrefix(cmp.Or(v.Get("toolset_name").String(), c.Tool), "computer")
	caller := cmp.Or(v.Get("caller"), v.Get("extras").Get("caller"))
	for provider := range v.Get("providerOptions", "callProviderMetadata", "providerMetadata").Children() {
		caller = cmp.Or(caller, provider.Get("caller"))
	}
	kind := caller.Get("type").String()
	c.ForProgram = kind != "" && kind != "direct"
	return c
}

// listedCalls reads the calls that a message lists apart from its content. Gemini
// CLI keeps each one's result there too.
func (w *walker) listedCalls(list value, c Context) {
	for call := range list.Children() {
		w.call(object{value: call, Context: c}, call.Get("id"), cmp.Or(call.Get("name"), call.Get("function").Get("name")))
		c.Role = Unknown
		w.walk(call.Get("result"), c)
	}
}

// result returns the context of a result's content. An object that names no call,
// such as an MCP result inside a framework's, belongs to the result around it.
func (w *walker) result(o object, id, name value) Context {
	c := o.Context
	if c.Role = Tool; c.Result == nil || id.Exists() || name.Exists() {
		call, known := describeCall(o.value, name), w.calls[id.String()]
		c.Result = &Result{Context: c, CallID: id.String(), Call: Call{
			Tool: cmp.Or(call.Tool, known.Tool), ForProgram: call.ForProgram || known.ForProgram, ShowsScreen: call.ShowsScreen || known.ShowsScreen,
		}}
		c.Result.Turn = w.turn
	}
	status := o.Get("status", "outcome").String()
	c.Result.Failed = c.Result.Failed || status == "error" || status == "failed" || isTrue(o.Get("is_error", "isError"))
	if !c.Own && !c.Unsent {
		w.hear(Tool)
	}
	return c
}

// content walks what a result holds: a string, a block, a list of blocks, or other JSON.
func (w *walker) content(v value, c Context) bool {
	isBlocks := !v.IsArray()
	for element := range v.Children() {
		if isBlocks = isBlocks || element.IsString() || element.IsArray() || element.Get(blockKeys...).Exists(); isBlocks {
			break
		}
	}
	if isBlocks {
		w.walk(v, c)
		return true
	}
	return w.piece(c, wholeJSON(v))
}

// blockKeys has one key of each kind of block, by which a list of blocks differs
// from a list of records.
var blockKeys = []string{
	"type", "kind", "text", "json", "content", "image", "document", "video", "audio", "toolResult",
	"inlineData", "inline_data", "fileData", "file_data", "functionResponse", "function_response",
}

// wholeJSON returns the piece for a result that is JSON where a string could stand too.
func wholeJSON(v value) Piece {
	return Piece{Value: v, asText: func(quoted string) []edit { return []edit{v.Replace(quoted)} }}
}

// toolString takes a string that a tool returned.
func (w *walker) toolString(v value, c Context) {
	if c.Result != nil && c.Result.ShowsScreen && isEncodedMedia(v) {
		w.slot(object{value: v, Context: c}, screenshot(v))
	} else {
		w.piece(c, Piece{Value: v})
	}
}

// otherInResult takes any other object in a result: media that says
// what it is, or JSON that reaches the model as text.
func (w *walker) otherInResult(o object) bool {
	if o.Role != Tool {
		return false
	}
	switch s := (Slot{Block: o.value, Guessed: true}); {
	case typeBeside(o.value).Exists() && s.findData():
		w.slot(o, s.withoutText())
	case o.kind == "" && !o.inList():
		w.piece(o.Context, wholeJSON(o.value))
	case o.kind != "" && o.inList() && !o.Get("text").Exists():
		w.piece(o.Context, Piece{Value: o.value, block: o.value, asText: typedText.replacing(o.value)})
	default:
		w.piece(o.Context, Piece{Value: o.value})
	}
	return true
}

// piece records a part of a result. What the provider wrote is not the host's to change.
func (w *walker) piece(c Context, p Piece) bool {
	if c.Result != nil && p.Value.Exists() && !c.Unsent && !c.Own {
		w.count(c.Result)
		c.Result.Pieces = append(c.Result.Pieces, p)
	}
	return true
}

// count lists a result when the first thing is found in it.
func (w *walker) count(r *Result) {
	if r.Number == 0 && !r.Unsent && !r.Own {
		w.Results = append(w.Results, r)
		r.Number = len(w.Results)
	}
}
