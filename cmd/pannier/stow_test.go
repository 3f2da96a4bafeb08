package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testpdf"
)

// resultLine returns a line of an Anthropic log in which a tool returns a file.
func resultLine(kind, mediaType string, data []byte) string {
	return fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[`+
		`{"type":%q,"source":{"type":"base64","media_type":%q,"data":%q}}]}]}`+"\n", kind, mediaType, base64.StdEncoding.EncodeToString(data))
}

func TestStowAndRestore(t *testing.T) {
	sh := newShell(t)
	t.Setenv("PANNIER_NS", "build")
	image := resultLine("image", "image/png", testimage.PNG(40, 30, 1))
	log := image + `{"role":"tool","content":"` + strings.Repeat(`é\n`, 20_000) + "\"}\n"

	stowed := sh.ok(log, "stow")
	if !strings.Contains(stowed, "attachment://sha256/") || !strings.Contains(stowed, "spill://build/") {
		t.Fatalf("got %s", stowed)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
	for _, saved := range []string{log, "\ufeff" + log, utf16} {
		sh.file("log.jsonl", []byte(saved))
		if restored := sh.ok(sh.ok("", "stow", "--keep-text", "log.jsonl"), "restore"); restored != log {
			t.Errorf("got %.300s", restored)
		}
	}

	stdout, stderr, status := sh.run(stowed, "restore", "--provider", "anthropic", "--profile", `{"maxSide":20}`)
	if status != 0 || strings.Contains(stdout, "attachment://") || !strings.HasPrefix(stderr, `pannier: document 1 at "/content/0/content/0": converted [side]`) {
		t.Errorf("status %d, %s", status, stderr)
	}
	var change history.Change
	_, stderr, _ = sh.run(image, "stow", "--json")
	if err := json.Unmarshal([]byte(stderr), &change); err != nil || change.Action != history.Stowed || change.Path != "/content/0/content/0" {
		t.Errorf("got %s", stderr)
	}
}

func TestStowTakesAPDFAndNamesTheFlagForWhatItLeaves(t *testing.T) {
	sh, log := newShell(t), resultLine("document", "application/zip", []byte("PK\x03\x04 and so on"))
	if stowed := sh.ok(resultLine("document", "application/pdf", testpdf.New(1, 1)), "stow"); !strings.Contains(stowed, "?type=application/pdf&") {
		t.Errorf("got %s", stowed)
	}
	if stdout, stderr, status := sh.run(log, "stow"); status != 0 || stdout != log || !strings.Contains(stderr, "--allow") {
		t.Errorf("status %d, %s", status, stderr)
	}
	if stowed := sh.ok(log, "stow", "--allow", "application/zip"); !strings.Contains(stowed, "?type=application/zip&") {
		t.Errorf("got %s", stowed)
	}
}

func TestStowAndRestorePrintNothingForBadInput(t *testing.T) {
	sh := newShell(t)
	for _, c := range []struct{ stdin, args, want string }{
		{"[{},\n{", "stow", "line 2"},
		{"", "stow missing.json", "cannot be read"},
		{"{}", "stow --ns=", "empty"},
		{"{}", "restore --as=", "--as"},
		{"{}", "restore --provider=", "--provider"},
		{"{}", "restore --profile=", "--profile"},
		{"{}", "restore --provider nobody", "--provider"},
		{"{}", `restore --profile {"maxSide":1}`, "--profile"},
	} {
		if stdout, stderr, status := sh.run(c.stdin, strings.Fields(c.args)...); status == 0 || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%s: status %d, %q, %s", c.args, status, stdout, stderr)
		}
	}
}

func TestRestorePrintsAllButWhatIsGoneAndThenFails(t *testing.T) {
	sh, image := newShell(t), resultLine("image", "image/png", testimage.PNG(40, 30, 1))
	gone := `{"inlineData":{"data":"attachment://sha256/` + strings.Repeat("0", 64) + `?type=a/b&bytes=1"}}` + "\n"
	stdout, stderr, status := sh.run(gone+sh.ok(image, "stow"), "restore")
	if status != 1 || stdout != gone+image || !strings.Contains(stderr, "ATTACHMENT_NOT_FOUND: document 1") {
		t.Errorf("status %d, %.200q, %s", status, stdout, stderr)
	}
}

// Each command is a node with empty caches.
func TestRequestsOnlyGrowBetweenCutsAndWhatIsCutCanBeFound(t *testing.T) {
	sh := newShell(t)
	var log, previous string
	edits := 0
	for turn := range 40 {
		log += sh.ok(fmt.Sprintf(`{"role":"assistant","content":[{"type":"thinking","thinking":"%d","signature":"s"},{"type":"tool_use","id":"1","name":"f"}]}`+"\n"+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"result %[1]d%s"}]}`+"\n", turn, strings.Repeat(" and so on", 100))+
			resultLine("image", "image/png", testimage.PNG(8, 8, uint64(turn))), "stow")
		request, stderr, status := sh.run(log, "restore", "--provider", "bedrock-converse", "--profile", `{"resultTokens":8000}`)
		if status != 0 || !strings.Contains(stderr, "counted: the request has about") {
			t.Fatalf("status %d, %s", status, stderr)
		}
		if !strings.HasPrefix(request, previous) {
			if edits++; strings.Contains(request, "thinking") {
				t.Errorf("turn %d keeps thinking from before its cut", turn)
			}
		}
		previous = request
	}
	found := sh.ok("", "grep", "--all", "-o", `result 3\b`)
	if edits != 2 || strings.Contains(previous, "result 3 ") || !strings.Contains(found, "result 3") {
		t.Errorf("%d edits, and the search found %q", edits, found)
	}
}

// The history has more images than one batch of attachments may.
func TestStowAHundredMegabytes(t *testing.T) {
	if testing.Short() {
		t.Skip("not run with -short: it stows 100 MB")
	}
	sh, picture := newShell(t), testimage.PNG(512, 384, 1)
	var log strings.Builder
	for i := 0; log.Len() < 100e6; i++ {
		// Bytes after its end make each image distinct.
		log.WriteString(resultLine("image", "image/png", fmt.Append(picture, i)))
	}
	stowed := sh.ok(log.String(), "stow")
	if len(stowed) > 100e3 || sh.ok(stowed, "restore") != log.String() {
		t.Errorf("it was stowed in %d bytes, or did not come back", len(stowed))
	}
}
