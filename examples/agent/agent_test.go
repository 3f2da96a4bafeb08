package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

const failingBuild = `seq 400000; echo "main.c:7: error: expected ;"; seq 400000; exit 1`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestASecondProcessResumesTheLog(t *testing.T) {
	server, port := testserver.MinIO(t), testserver.FreePorts(t, 1)[0]
	api := testserver.Listen(t, exec.Command(testserver.Build(t, "examples/model"), "-port", port), port)
	agent, store := testserver.Build(t, "examples/agent"), server.URL("s3", server.Bucket(t))
	run := func(dir, program string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(server.Env(), "PATH="+os.Getenv("PATH"), "HOME="+dir, "ANTHROPIC_API_KEY=unused")
		out, err := cmd.Output()
		// The transport would recover if the model refused its thinking, and say so.
		if err != nil || strings.Contains(stderr.String(), "recovered") {
			t.Fatalf("%v: %s%s", err, out, &stderr)
		}
		return string(out)
	}
	write := func(dir, name string, data []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}

	first, second := t.TempDir(), t.TempDir()
	write(first, "photo.jpg", testimage.JPEG(1200, 900, 1))
	write(first, "screenshot.png", testimage.PNG(400, 10_000, 2))
	const answer = `grep_spill .*\nI see 2 images \(1200x900, 80x2000\)\. The build failed with: main\.c:7: error: expected ;\n$`
	out := run(first, agent, "-api", api, "-store", store, "-photo", "photo.jpg", "-build", failingBuild, "Why does the build fail?")
	if !regexp.MustCompile(`^screenshot \{\}\nbuild \{\}\n` + answer).MatchString(out) {
		t.Errorf("the first process printed:\n%s", out)
	}
	write(second, "demo.jsonl", must(os.ReadFile(filepath.Join(first, "demo.jsonl"))))
	if out := run(second, agent, "-api", api, "-store", store, "Show me that error again."); !regexp.MustCompile(`^` + answer).MatchString(out) {
		t.Errorf("the second process printed:\n%s", out)
	}
	log := string(must(os.ReadFile(filepath.Join(second, "demo.jsonl"))))
	if len(log) > 20_000 || !strings.Contains(log, "exit status 1") || !strings.Contains(log, "signature") {
		t.Errorf("the log has %d bytes: %.2000s", len(log), log)
	}

	// Without Pannier the history would hold the tall screenshot, and all the build's output.
	refusal := func(lines string) string {
		body := `{"messages":[` + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + `]}`
		reply, err := http.Post(api+"/v1/messages", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		return string(must(io.ReadAll(reply.Body)))
	}
	*screenshot, *build = filepath.Join(first, "screenshot.png"), failingBuild
	for tool, want := range map[string]string{"screenshot": "8000 pixels", "build": "prompt is too long"} {
		unstowed := fmt.Sprintf(`{"role":"user","content":"Why?"}
			{"role":"assistant","content":[{"type":"tool_use","id":"a","name":%q,"input":{}}]}
			{"role":"user","content":[%s]}`, tool, must(json.Marshal(toolbox{}.call(t.Context(), "a", tool, nil))))
		if got := refusal(unstowed); !strings.Contains(got, want) {
			t.Errorf("with the %s tool's own result, the model replied %s", tool, got)
		}
	}
	if got := refusal(log); !strings.Contains(got, "invalid base64") {
		t.Errorf("with references that are not restored, the model replied %s", got)
	}
}
