//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap"
)

const toolCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t"}}` + "\n"

var longToolResult = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"` + strings.Repeat(`line\n`, 20_000) + `"}]}}`

func TestMCPWrapperSpillsAndPassesOnStderrAndStatus(t *testing.T) {
	s := newShell(t)
	s.file("result", []byte(longToolResult))
	t.Setenv("PANNIER_SECRET", "own")
	t.Setenv("HIDDEN", "hidden")
	t.Setenv("KEPT", "kept")
	stdout, stderr, status := s.run(toolCall, "mcp", "--hide-env", "HIDDEN", "--",
		"sh", "-c", `read call; echo "$PANNIER_SECRET/$HIDDEN/$KEPT" >&2; cat result; exit 7`)
	if status != 7 || stderr != "//kept\n" || len(stdout) > 5000 {
		t.Fatalf("status %d, stderr %q, %d bytes", status, stderr, len(stdout))
	}
	if saved := s.ok("", "cat", regexp.MustCompile(`spill://local/\w+`).FindString(stdout)); saved != strings.Repeat("line\n", 20_000) {
		t.Errorf("%d bytes were saved", len(saved))
	}
	if stdout := s.ok(toolCall, "mcp", "--threshold", "100000", "--", "sh", "-c", "read call; cat result"); stdout != longToolResult+"\n" {
		t.Errorf("at the threshold, got %d bytes", len(stdout))
	}
}

func TestMCPWrapperCarriesLargeMessagesBothWaysAtOnce(t *testing.T) {
	lines := strings.Repeat(`{"method":"x","params":"`+strings.Repeat("y", 1<<20)+"\"}\n", 8)
	if newShell(t).ok(lines, "mcp", "--", "cat") != lines {
		t.Error("the messages were changed")
	}
}

func TestMCPWrapperWithAURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret" || r.Header.Get("X-Key") != "s3cret" {
			t.Errorf("the headers are %v", r.Header)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, longToolResult)
	}))
	defer server.Close()
	s := newShell(t)
	t.Setenv("TOKEN", "s3cret\n")
	args := []string{"mcp", "--url", server.URL, "--bearer-env", "TOKEN", "--header-env", "x-key=TOKEN"}
	if stdout := s.ok(toolCall, args...); !strings.Contains(stdout, "spill://local/") {
		t.Errorf("got %.300s", stdout)
	}

	s.file("not-a-folder", nil)
	stdout, stderr, status := s.run(toolCall, append(args, "--store", "not-a-folder")...)
	if status != 0 || len(stdout) > 5000 || !strings.Contains(stdout, "could not be saved (STORE_") || !strings.Contains(stderr, "cannot be opened") {
		t.Errorf("without a store: status %d, %s, %.300s", status, stderr, stdout)
	}
}

func TestMCPWrapperRefusesBadCommandLinesWithoutRepeatingSecrets(t *testing.T) {
	s := newShell(t)
	s.file("plain", nil)
	t.Setenv("TWO_LINES", "s3cret\nmore")
	const url = "--url=http://127.0.0.1:0/"
	for args, want := range map[string]int{
		"cat": exitUsage, url + " -- cat": exitUsage, "--url=": exitUsage, "--url=s3cret": exitUsage, "--url=http://s3cret:x": exitUsage,
		"--threshold=9000": exitUsage, "--threshold=5 -- cat": exitUsage, "--hide-env=X": exitUsage, "--bearer-env=HOME -- cat": exitUsage,
		url + " --bearer-env=s3cret": exitUsage, url + " --bearer-env=TWO_LINES": exitUsage,
		url + " --header-env=Key:s3cret=": exitUsage, url + " --header-env=s3cret": exitUsage,
		"-- no-such-program": exitNotFound, "-- ./plain": exitCannotExecute,
	} {
		if stdout, stderr, status := s.run("", strings.Fields("mcp "+args)...); status != want || stdout != "" || stderr == "" || strings.Contains(stderr, "s3cret") {
			t.Errorf("%s: status %d, %s", args, status, stderr)
		}
	}
}

func TestMCPWrapperSweepsAFolderThatHasAPolicy(t *testing.T) {
	s := newShell(t)
	s.ok("", "retention", "set", "--store", "data", "--days", "7")
	in, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	wait := fmt.Sprintf("for i in $(seq 600); do test -e data/%s && exit; sleep 0.1; done; exit 1", lastSweepKey)
	if status := run(t.Context(), []string{"mcp", "--store", "data", "--", "sh", "-c", wait}, in, io.Discard, io.Discard); status != 0 {
		t.Error("no sweep was started")
	}
}

func TestMCPWrapperWaitsForItsRenewalsAtExit(t *testing.T) {
	a, stop := &app{store: t.TempDir()}, errors.New("no server")
	err := a.relay(t.Context(), mcpOptions{}, func() (wrap.Server, error) { return nil, stop })
	if !errors.Is(err, stop) || len(a.opened) != 1 {
		t.Errorf("got %v, and %d stores whose renewals are waited for", err, len(a.opened))
	}
}
