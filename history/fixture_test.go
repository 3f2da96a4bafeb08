package history_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
)

const threshold = 2000

var (
	png      = testimage.PNG(40, 30, 1)
	jpeg     = testimage.JPEG(40, 30, 2)
	broken   = png[:len(png)/2]
	longText = strings.Repeat("a line of the build's \"output\", é\n", 100)

	b64 = base64.StdEncoding.EncodeToString
)

// failer is a test, a benchmark, or one case of a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world is a node and its store.
type world struct {
	*history.Store
	t       failer
	test    testing.TB
	node    *pannier.Pannier
	backend *memstore.Backend

	conversions atomic.Int64
}

func newWorld(t testing.TB) *world {
	w := &world{t: t, test: t, backend: &memstore.Backend{Now: time.Now}}
	w.restart()
	return w
}

// restart replaces the node with one whose caches are empty.
func (w *world) restart() {
	var err error
	w.node, err = pannier.New(w.backend, pannier.Options{
		SpillLimits: spill.Limits{Threshold: threshold},
		Hook: func(e observe.Event) {
			if e.Kind == observe.CacheMiss && e.Name == "fitted" {
				w.conversions.Add(1)
			}
		},
	})
	w.must(err)
	w.Store = w.node.Histories()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) result(d *history.Document, err error) (string, []history.Change) {
	w.t.Helper()
	w.must(err)
	return string(d.Bytes()), d.Report()
}

func (w *world) stow(doc string) (string, []history.Change) {
	w.t.Helper()
	return w.result(w.Stow(w.test.Context(), []byte(doc), history.StowOptions{Namespace: "s"}))
}

func (w *world) stowMedia(doc string) string {
	w.t.Helper()
	stowed, _ := w.result(w.Stow(w.test.Context(), []byte(doc), history.StowOptions{Namespace: "s", KeepText: true}))
	return stowed
}

func (w *world) restore(doc string) string {
	w.t.Helper()
	restored, _ := w.result(w.Restore(w.test.Context(), []byte(doc), history.RestoreOptions{}))
	return restored
}

// profile returns a preset with overrides, which are members of a JSON object.
func (w *world) profile(preset, overrides string) *history.Profile {
	w.t.Helper()
	profile, err := history.Preset(preset)
	w.must(err)
	w.must(json.Unmarshal([]byte("{"+overrides+"}"), &profile))
	return &profile
}

func (w *world) fit(doc, preset, overrides string) (string, []history.Change) {
	w.t.Helper()
	return w.result(w.Restore(w.test.Context(), []byte(doc), history.RestoreOptions{Profile: w.profile(preset, overrides), Scope: w.scope()}))
}

func (w *world) loseEverything() {
	_, err := w.node.EraseTenant(w.test.Context())
	w.must(err)
}

func (w *world) requests() int {
	c := w.backend.TakeCounts()
	return c.Create + c.Get + c.Stat + c.List + c.Delete
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

// fill puts media and text in a template. The markers are $TYPE, $FORMAT, $DATA
// and $URL for the media, and $TEXT for a JSON string.
func fill(template, mediaType string, data []byte, text string) string {
	_, format, _ := strings.Cut(mediaType, "/")
	return strings.NewReplacer("$TYPE", mediaType, "$FORMAT", format, "$DATA", b64(data),
		"$URL", "data:"+mediaType+";base64,"+b64(data), "$TEXT", quote(text)).Replace(template)
}

func withPNG(template string) string { return fill(template, "image/png", png, longText) }

// summary returns each change's action and path, on a line of its own.
func summary(changes []history.Change) string {
	lines := make([]string, len(changes))
	for i, c := range changes {
		lines[i] = string(c.Action) + " " + c.Path
	}
	return strings.Join(lines, "\n")
}

func (w *world) scope() spill.Scope {
	scope, err := spill.NewScope("s")
	w.must(err)
	return scope
}

func (w *world) readSpill(locator spill.Locator) string {
	w.t.Helper()
	r, err := w.node.Spills().Read(w.test.Context(), w.scope(), locator)
	w.must(err)
	defer r.Close()
	text, err := io.ReadAll(r)
	w.must(err)
	return string(text)
}

// unescapeHTML undoes the escapes that only encoding/json writes.
var unescapeHTML = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace
