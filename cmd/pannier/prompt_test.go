package main

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
)

func (s shell) attachForPrompt(data []byte, flags ...string) (id string) {
	s.t.Helper()
	return strings.Fields(s.ok(string(data), append([]string{"attach", "-"}, flags...)...))[0]
}

func TestPromptPrintsPartsInOrder(t *testing.T) {
	sh := newShell(t)
	image := testimage.PNG(20, 10, 1)
	id, data := sh.attachForPrompt(image), base64.StdEncoding.EncodeToString(image)
	for provider, want := range map[string]string{
		"anthropic":   `"content":[{"type":"text","text":"a"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + data + `"}},{"type":"text","text":"sha256:b"}]`,
		"openai":      `"content":[{"type":"input_text","text":"a"},{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,` + data + `"},{"type":"input_text","text":"sha256:b"}]`,
		"openai-chat": `"content":[{"type":"text","text":"a"},{"type":"image_url","image_url":{"url":"data:image/png;base64,` + data + `"}},{"type":"text","text":"sha256:b"}]`,
		"gemini":      `"parts":[{"text":"a"},{"inlineData":{"mimeType":"image/png","data":"` + data + `"}},{"text":"sha256:b"}]`,
	} {
		for _, args := range [][]string{{"a", id, "sha256:b"}, {"--json", "--", "a", id + "\r\n", "sha256:b"}} {
			if got := sh.ok("", append([]string{"prompt", "--provider", provider}, args...)...); got != `[{"role":"user",`+want+"}]\n" {
				t.Errorf("%s: got %s", provider, got)
			}
		}
	}
}

func TestPromptReportsChangesOnStderr(t *testing.T) {
	sh := newShell(t)
	gif := sh.attachForPrompt(testimage.GIF(40, 20, 2, 1))
	pdf := sh.attachForPrompt([]byte("%PDF-1.7\n"), "--allow", "application/pdf")
	stdout, stderr, status := sh.run("", "prompt", "--provider", "gemini", "--profile", `{"maxSide":20}`, "", gif, pdf)
	if status != 0 || !strings.HasPrefix(stdout, `[{"role":"user","parts":[{"inlineData":{"mimeType":"image/png"`) || !strings.Contains(stdout, "application/pdf") {
		t.Errorf("status %d, %s", status, stdout)
	}
	if !strings.HasPrefix(stderr, "pannier: part 1: omitted [blank]") || !strings.Contains(stderr, "\npannier: part 2: converted [type side animation]: image/gif, 40x20") ||
		!strings.Contains(stderr, "became image/png, 20x10") {
		t.Errorf("got %s", stderr)
	}
}

func TestPromptFailsWithoutOutput(t *testing.T) {
	sh := newShell(t)
	id := sh.attachForPrompt(testimage.PNG(20, 10, 1))
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"a"}, 2, "--provider must be one of anthropic"},
		{[]string{"--provider", "claude", "a"}, 2, "--provider must be one of anthropic"},
		{[]string{"--provider", "openai"}, 2, "at least 1 arg"},
		{[]string{"--provider", "openai", "--profile", `{"side":1}`, "a"}, 2, `the field "side"`},
		{[]string{"--provider", "openai", "--profile", `{"imageTypes":[]}`, id}, 1, "pannier: MESSAGE_IMAGES_NOT_ACCEPTED: "},
		{[]string{"--provider", "openai", "\xff"}, 1, "pannier: MESSAGE_INVALID: "},
	} {
		if stdout, stderr, status := sh.run("", append([]string{"prompt"}, c.args...)...); stdout != "" || status != c.status || !strings.Contains(stderr, c.says) {
			t.Errorf("%q: status %d, %q, %q", c.args, status, stdout, stderr)
		}
	}
}

func TestPromptPutsANoteInAnExpiredAttachmentsSlot(t *testing.T) {
	id := "sha256:" + strings.Repeat("0", 64)
	stdout, stderr, status := newShell(t).run("", "prompt", "--provider", "gemini", "before", id, "after")
	want := `[{"role":"user","parts":[{"text":"before"},{"text":"[attachment ` + id + ` is not shown: it has expired or was removed]"},{"text":"after"}]}]` + "\n"
	if stdout != want || status != 0 || !strings.Contains(stderr, "part 2: noted [expired]") {
		t.Errorf("status %d, %s, %s", status, stdout, stderr)
	}
}
