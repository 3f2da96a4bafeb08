package mcpwrap

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/testing/testtext"
)

// A conversation is a running server or wrapper.
type conversation struct {
	pid int
	in  io.Writer
	out *bufio.Reader
}

func converse(b *testing.B, args []string) (c conversation, end func()) {
	cmd := command(args)
	in, err := cmd.StdinPipe()
	must(b, err)
	out, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	return conversation{cmd.Process.Pid, in, bufio.NewReader(out)}, func() {
		in.Close()
		must(b, cmd.Wait())
	}
}

func (c conversation) call(b *testing.B, want string) time.Duration {
	start := time.Now()
	fmt.Fprintln(c.in, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":1}}}`)
	if reply, err := c.out.ReadString('\n'); err != nil || !strings.Contains(reply, want) {
		b.Fatalf("got %.300s, %v", reply, err)
	}
	return time.Since(start)
}

// peakBytes returns the most memory that the process has had resident.
func (c conversation) peakBytes(b *testing.B) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.pid))
	must(b, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(peak, &kib)
	must(b, err)
	return kib * 1024
}

func response(text string, structured any) []byte {
	line, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "result": map[string]any{
		"content": []any{map[string]string{"type": "text", "text": text}}, "structuredContent": structured,
	}})
	return line
}

// BenchmarkSmallCall reports how much longer a call with a result of 1 KB takes
// through the wrapper. The bare and wrapped calls alternate.
func BenchmarkSmallCall(b *testing.B) {
	server := []string{"sh", "-c", `while read call; do printf '%s\n' "$0"; done`, string(response(strings.Repeat("word ", 200), nil))}
	bare, endBare := converse(b, server)
	defer endBare()
	wrapped, endWrapped := converse(b, newWrapper(b).around(server...))
	defer endWrapped()
	wrapped.call(b, "word")
	var gains []time.Duration
	for b.Loop() {
		gains = append(gains, wrapped.call(b, "word")-bare.call(b, "word"))
	}
	slices.Sort(gains)
	b.ReportMetric(gains[len(gains)/2].Seconds()*1e3, "median-ms-gained")
	b.ReportMetric(gains[len(gains)*99/100].Seconds()*1e3, "p99-ms-gained")
}

// BenchmarkLargeResult reports the wrapper's peak resident memory, as a multiple of
// the size of a message of about 50 MB. One wrapper gets all the messages.
func BenchmarkLargeResult(b *testing.B) {
	w := newWrapper(b)
	log, half := string(testtext.Log(50e6, 1)), string(testtext.Log(25e6, 1))
	records := "[" + strings.ReplaceAll(strings.TrimSpace(string(testtext.Records(23e6, 1))), "\n", ",") + "]"
	for name, message := range map[string][]byte{
		"text":          response(log, nil),
		"repeated-text": response(half, map[string]string{"content": half}),
		"repeated-JSON": response(records, json.RawMessage(records)),
	} {
		file := filepath.Join(b.TempDir(), "response")
		must(b, os.WriteFile(file, append(message, '\n'), 0o600))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: %s\n\n", message)
		}))
		defer server.Close()
		for transport, args := range map[string][]string{
			"command": w.around("sh", "-c", `while read call; do cat "$0"; done`, file), "URL": w.at(server.URL),
		} {
			b.Run(name+"/"+transport, func(b *testing.B) {
				c, end := converse(b, args)
				defer end()
				for b.Loop() {
					c.call(b, "saved whole")
				}
				b.ReportMetric(c.peakBytes(b)/float64(len(message)), "peak/size")
			})
		}
	}
}
