package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// A shell runs command lines in a folder of its own, on the default store.
type shell struct{ t *testing.T }

func newShell(t *testing.T) shell {
	t.Chdir(t.TempDir())
	for _, name := range []string{"XDG_DATA_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	for _, name := range []string{"PANNIER_STORE", "PANNIER_TENANT", "PANNIER_JSON", "PANNIER_NS", "PANNIER_NO_RENEW", "PANNIER_AGENT_STORE", "GEMINI_CLI"} {
		t.Setenv(name, "") // so that it is put back after the test
		os.Unsetenv(name)
	}
	return shell{t}
}

func (s shell) file(name string, data []byte) {
	if err := os.WriteFile(name, data, 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s shell) run(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = run(s.t.Context(), args, strings.NewReader(stdin), &out, &errs)
	return out.String(), errs.String(), status
}

func (s shell) ok(stdin string, args ...string) string {
	s.t.Helper()
	stdout, stderr, status := s.run(stdin, args...)
	if status != 0 || stderr != "" {
		s.t.Fatalf("%q: status %d, %s", args, status, stderr)
	}
	return stdout
}

func (s shell) spill(text string) string {
	s.t.Helper()
	return regexp.MustCompile(`spill://\w+/\w+`).FindString(s.ok(text, "spill", "--ns", "s"))
}

func TestAttachAndOpen(t *testing.T) {
	sh := newShell(t)
	image := testimage.PNG(20, 10, 1)
	sh.file("shot.jpg", image)
	sh.file("doc.pdf", []byte("%PDF-1.7\n"))
	out := sh.ok(string(image), "attach", "--json", "--allow", "application/pdf", "./shot.jpg", "doc.pdf", "-")
	shape := regexp.MustCompile(`^\[\{"name":"shot.jpg","ref":\{"id":"(sha256:\w{64})","mediaType":"image/png","bytes":\d+,"width":20,"height":10\}\},` +
		`\{"name":"doc.pdf","ref":\{"id":"sha256:\w{64}","mediaType":"application/pdf","bytes":9\}\},\{"name":"","ref":.*\}\]\n$`).FindStringSubmatch(out)
	if shape == nil {
		t.Fatalf("got %s", out)
	}
	if sh.ok("", "open", shape[1]) != string(image) || !strings.HasPrefix(sh.ok("", "attach", "shot.jpg"), shape[1]+"  image/png  20x10") {
		t.Error("other bytes, or another id")
	}
	t.Setenv("PANNIER_TENANT", "other")
	if _, stderr, _ := sh.run("", "open", shape[1]); !strings.Contains(stderr, "ATTACHMENT_NOT_FOUND") {
		t.Errorf("as another tenant: %s", stderr)
	}
	sh.ok("", "open", "--tenant", "default", shape[1]) // the flag beats the variable
}

func TestSpillCatAndLs(t *testing.T) {
	sh := newShell(t)
	text := string(testtext.Log(600_000, 1)) + "a\x00b\xff"
	sh.file("build.log", []byte(text))
	t.Setenv("PANNIER_JSON", "1")
	var got struct {
		Locator, Preview string
		Bytes, Lines     int
	}
	d := json.NewDecoder(strings.NewReader(sh.ok("", "spill", "--ns", "s", "build.log")))
	d.DisallowUnknownFields()
	if err := d.Decode(&got); err != nil || got.Bytes != len(text) || got.Lines != strings.Count(text, "\n")+1 || !strings.Contains(got.Preview, got.Locator) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if sh.spill(text) != got.Locator || sh.ok("", "cat", "--as", "fork,s", got.Locator) != text {
		t.Error("another locator from stdin, or other bytes")
	}
	if all, none := sh.ok("", "ls"), sh.ok("", "ls", "--ns", "other"); !strings.HasPrefix(all, `[{"locator":"`+got.Locator) || none != "[]\n" {
		t.Errorf("got %s and %s", all, none)
	}
}

func TestReadAndGrep(t *testing.T) {
	sh := newShell(t)
	loc := sh.spill("one\ntwo\nthree\nfour\nfive\x00")
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{"read --line 2 --lines 2", "two\nthree\n", 0},
		{"read --json --offset 5 --max-bytes 2", `{"text":"wo","line":2,"offset":5,"nextOffset":7,"eof":false}` + "\n", 0},
		{"read --json --tail 1", `{"text":"five�","line":5,"offset":19,"nextOffset":24,"eof":true,"lossy":true}` + "\n", 0},
		{"grep -in -C1 TWO", "1-one\n2:two\n3-three\n", 0},
		{"grep -C0 one|five", "one\n--\nfive\x00\n", 0},
		{"grep -c -m2 o", "2\n", 0},
		{"grep --json -m1 t", `{"lines":[{"line":2,"match":true,"text":"two","offset":4}],"matches":1,"nextOffset":8,"eof":false,"occurrences":1}` + "\n", 0},
		{"grep -F t.o", "", 1},
		{"grep -c absent", "0\n", 1},
		{"grep -m0 o", "", 1},
		{"grep (", "", 2},
		{"grep --as stranger o", "", 2},
	} {
		if got, stderr, status := sh.run("", append(strings.Fields(c.args), loc)...); got != c.want || status != c.status {
			t.Errorf("%s: got %q, status %d, %s", c.args, got, status, stderr)
		}
	}
}

