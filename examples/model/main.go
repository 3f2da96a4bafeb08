// Command model stands in for a model provider, so that the examples run without
// an account. It serves Anthropic's Messages API and OpenAI's Responses API on
// loopback, without streaming, and prints its address:
//
//	go run ./examples/model
//
// It refuses what those providers are documented to refuse, such as a change before
// one of Claude's thinking blocks, and otherwise follows the script in script.go.
// It imports nothing of Pannier, so it judges a request independently.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

func main() {
	port := flag.Int("port", 0, "the port on 127.0.0.1 (default: any free one)")
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal((&http.Server{Handler: newHandler(), ReadHeaderTimeout: time.Minute}).Serve(listener))
}

func newHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", api{maxBytes: 32_000_000, read: (*conversation).readMessages, write: (*conversation).writeMessage})
	mux.Handle("POST /v1/responses", api{maxBytes: 50_000_000, read: (*conversation).readResponses, write: (*conversation).writeResponse})
	return mux
}

// An api is one provider's form of a request and a reply.
type api struct {
	maxBytes int64
	read     func(c *conversation, body []byte, header http.Header) error
	write    func(*conversation, move) object
}

// An object is a JSON object in a reply.
type object = map[string]any

func (a api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	c, err := a.receive(w, r)
	if err == nil {
		_ = json.NewEncoder(w).Encode(a.write(c, c.nextMove()))
		return
	}
	status, kind := http.StatusBadRequest, "invalid_request_error"
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		status, kind = http.StatusRequestEntityTooLarge, "request_too_large"
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": kind, "message": err.Error()}})
}

func (a api) receive(w http.ResponseWriter, r *http.Request) (*conversation, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, a.maxBytes))
	if err != nil {
		return nil, err
	}
	var common struct { // the fields that both APIs have
		Stream bool
		Tools  []tool
	}
	if err := json.Unmarshal(body, &common); err != nil {
		return nil, err
	}
	if common.Stream {
		return nil, errors.New("this stand-in does not stream")
	}
	c := &conversation{tools: common.Tools}
	if err := a.read(c, body, r.Header); err != nil {
		return nil, err
	}
	return c, c.check()
}
