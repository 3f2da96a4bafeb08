//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/cmd/internal/process"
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

func TestMCPWrapperWithholdsTheBucketsCredentials(t *testing.T) {
	s := newShell(t)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_SESSION_TOKEN": "token", "AWS_CONTAINER_AUTHORIZATION_TOKEN": "role",
		"AWS_REGION": "here", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	const bucket = "--store=s3://bucket?endpoint=http://127.0.0.1:0"
	for flags, want := range map[string]string{
		bucket: "////here", bucket + " --pass-env AWS_ACCESS_KEY_ID,AWS_SECRET_ACCESS_KEY": "id/key///here", "--store=folder": "id/key/token/role/here",
	} {
		_, stderr, _ := s.run("", append(strings.Fields("mcp "+flags+" -- sh -c"),
			`echo "<$AWS_ACCESS_KEY_ID/$AWS_SECRET_ACCESS_KEY/$AWS_SESSION_TOKEN/$AWS_CONTAINER_AUTHORIZATION_TOKEN/$AWS_REGION>" >&2`)...)
		if !strings.Contains(stderr, "<"+want+">") || strings.Contains(stderr, "--pass-env") != strings.Contains(flags, bucket) {
			t.Errorf("%s: %s", flags, stderr)
		}
	}
}

func TestMCPWrapperDefaultsFitUnderAgentsCutsAndItRedacts(t *testing.T) {
	s := newShell(t)
	s.file("result", []byte(`{"id":1,"result":{"content":[{"type":"text","text":"DB_PASSWORD=hunter2hunter2\n`+strings.Repeat(`a line of it\n`, 700)+`"}]}}`))
	locator := regexp.MustCompile(`spill://local/\w+`).FindString(s.ok(toolCall, "mcp", "--redact", "--", "sh", "-c", "read call; cat result"))
	read := `{"id":1,"method":"tools/call","params":{"name":"read_spill","arguments":{"locator":"` + locator + `"}}}`
	if page := s.ok(read, "mcp", "--", "cat"); len(page) > 8000 || !strings.Contains(page, "DB_PASSWORD=[REDACTED]") {
		t.Errorf("the page has %d bytes: %.300s", len(page), page)
	}
	if page := s.ok(read, "mcp", "--page-bytes", "16384", "--", "cat"); len(page) < 9000 {
		t.Errorf("a larger page has %d bytes", len(page))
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
		"--threshold=9000": exitUsage, "--threshold=5 -- cat": exitUsage, "--hide-env=X": exitUsage, "--pass-env=X": exitUsage, "--redact": exitUsage, "--bearer-env=HOME -- cat": exitUsage,
		url + " --bearer-env=": exitUsage, url + " --bearer-env=s3cret": exitUsage, url + " --bearer-env=TWO_LINES": exitUsage,
		url + " --header-env=Key:s3cret=": exitUsage, url + " --header-env=s3cret": exitUsage,
		"-- no-such-program": process.StatusNotFound, "-- ./plain": process.StatusCannotExecute,
	} {
		if stdout, stderr, status := s.run("", strings.Fields("mcp "+args)...); status != want || stdout != "" || stderr == "" || strings.Contains(stderr, "s3cret") {
			t.Errorf("%s: status %d, %s", args, status, stderr)
		}
	}
}

func TestMCPWrapperSweepsAFolderThatHasAPolicy(t *testing.T) {
	s := newShell(t)
	t.Setenv("PANNIER_STORE", "store")
	s.ok("", "retention", "set", "--days", "1")
	expired := s.expiredSpill("old")
	in, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	wait := fmt.Sprintf("for i in $(seq 600); do test -e %s || exit 0; sleep 0.1; done; exit 1", expired)
	if status := run(t.Context(), []string{"mcp", "--", "sh", "-c", wait}, in, io.Discard, io.Discard); status != 0 {
		t.Error("nothing was swept")
	}
}

func TestMCPWrapperWaitsForItsRenewalsAtExit(t *testing.T) {
	a := &app{store: t.TempDir()}
	if err := a.openForWrapper(t.Context(), mcpOptions{}); err != nil || a.stores == nil {
		t.Errorf("got %v, and no stores whose renewals are waited for", err)
	}
}
