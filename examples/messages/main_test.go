package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
)

func TestTheLogHoldsReferencesAndTheRequestHoldsBytes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "bike.png")
	if err := os.WriteFile(file, testimage.PNG(320, 200, 1), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(t.Context(), &out, t.TempDir(), file)
	want := regexp.MustCompile(`^/describe: 📎 bike.png · image/png
/help takes no images
log: .{1,150}"sha256:\w{64}".{1,150}"name":"bike.png".{1,10}
request: \d{4,} bytes in 1 messages
log: .*A bicycle.*
request: \d{4,} bytes in 2 messages
log: .*"replaces":\["1","2"\].*
request: \d{2,3} bytes in 1 messages
$`)
	if err != nil || !want.MatchString(out.String()) {
		t.Errorf("%v\n%s", err, &out)
	}
}
