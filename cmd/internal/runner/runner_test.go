//go:build unix

package runner

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/cmd/internal/agent/unattended"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// lateWrites counts the bytes that are written once it is late.
type lateWrites struct {
	late  atomic.Bool
	bytes atomic.Int64
}

func (w *lateWrites) Write(p []byte) (int, error) {
	if w.late.Load() {
		w.bytes.Add(int64(len(p)))
	}
	return len(p), nil
}

func TestACommandThatHasEndedShowsNoProgressWhileItIsSaved(t *testing.T) {
	var printed lateWrites
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		printed.late.Store(true)
		time.Sleep(quietTime + 2*tickTime)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer slow.Close()
	server := testserver.At(t, slow.URL)
	server.Setenv(t)
	o := Options{Store: unattended.Store{Location: server.URL("s3", "bucket")}, Namespace: "s"}
	status, err := Command(t.Context(), []string{"seq", "3000"}, Streams{Stdout: &printed, Stderr: &printed}, o, func(Result) error { return nil })
	if status != 0 || err != nil || !printed.late.Load() || printed.bytes.Load() > 0 {
		t.Errorf("status %d, %v, and %d bytes of progress", status, err, printed.bytes.Load())
	}
}
