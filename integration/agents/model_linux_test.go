package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

type object = map[string]any

// A call is a model's use of a tool. Its input is an object, or the text of a script.
type call struct {
	tool  string
	input any
}

// A step is one turn of the model. It chooses a call, given the results so far.
type step func(results []string) call

// A model plays a script in the dialects of Anthropic, OpenAI and Google, and
// records the results that it is sent.
type model struct {
	shellTool string // a request that does not offer it is a side job, such as naming the session
	script    []step

	mu      sync.Mutex
	results []string
}

// A request has the fields that hold tool results in any of the three dialects.
type request struct {
	Tools    json.RawMessage
	Messages []struct{ Content json.RawMessage }
	Input    []struct {
		Type   string
		Output json.RawMessage
	}
	Contents []struct {
		Parts []struct {
			FunctionResponse *struct {
				Response struct{ Output, Error string }
			}
		}
	}
}

func (r request) results() (texts []string) {
	for _, message := range r.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // a string holds no result
		for _, block := range blocks {
			if block.Type == "tool_result" {
				texts = append(texts, textOf(block.Content))
			}
		}
	}
	for _, item := range r.Input {
		if strings.HasSuffix(item.Type, "_call_output") {
			texts = append(texts, textOf(item.Output))
		}
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			if f := part.FunctionResponse; f != nil {
				texts = append(texts, f.Response.Output+f.Response.Error)
			}
		}
	}
	return texts
}

// textOf returns a JSON string, or the texts of a list of blocks.
func textOf(content json.RawMessage) (text string) {
	var blocks []struct{ Text string }
	if json.Unmarshal(content, &text) != nil && json.Unmarshal(content, &blocks) == nil {
		for _, block := range blocks {
			text += block.Text
		}
	}
	return text
}

// next returns the call to make and its id, or no call if the script is over.
func (m *model) next(r request) (*call, string) {
	if !strings.Contains(string(r.Tools), `"`+m.shellTool+`"`) {
		return nil, ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Agents shorten old results, so each is recorded as it was first sent.
	if results := r.results(); len(results) > len(m.results) {
		m.results = append(m.results, results[len(m.results):]...)
	}
	n := len(m.results)
	if n >= len(m.script) {
		return nil, ""
	}
	return new(m.script[n](m.results)), fmt.Sprintf("call_%d", n)
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body request
	for suffix, reply := range map[string]func(io.Writer, *call, string){
		"/messages": replyAsAnthropic, "/responses": replyAsOpenAI, ":streamGenerateContent": replyAsGoogle,
	} {
		if strings.HasSuffix(r.URL.Path, suffix) && json.NewDecoder(r.Body).Decode(&body) == nil {
			w.Header().Set("Content-Type", "text/event-stream")
			c, id := m.next(body)
			reply(w, c, id)
			return
		}
	}
	http.NotFound(w, r)
}

func toJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func sendEvent(w io.Writer, kind string, event object) {
	event["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, toJSON(event))
}

func replyAsAnthropic(w io.Writer, c *call, id string) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if c != nil {
		block = object{"type": "tool_use", "id": id, "name": c.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": toJSON(c.input)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	sendEvent(w, "message_start", object{"message": object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage,
	}})
	sendEvent(w, "content_block_start", object{"index": 0, "content_block": block})
	sendEvent(w, "content_block_delta", object{"index": 0, "delta": delta})
	sendEvent(w, "content_block_stop", object{"index": 0})
	sendEvent(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
	sendEvent(w, "message_stop", object{})
}

func replyAsOpenAI(w io.Writer, c *call, id string) {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if c != nil {
		item = object{"type": "function_call", "call_id": id, "name": c.tool, "arguments": toJSON(c.input)}
		if script, ok := c.input.(string); ok {
			item = object{"type": "custom_tool_call", "call_id": id, "name": c.tool, "input": script}
		}
	}
	sendEvent(w, "response.created", object{"response": object{"id": "resp_" + id}})
	sendEvent(w, "response.output_item.done", object{"item": item})
	sendEvent(w, "response.completed", object{"response": object{"id": "resp_" + id}})
}

func replyAsGoogle(w io.Writer, c *call, id string) {
	part := object{"text": "Done."}
	if c != nil {
		part = object{"functionCall": object{"id": id, "name": c.tool, "args": c.input}}
	}
	fmt.Fprintf(w, "data: %s\n\n", toJSON(object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	}))
}
