package main

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestGrepAndReadFlags(t *testing.T) {
	sh := newShell(t)
	const red = "\x1b[31merror\x1b[0m: no errors\n"
	loc := sh.spill("one\n" + red + "-three\nfour\n")
	for _, c := range []struct {
		args, stdout, stderr string
		status               int
	}{
		{"grep -v o", "-three\n", "", 0},
		{"grep -no err[a-z]*", "2:error\n2:errors\n", "", 0},
		{"grep -ow error", "error\n", "", 0},
		{"grep -A0 -e one -e -three", "one\n--\n-three\n", "", 0},
		{"grep -C5 -B0 three", "-three\nfour\n", "", 0},
		{"grep -B1 four", "-three\nfour\n", "", 0},
		{"grep -ax f.*r", "four\n", "", 0},
		{"grep -xF -e f.ur -e one -e thr", "one\n", "", 0},
		{`grep -oP \w+(?:ur)`, "four\n", "", 0},
		{"grep -P f(?=o)", "", "no lookaround", 2},
		{"grep -q one", "", "", 0},
		{`grep -q one\|two`, "", "", 1},
		{`grep one\|two`, "", "write a|b", 1},
		{"grep ^error:", red, "", 0},
		{"grep --as-stored ^error:", "", "", 1},
		{"grep -n --max-bytes 256 ^error:", "2:error: no errors\n", "", 0},
		{"grep --max-bytes 5 one", "", "at least 256", 2},
		{"read --plain --line 2 --max-bytes 17", "error: no errors\n", "--offset 30", 0},
		{"read --line 9", "", "ends on line 4", 0},
	} {
		stdout, stderr, status := sh.run("", append(strings.Fields(c.args), loc)...)
		if stdout != c.stdout || !strings.Contains(stderr, c.stderr) || c.stderr == "" && stderr != "" || status != c.status {
			t.Errorf("%s: got %q, status %d, %s", c.args, stdout, status, stderr)
		}
	}
}

func TestGrepPagesAddUpToEveryMatch(t *testing.T) {
	sh := newShell(t)
	var text, got strings.Builder
	for i := range 300 {
		fmt.Fprintln(&text, "line", i)
	}
	loc := sh.spill(text.String())
	for cursor := []string{"", "0"}; cursor != nil; {
		stdout, stderr, _ := sh.run("", "grep", "--max-bytes", "512", "--offset", cursor[1], "line", loc)
		if got.WriteString(stdout); len(stdout) > 512 {
			t.Fatalf("a page of %d bytes", len(stdout))
		}
		cursor = regexp.MustCompile(`--offset (\d+)`).FindStringSubmatch(stderr)
	}
	if got.String() != text.String() {
		t.Errorf("got %s", got.String())
	}
}

func TestGrepSearchesAWholeSession(t *testing.T) {
	sh := newShell(t)
	sh.ok("needle of the parent\n", "spill", "--ns", "thread:1")
	sh.ok("needle of a stranger\n", "spill", "--ns", "thread:2")
	t.Setenv("PANNIER_NS", "thread:3")
	sh.ok("hay\nneedle of my own\n", "spill")
	mine := sh.ok("", "grep", "-n", "--all", "needle")
	if !regexp.MustCompile(`^spill://sha256-\S+\n2:needle of my own\n$`).MatchString(mine) {
		t.Errorf("got %s", mine)
	}
	if got := sh.ok("", "cat", "spill://_/"+path.Base(strings.Fields(mine)[0])); got != "hay\nneedle of my own\n" {
		t.Errorf("by the reader's own locator, got %q", got)
	}
	first, stderr, _ := sh.run("", "grep", "-m1", "--as", "thread:3,thread:1", "--all", "needle")
	second := sh.ok("", "grep", "--cursor", regexp.MustCompile(`--cursor (\S+)`).FindStringSubmatch(stderr)[1], "--as", "thread:3,thread:1", "--all", "needle")
	if both := first + second; strings.Count(both, "needle") != 2 || !strings.Contains(both, "parent") || !strings.Contains(both, "my own") {
		t.Errorf("got %s", both)
	}
	if _, stderr, status := sh.run("text", "spill", "--ns", ""); status == 0 || !strings.Contains(stderr, "empty") {
		t.Errorf("an empty session: status %d, %s", status, stderr)
	}
}

func TestEveryReadRenews(t *testing.T) {
	sh := newFolderShell(t)
	sh.expect("retention set --days 30", 0)
	uses := map[string]string{"read": sh.spill("one"), "grep two": sh.spill("two"), "cat": sh.spill("three"), "query .": sh.spill("4")}
	unused := sh.spill("five")
	sh.age(20)
	for command, locator := range uses {
		sh.expect(command+" "+locator, 0)
	}
	sh.age(20)
	sh.expect("sweep", 0)
	for _, locator := range uses {
		sh.expect("cat "+locator, 0)
	}
	sh.expect("cat "+unused, 1)
}
