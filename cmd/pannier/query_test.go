package main

import (
	"strings"
	"testing"
)

func TestQueryTakesJQsFlags(t *testing.T) {
	sh := newShell(t)
	records, table := sh.spill("{\"a\":\"x\"}\n{\"a\":\"y\"}\n"), sh.spill("a;b\r\n1;2\r\n")
	for line, want := range map[string]string{
		". " + records:               "{\n  \"a\": \"x\"\n}\n{\n  \"a\": \"y\"\n}\n",
		"-r .a " + records:           "x\ny\n",
		"-sc map(.a) " + records:     "[\"x\",\"y\"]\n",
		"-n input.a " + records:      "\"x\"\n",
		"-R length " + records:       "9\n9\n",
		"--json -r .a " + records:    "\"x\"\n\"y\"\n",
		"--csv --json . " + table:    "{\"a\":1,\"b\":2}\n",
		"--as t,s --csv .b " + table: "2\n",
	} {
		if got := sh.ok("", strings.Fields("query "+line)...); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	if stdout, stderr, status := sh.run("", "query", "--max-bytes", "5", ".a", records); stdout != "\"x\"\n" || !strings.Contains(stderr, "cut after 1") || status != 0 {
		t.Errorf("when cut: %q, %q, status %d", stdout, stderr, status)
	}
	if _, stderr, status := sh.run("", "query", ".", table); !strings.Contains(stderr, "QUERY_FAILED") || status != 1 {
		t.Errorf("a table as JSON: %q, status %d", stderr, status)
	}
}
