package main

import (
	"fmt"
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

func TestReadAndGrepRenewWhatCatDoesNot(t *testing.T) {
	sh := newFolderShell(t)
	sh.expect("retention set --days 30", 0)
	uses := []struct {
		command, locator string
		laterStatus      int
	}{{"read", sh.spill("one"), 0}, {"grep two", sh.spill("two"), 0}, {"cat", sh.spill("three"), 1}}
	sh.age(20)
	for _, use := range uses {
		sh.expect(use.command+" "+use.locator, 0)
	}
	sh.age(20)
	sh.expect("sweep", 0)
	for _, use := range uses {
		sh.expect("cat "+use.locator, use.laterStatus)
	}
}
