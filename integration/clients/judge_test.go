package clients

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A tally counts requests to the model.
type tally struct {
	accepted, refused int
	edits             int // those that do not start with the one before
	thoughtless       int // those that do, but lack the thinking of the last reply
}

// A judge passes requests on to the stand-in model, and compares each with the one
// before. A host's own success says too little, since it recovers from a refusal.
type judge struct {
	url   string // its own
	model string

	mu       sync.Mutex
	previous []json.RawMessage
	tally    tally
}

func (f fleet) newJudge(t *testing.T) *judge {
	j := &judge{model: f.model}
	server := httptest.NewServer(j)
	t.Cleanup(server.Close)
	j.url = server.URL
	return j
}

func (j *judge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	body, _ := io.ReadAll(r.Body) // The model refuses a body that broke off.
	reply, err := j.forward(r, body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer reply.Body.Close()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.StatusCode)
	_, _ = io.Copy(w, reply.Body)

	var request struct{ Messages []json.RawMessage }
	if reply.StatusCode != http.StatusOK || json.Unmarshal(body, &request) != nil {
		j.tally.refused++
		return
	}
	j.tally.accepted++
	sent, before := request.Messages, len(j.previous)
	switch {
	case !slices.EqualFunc(j.previous, sent[:min(before, len(sent))], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }):
		j.tally.edits++
	case before > 0 && !bytes.Contains(sent[before], []byte(`"signature"`)):
		j.tally.thoughtless++
	}
	j.previous = sent
}

func (j *judge) forward(r *http.Request, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(r.Context(), r.Method, j.model+r.URL.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header["Anthropic-Beta"] = r.Header["Anthropic-Beta"]
	return http.DefaultClient.Do(request)
}

// take returns the tally, and starts another.
func (j *judge) take() (counted tally) {
	j.mu.Lock()
	defer j.mu.Unlock()
	counted, j.tally = j.tally, tally{}
	return counted
}
