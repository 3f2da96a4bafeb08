package history_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

func TestABuildTagLeavesOutThePDFParser(t *testing.T) {
	testserver.Slow(t, "it builds the package again")
	run := func(arguments ...string) string {
		out, err := exec.CommandContext(t.Context(), "go", arguments...).CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", arguments, err, out)
		}
		return string(out)
	}
	for tag, want := range map[string]bool{"": true, "pannier_nopdf": false} {
		if linked := strings.Contains(run("list", "-tags="+tag, "-deps", ".."), "pdfcpu"); linked != want {
			t.Errorf("with the tag %q, that the parser is linked is %v", tag, linked)
		}
	}
	if out := run("test", "-tags=pannier_nopdf", "-v", "-run=^TestWithNoParser", "."); !strings.Contains(out, "--- PASS") {
		t.Errorf("no test ran:\n%s", out)
	}
}
