package transfer

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/internal/base/strictjson"
)

// A Reply is an [http.ResponseWriter] that gives up on a client that stops
// reading. It also intercepts the redirects and plain-text errors of net/http and
// the MCP SDK, so that they can be sent as problems instead.
type Reply struct {
	w       http.ResponseWriter
	control *http.ResponseController
	stall   time.Duration

	status   int // 0 until the header is written
	bytes    int64
	writeErr error // of the first write that failed

	interceptedStatus int
	interceptedText   []byte
}

// NewReply wraps a response.
func NewReply(w http.ResponseWriter, stall time.Duration) *Reply {
	return &Reply{w: w, control: http.NewResponseController(w), stall: stall}
}

// Header implements [http.ResponseWriter].
func (r *Reply) Header() http.Header { return r.w.Header() }

// WriteHeader implements [http.ResponseWriter]. Only the first call counts.
func (r *Reply) WriteHeader(status int) {
	switch {
	case r.status != 0 || r.interceptedStatus != 0:
	case status == http.StatusTemporaryRedirect, status >= http.StatusBadRequest && !strings.HasSuffix(r.Header().Get("Content-Type"), "json"):
		r.interceptedStatus = status
	default:
		r.status = status
		r.w.WriteHeader(status)
	}
}

func (r *Reply) Write(p []byte) (written int, err error) {
	if r.WriteHeader(http.StatusOK); r.interceptedStatus != 0 {
		r.interceptedText = append(r.interceptedText, p...)
		return len(p), nil
	}
	for piece := range slices.Chunk(p, progressBytes) {
		if r.writeErr != nil {
			break
		}
		r.AllowTime()
		var n int
		n, r.writeErr = r.w.Write(piece)
		written += n
	}
	r.bytes += int64(written)
	return written, r.writeErr
}

// Flush implements [http.Flusher].
func (r *Reply) Flush() {
	if r.WriteHeader(http.StatusOK); r.interceptedStatus == 0 && r.writeErr == nil {
		r.AllowTime()
		r.writeErr = r.control.Flush()
	}
}

// AllowTime starts the stall timeout for the next write, which may be the one
// that net/http makes after the handler has returned.
func (r *Reply) AllowTime() {
	_ = r.control.SetWriteDeadline(time.Now().Add(r.stall)) // on a closed connection, the write fails too
}

// Status returns the status that was sent, or 0 if the reply has not begun.
func (r *Reply) Status() int { return r.status }

// Bytes returns the number of bytes of the body that were sent.
func (r *Reply) Bytes() int64 { return r.bytes }

// Broken reports whether a write to the client has failed.
func (r *Reply) Broken() bool { return r.writeErr != nil }

// Err returns the error reply that was intercepted, or else that of a failed write.
func (r *Reply) Err() (intercepted error) {
	if r.interceptedStatus != 0 {
		intercepted = problem.FromStatus(r.interceptedStatus, strings.TrimSpace(string(r.interceptedText)))
	}
	return cmp.Or(intercepted, r.writeErr)
}

// Begin sends the header of a reply whose length is known.
func (r *Reply) Begin(status int, contentType string, length int64) {
	r.Header().Set("Content-Type", contentType)
	r.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	r.WriteHeader(status)
}

// SendJSON sends a whole reply, which is v on one line.
func SendJSON[T any](r *Reply, status int, contentType string, v T) error {
	line, err := strictjson.Marshal(v)
	if err != nil {
		return err
	}
	r.Begin(status, contentType, int64(len(line))+1)
	_, err = r.Write(append(line, '\n'))
	return err
}

// SendProblem sends an error in place of a reply that has not begun.
func (r *Reply) SendProblem(p problem.Problem) {
	r.interceptedStatus = 0
	h := r.Header()
	for _, name := range []string{"Content-Disposition", "Content-Encoding", "Etag", "Location"} {
		h.Del(name)
	}
	h.Set("Cache-Control", "no-store")
	switch p.Status {
	case http.StatusUnauthorized:
		h.Set("WWW-Authenticate", `Bearer realm="pannier"`)
	case http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	}
	_ = SendJSON(r, p.Status, problem.MediaType, p) // a failure means that the client has left
}