func TestFailuresPrintACodeAndMisuseExitsTwo(t *testing.T) {
	sh := newShell(t)
	sh.file("shot.png", testimage.PNG(20, 10, 1))
	sh.file("page\x1b[2J\n.png", []byte("<html><body>502</body></html>"))
	sh.file("huge.png", nil)
	if err := os.Truncate("huge.png", 10<<30); err != nil {
		t.Fatal(err)
	}
	loc, zeros := sh.spill("text"), strings.Repeat("0", 64)
	for args, code := range map[string]string{
		"attach|missing.png":                "ATTACHMENT_UNREADABLE",
		"attach|.":                          "ATTACHMENT_UNREADABLE",
		"attach|huge.png":                   "ATTACHMENT_TOO_LARGE",
		"attach|shot.png|page\x1b[2J\n.png": "ATTACHMENT_UNSUPPORTED_TYPE",
		"attach|--type|image/jpeg|shot.png": "ATTACHMENT_TYPE_MISMATCH",
		"attach|--max-side|19|shot.png":     "ATTACHMENT_TOO_MANY_PIXELS",
		"attach|--store|shot.png|shot.png":  "STORE_MISCONFIGURED",
		"export|shot.png":                   "IO_FAILED",
		"spill|--store=~/store":             "STORE_MISCONFIGURED",
		"open|shot.png":                     "ATTACHMENT_BAD_REF",
		"open|sha256:" + zeros:              "ATTACHMENT_NOT_FOUND",
		"spill|--ns|s|missing.log":          "SPILL_BAD_REQUEST",
		"spill|--ns|s|huge.png":             "SPILL_TOO_LARGE",
		"cat|spill://s/0":                   "SPILL_BAD_LOCATOR",
		"cat|spill://s/" + zeros:            "SPILL_NOT_FOUND",
		"read|--as|stranger|" + loc:         "SPILL_FORBIDDEN",
		"attach":                            "",
		"spill|--ns=":                       "",
		"nonsense":                          "",
		"cat|--nonsense|" + loc:             "",
		"cat|--as||" + loc:                  "",
		"read|--line|0|" + loc:              "",
		"read|--line|1|--tail|1|" + loc:     "",
		"read|--lines|-1|" + loc:            "",
	} {
		want, wantStatus := regexp.MustCompile(`^pannier: `+code+`: [^\n\x1b]+\n$`), 1
		if code == "" {
			want, wantStatus = regexp.MustCompile(`(?s)^pannier: .*--help`), 2
		}
		if stdout, stderr, status := sh.run("", strings.Split(args, "|")...); stdout != "" || status != wantStatus || !want.MatchString(stderr) {
			t.Errorf("%q: status %d, %q, %q", args, status, stdout, stderr)
		}
	}
}

func TestInterruptEndsASpillThatWaitsForInput(t *testing.T) {
	newShell(t)
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, producer := io.Pipe()
	defer producer.Close()
	go func() {
		_, _ = producer.Write(testtext.Noise(3<<20, 1))
		interrupt()
	}()
	var out bytes.Buffer
	status := run(ctx, []string{"spill", "--store", "store", "--ns", "s"}, stdin, &out, &out)
	if left, _ := filepath.Glob("store/*"); status != 130 || out.String() != "pannier: interrupted\n" || len(left) > 0 {
		t.Errorf("status %d, %q, and left %q", status, &out, left)
	}
}

func TestEveryCommandHasHelpAndAnExample(t *testing.T) {
	sh := newShell(t)
	for _, cmd := range new(app).rootCommand().Commands() {
		if help := sh.ok("", cmd.Name(), "--help"); cmd.Short == "" || !cmd.HasSubCommands() && !strings.Contains(help, "Examples:") {
			t.Errorf("%s:\n%s", cmd.Name(), help)
		}
	}
	if !strings.HasPrefix(sh.ok("", "--version"), "pannier version ") || !strings.Contains(sh.ok("", "completion", "bash"), "__start_pannier") {
		t.Error("no version, or no completion")
	}
}

func TestInterruptEndsAFilterThatWaitsForInput(t *testing.T) {
	newShell(t)
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, producer := io.Pipe()
	defer producer.Close()
	interrupt()
	if status := run(ctx, []string{"run", "--status", "1"}, stdin, io.Discard, io.Discard); status != 130 {
		t.Errorf("status %d", status)
	}
}
