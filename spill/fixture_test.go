package spill_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/spill"
)

const chunk = 256 << 10

var background = context.Background()

func TestMain(m *testing.M) {
	// The same cases at every run, unless the command line asks for others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	_ = flag.Set("rapid.checks", "60")
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop"), goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
}

type fixture struct {
	*spill.Store
	t       rapid.TB
	backend *memstore.Backend
	as      spill.Scope
}

func newFixture(t rapid.TB, o spill.Options) fixture {
	return fixture{t: t, backend: new(memstore.Backend), as: scope(t, "s")}.node(o)
}

// node returns another store on the same backend, with nothing cached.
func (f fixture) node(o spill.Options) fixture {
	var err error
	f.Store, err = spill.New(f.backend, o)
	must(f.t, err)
	return f
}

func scope(t rapid.TB, session string, ancestors ...string) spill.Scope {
	s, err := spill.NewScope(session, ancestors...)
	must(t, err)
	return s
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t rapid.TB, err error, want errcode.Code) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func wantShowable(t rapid.TB, text string, budget int) {
	t.Helper()
	if len(text) > budget || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		t.Fatalf("%d bytes against a budget of %d, or not clean UTF-8: %.200q", len(text), budget, text)
	}
}

func (f fixture) save(text string) spill.Locator {
	f.t.Helper()
	ref, err := f.Save(background, "s", strings.NewReader(text))
	must(f.t, err)
	return ref.Locator
}

func (f fixture) readAll(loc spill.Locator) (string, error) {
	r, err := f.Read(background, f.as, loc)
	if err != nil {
		return "", err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	return string(text), err
}

func (f fixture) page(loc spill.Locator, req spill.PageRequest) spill.Page {
	f.t.Helper()
	p, err := f.Page(background, f.as, loc, req)
	must(f.t, err)
	return p
}

func (f fixture) grep(loc spill.Locator, q spill.Query) string {
	f.t.Helper()
	var out bytes.Buffer
	_, err := f.Grep(background, &out, f.as, loc, q, spill.GrepFormat{LineNumbers: true})
	must(f.t, err)
	return out.String()
}

func (f fixture) call(tool, arguments string) (string, error) {
	f.t.Helper()
	for _, candidate := range f.Tools(f.as) {
		if candidate.Name == tool {
			reply, err := candidate.Call(background, []byte(arguments))
			wantShowable(f.t, reply, f.Limits().PageBytes)
			return reply, err
		}
	}
	f.t.Fatalf("there is no tool %q", tool)
	return "", nil
}

// awkward draws text of the pieces that break pagers and previews.
func awkward(t *rapid.T, most int) string {
	pieces := []string{"a", "word ", "\n", "\n", "\r\n", "\r", "é", "图", "🚲", "\x00", "\xff", "\xf0\x9f", "\x80", "\uFFFD", "\x1b[31m", "a longer run of plain text"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most).Draw(t, "pieces"), "")
}

// nearEdge draws filler that ends shortly before a chunk's edge, or none.
func nearEdge(t *rapid.T) string {
	size := rapid.SampledFrom([]int{0, chunk, 2 * chunk}).Draw(t, "edge") - rapid.IntRange(0, 40).Draw(t, "before the edge")
	unit := rapid.SampledFrom([]string{"filler line\n", "x"}).Draw(t, "filler")
	return strings.Repeat(unit, max(0, size))[:max(0, size)]
}
