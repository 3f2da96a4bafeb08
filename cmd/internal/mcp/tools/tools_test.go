package tools_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/spill"
)

// A world is a store, and the tools of a session "child" that descends from "parent".
type world struct {
	t      *testing.T
	stores *pannier.Pannier
	tools  tools.Set
}

func newWorld(t *testing.T, o tools.Options) world {
	p, err := pannier.New(&memstore.Backend{}, pannier.Options{AttachmentLimits: admission.Limits{AllowTypes: []string{"application/pdf"}}})
	must(t, err)
	scope, err := spill.NewScope("child", "parent")
	must(t, err)
	return world{t, p, tools.New(p, scope, o)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w world) attach(data []byte) attachment.ID {
	refs, err := w.stores.Attachments().Admit(w.t.Context(), []admission.Input{{Data: data}})
	must(w.t, err)
	return refs[0].ID
}

func (w world) spill(ns, text string) spill.Locator {
	ref, err := w.stores.Spills().Save(w.t.Context(), ns, strings.NewReader(text))
	must(w.t, err)
	return ref.Locator
}

// view returns the image that the last tool shows, if any, and its text.
func (w world) view(format string, args ...any) (data []byte, text string) {
	result, _ := w.tools[len(w.tools)-1].Call(w.t.Context(), fmt.Appendf(nil, format, args...))
	if shown, ok := result.Content[0].(*mcp.ImageContent); ok {
		data = shown.Data
	}
	return data, result.Content[len(result.Content)-1].(*mcp.TextContent).Text
}

func (w world) size(data []byte) image.Point {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	must(w.t, err)
	return image.Pt(size.Width, size.Height)
}

func TestAClientOnStdioGetsToolsThatAreBoundToOneScope(t *testing.T) {
	failures := make(chan error, 100)
	w := newWorld(t, tools.Options{AfterCall: func(_ string, err error) { failures <- err }})
	mine, siblings := w.spill("parent", "[1]\n[\"needle\"]\n"), w.spill("sibling", "private")
	picture, pdf := w.attach(testimage.PNG(40, 30, 1)), w.attach([]byte("%PDF-1.7\n"))

	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() { serverOut.CloseWithError(w.tools.ServeStdio(t.Context(), "1", serverIn, serverOut)) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	must(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		if _, ok := w.tools.Find(tool.Name); !ok || !tool.Annotations.ReadOnlyHint {
			t.Errorf("the client sees %+v", tool)
		}
	}
	type arguments = map[string]any
	for _, c := range []struct {
		tool      string
		arguments arguments
		want      string
	}{
		{"read_spill", arguments{"locator": mine}, "needle"},
		{"grep_spill", arguments{"locator": mine, "pattern": "nee"}, `2:["needle"]`},
		{"query_spill", arguments{"locator": mine, "query": ".[0]"}, "1\n\"needle\""},
		{"list_spills", nil, string(mine)},
		{"view_attachment", arguments{"id": picture}, "image/png, 40x30"},
		{"read_spill", arguments{"locator": siblings}, "Error SPILL_FORBIDDEN"},
		{"read_spill", arguments{"locator": siblings, "as": "sibling"}, "Error SPILL_BAD_REQUEST"},
		{"view_attachment", nil, "Error ATTACHMENT_BAD_REF"},
		{"view_attachment", arguments{"id": picture, "tenant": "b"}, "Error ATTACHMENT_BAD_REF"},
		{"view_attachment", arguments{"id": pdf}, "Error ATTACHMENT_UNSUPPORTED_TYPE"},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.arguments})
		must(t, err)
		text, fails := result.Content[len(result.Content)-1].(*mcp.TextContent).Text, strings.HasPrefix(c.want, "Error")
		if reported := <-failures; !strings.Contains(text, c.want) || result.IsError != fails || (reported != nil) != fails {
			t.Errorf("%s %v said %q, failed %t, and reported %v", c.tool, c.arguments, text, result.IsError, reported)
		}
	}
}

func prefixed(usual string) string { return "pannier_" + usual }

func TestRenamedToolsAreNeverCalledByTheirUsualNames(t *testing.T) {
	options := tools.Options{Rename: prefixed}
	w := newWorld(t, options)
	out, err := options.Spills(w.stores).Spill(t.Context(), "child", strings.NewReader(strings.Repeat("a line\n", 10_000)))
	must(t, err)
	read, _ := w.tools.Find("pannier_read_spill")
	page, err := read.Call(t.Context(), fmt.Appendf(nil, `{"locator":%q}`, out.Ref.Locator))
	must(t, err)
	texts := []string{out.Text, page.Content[0].(*mcp.TextContent).Text}
	for _, tool := range w.tools {
		texts = append(texts, tool.Name+" "+tool.Description+string(tool.InputSchema))
	}
	usual := regexp.MustCompile(`\b([a-z]+_spills?|view_attachment)\b`)
	for _, text := range texts {
		if name := usual.FindString(text); name != "" || !strings.Contains(text, "pannier_") {
			t.Errorf("%q is in %.300s", name, text)
		}
	}
}

func TestViewFitsAnImageToASafeSize(t *testing.T) {
	w := newWorld(t, tools.Options{})
	small := testimage.PNG(40, 30, 1)
	if shown, _ := w.view(`{"id":%q}`, w.attach(small)); !bytes.Equal(shown, small) {
		t.Error("a small image was changed")
	}
	for name, data := range map[string][]byte{"wide": testimage.PNG(4000, 20, 1), "heavy": testimage.WebP(600, 600, 1), "animated": testimage.GIF(20, 20, 3, 1)} {
		shown, text := w.view(`{"id":%q}`, w.attach(data))
		if w.size(shown).X > 2000 || base64.StdEncoding.EncodedLen(len(shown)) > 1_000_000 || bytes.Equal(shown, data) || strings.Contains(text, "unreadable") {
			t.Errorf("%s: shown at %v, in %d bytes of %d: %s", name, w.size(shown), len(shown), len(data), text)
		}
	}
}

func TestATallScreenshotIsReadPartByPart(t *testing.T) {
	w := newWorld(t, tools.Options{Rename: prefixed})
	id := w.attach(testimage.PNG(64, 12000, 1))
	_, text := w.view(`{"id":%q}`, id)
	advice := regexp.MustCompile(`unreadable.* pannier_view_attachment (\{.*\})`).FindStringSubmatch(text)
	if advice == nil {
		t.Fatal("the reply is", text)
	}
	for arguments, want := range map[string]image.Point{
		advice[1]: {64, 2000},
		fmt.Sprintf(`{"id":%q,"x":0,"y":"11000","width":0,"height":0}`, id): {64, 1000},
		fmt.Sprintf(`{"id":%q,"x":60,"y":5,"width":100,"height":10}`, id):   {4, 10},
	} {
		if shown, text := w.view("%s", arguments); w.size(shown) != want || strings.Contains(text, "unreadable") || !strings.Contains(text, "the region of") {
			t.Errorf("%s showed %v: %s", arguments, w.size(shown), text)
		}
	}
	for _, region := range []string{`"y":12000`, `"x":-1`, `"x":2147483647,"width":2147483647`, `"y":1e12`} {
		if shown, text := w.view(`{"id":%q,%s}`, id, region); shown != nil || !strings.HasPrefix(text, "Error ") {
			t.Errorf("%s gave %s", region, text)
		}
	}
}
