//go:build unix

package mcpwrap

import (
	"bytes"
	"encoding/json"
	"image"
	_ "image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// seen is the output of client.mjs.
type seen struct {
	Tools   []map[string]any
	Same    map[string]any
	Results map[string]json.RawMessage
	Faults  []string
}

func use(t *testing.T, dir, scenario string, server []string) (s seen) {
	t.Helper()
	cmd := command(append(node(t, "client.mjs", scenario), server...))
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %.3000s", err, &stderr)
	}
	if must(t, json.Unmarshal(out, &s)); len(s.Faults) > 0 {
		t.Errorf("the client complained: %q", s.Faults)
	}
	return s
}

// compare checks that the wrapper has changed only what it should.
func compare(t *testing.T, bare, wrapped seen) {
	t.Helper()
	if diff := cmp.Diff(bare.Same, wrapped.Same); diff != "" {
		t.Errorf("-bare +wrapped:\n%s", diff)
	}
	for _, tool := range bare.Tools {
		delete(tool, "outputSchema")
	}
	if diff := cmp.Diff(bare.Tools, wrapped.Tools[:len(wrapped.Tools)-5]); diff != "" {
		t.Errorf("tools, -bare +wrapped:\n%s", diff)
	}
	if long := wrapped.Results["long"]; len(bare.Results["long"]) < 100_000 || len(long) > 6000 {
		t.Errorf("the long result has %d bytes bare, and %d wrapped", len(bare.Results["long"]), len(long))
	}
	wrapped.has(t, "long", "saved whole as spill://s/")
	wrapped.has(t, "image", `"type":"image"`)
	wrapped.has(t, "image", "[Image sha256:")
}

func (s seen) has(t *testing.T, result, want string) {
	t.Helper()
	if got := string(s.Results[result]); !strings.Contains(got, want) {
		t.Errorf("%s lacks %s: %.500s", result, want, got)
	}
}

func TestServerEverything(t *testing.T) {
	w, dir := newWrapper(t), t.TempDir()
	server := node(t, "node_modules/.bin/mcp-server-everything")
	bare := use(t, dir, "everything", server)
	t.Run("command", func(t *testing.T) { compare(t, bare, use(t, dir, "everything", w.around(server...))) })
	t.Run("URL", func(t *testing.T) { compare(t, bare, use(t, dir, "everything", w.at(bridged(t, server)))) })
}

func TestServerFilesystem(t *testing.T) {
	w, dir := newWrapper(t), t.TempDir()
	wide := testimage.PNG(4000, 300, 1)
	for name, data := range map[string][]byte{
		"long.log": append(testtext.Log(4_500_000, 1), "\nthe needle\n"...), "wide.png": wide, "broken.png": wide[:len(wide)/2],
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	server := node(t, "node_modules/.bin/mcp-server-filesystem", dir)
	wrapped := use(t, dir, "filesystem", w.around(server...))
	compare(t, use(t, dir, "filesystem", server), wrapped)
	wrapped.has(t, "found", ":the needle")
	wrapped.has(t, "broken", "An image is left out. ATTACHMENT_INVALID_IMAGE")
	wrapped.has(t, "region", "the region of 1000x300")

	var fitted struct {
		Content           []struct{ Data []byte }
		StructuredContent any
	}
	must(t, json.Unmarshal(wrapped.Results["image"], &fitted))
	if size, _, err := image.DecodeConfig(bytes.NewReader(fitted.Content[0].Data)); err != nil || size.Width > 2000 || fitted.StructuredContent != nil {
		t.Errorf("the image is %d wide, or is repeated: %v", size.Width, err)
	}
}
