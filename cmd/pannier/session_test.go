package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// stowTurn stows a screenshot and a long result for a session, and returns the log and its locator.
func (s shell) stowTurn(session string, image []byte, output string) (log, locator string) {
	log = s.ok(fmt.Sprintf(`{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":%q}},`+
		`{"type":"tool_result","tool_use_id":"1","content":%q}]}`, base64.StdEncoding.EncodeToString(image), output), "stow", "--ns", session)
	return log, regexp.MustCompile(`spill://[\w-]+/\w+`).FindString(log)
}

func TestAConversationIsForkedErasedAndExported(t *testing.T) {
	sh := newShell(t)
	image, output := testimage.PNG(20, 10, 1), strings.Repeat("a line of the log\n", 10_000)
	log, locator := sh.stowTurn("thread:1", image, output)
	if got := sh.ok(log, "adopt", "--ns", "thread:2"); !strings.Contains(got, "adopted 1 attachment and 1 spill.") {
		t.Errorf("got %q", got)
	}
	sh.stowTurn("thread:1", testimage.PNG(20, 10, 2), output+"after the fork\n")
	for _, kind := range [][]string{{"ls"}, {"ls", "--attachments"}} {
		for session, want := range map[string]int{"thread:1": 2, "thread:2": 1} {
			if got := sh.ok("", append(kind, "--ns", session)...); strings.Count(got, "\n") != want {
				t.Errorf("%q of %s: got %q", kind, session, got)
			}
		}
	}
	if got := sh.ok("", "erase", "--ns", "thread:1"); !strings.Contains(got, "Erased 4 objects") {
		t.Errorf("got %q", got)
	}
	if sh.ok("", "cat", "--as", "thread:2", locator) != output || !strings.Contains(sh.ok(log, "restore", "--as", "thread:2"), base64.StdEncoding.EncodeToString(image)) {
		t.Error("the fork lost what it adopted")
	}

	t.Run("PANNIER_NS stands for --as", func(t *testing.T) {
		t.Setenv("PANNIER_NS", "thread:2")
		sh := shell{t}
		if sh.ok("", "cat", locator) != output || sh.ok("", "keep", locator) != "kept    "+locator+"\n" {
			t.Error("the fork does not find what it adopted")
		}
		if got := sh.ok("", "erase", locator); !strings.HasPrefix(got, "absent") {
			t.Errorf("the parent's locator erased the fork's copy: %q", got)
		}
	})

	// The locator names the erased session, so a second fork needs to be told where it is now.
	if stdout, stderr, status := sh.run(log, "adopt", "--ns", "thread:3"); status != 1 || !strings.Contains(stdout, "gone    "+locator) || !strings.Contains(stderr, "--from") {
		t.Errorf("got %d, %q, %q", status, stdout, stderr)
	}
	if got := sh.ok(log, "adopt", "--json", "--ns", "thread:3", "--from", "thread:2"); got != `{"attachments":1,"spills":1,"gone":[],"failures":[]}`+"\n" {
		t.Errorf("got %q", got)
	}

	sh.ok("", "export", "--ns", "thread:2", "out")
	for pattern, want := range map[string]string{"out/attachments/*.png": string(image), "out/spills/*/*.txt": output} {
		files, _ := filepath.Glob(pattern)
		if len(files) != 1 {
			t.Fatalf("%s: got %q", pattern, files)
		}
		if got, err := os.ReadFile(files[0]); string(got) != want {
			t.Errorf("%s has other bytes, or %v", files[0], err)
		}
	}
	sh.ok("", "erase", "--ns", "thread:2")
	sh.ok("", "erase", "--ns", "thread:3")
	if got := sh.ok("", "usage", "--all", "--json"); got != "{}\n" {
		t.Errorf("after every session was erased: got %q", got)
	}
}

func TestAttachBelongsToItsSessionOrElseToTheTenant(t *testing.T) {
	sh := newShell(t)
	kept, _, _ := strings.Cut(sh.ok(string(testimage.PNG(4, 4, 1)), "attach", "-"), " ")
	sh.ok(string(testimage.PNG(4, 4, 2)), "attach", "--ns", "s", "-")
	sh.ok("%PDF-1.7\n", "attach", "--tenant", "acme", "-")
	t.Setenv("PANNIER_NS", "s")
	id, _, _ := strings.Cut(sh.ok(string(testimage.PNG(4, 4, 3)), "attach", "-"), " ")
	sh.ok("", "keep", id)
	sh.ok("", "erase", "--ns", "s")
	if got := sh.ok("", "ls", "--attachments"); !strings.HasPrefix(got, kept) || strings.Count(got, "\n") != 1 {
		t.Errorf("got %q", got)
	}
	if got := sh.ok("", "usage", "--all"); !regexp.MustCompile(`\ndefault +1 object .*\nacme +1 object \(9 B\)`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestSessionCommandsRefuseWhatIsUnclear(t *testing.T) {
	sh := newShell(t)
	sh.file("mine.txt", nil)
	for _, args := range [][]string{
		{"adopt"}, {"adopt", "--ns", ""}, {"attach", "--ns", "", "-"}, {"erase", "--ns", ""}, {"ls", "--ns", ""},
		{"export", "--ns", "", "out"}, {"export", "."}, {"usage", "--all", "--tenant", "acme"},
	} {
		if stdout, stderr, status := sh.run("", args...); status != 2 || stdout != "" {
			t.Errorf("%q: got %d, %q, %q", args, status, stdout, stderr)
		}
	}
}

func TestAttachConvertsTheCharsetOfADeclaredType(t *testing.T) {
	sh := newShell(t)
	id, _, _ := strings.Cut(sh.ok("name\n\x93\xfa\x96\x7b\n", "attach", "--type", "text/csv; charset=Shift_JIS", "-"), " ")
	if got := sh.ok("", "open", id); got != "name\n日本\n" {
		t.Errorf("got %q", got)
	}
	sh.ok(string(testimage.PNG(4, 4, 1)), "attach", "--type", "image/png; charset=binary", "-")
}

func TestExportLeavesNoHalfOfADamagedSpill(t *testing.T) {
	sh := newFolderShell(t)
	sh.attach(1)
	locator := sh.spill(string(testtext.Noise(1<<20, 1)))
	objects, _ := filepath.Glob("store/v1/spills/*/*/*")
	data, err := os.ReadFile(objects[0])
	if err != nil {
		t.Fatal(err)
	}
	data[len(data)/2] ^= 1
	if err := os.Remove(objects[0]); err != nil {
		t.Fatal(err)
	}
	sh.file(objects[0], data)
	sh.expect("export --json out", 1, `"mediaType":"image/png"`, `"damaged":["`+locator+`"]`, "SPILL_DIGEST_MISMATCH")
	if texts, _ := filepath.Glob("out/spills/*/*"); len(texts) > 0 {
		t.Errorf("got %q", texts)
	}
}
