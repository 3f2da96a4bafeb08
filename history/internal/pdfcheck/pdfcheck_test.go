//go:build !pannier_nopdf

package pdfcheck_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/history/internal/pdfcheck"
	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/testing/testpdf"
)

var memory = budget.New(1 << 30)

type verdict struct {
	data  []byte
	pages int
	err   error
}

func verdicts() map[string]verdict {
	whole := testpdf.New(3, 1)
	return map[string]verdict{
		"plain":                     {whole, 3, nil},
		"long":                      {testpdf.New(101, 1), 101, nil},
		"in object streams":         {packed(1, 1, 0, "/First"), 1, nil},
		"with a web page appended":  {append(bytes.Clone(whole), strings.Repeat("<p>an object</p>", 500)...), 3, nil},
		"with wrong offsets":        {bytes.Replace(whole, []byte("\n"), []byte("\n% a comment\n"), 1), 3, nil},
		"only an owner's password":  {testpdf.Encrypted(""), 1, nil},
		"a user's password":         {testpdf.Encrypted("secret"), 0, pdfcheck.ErrPassword},
		"cut in an object":          {whole[:150], 0, pdfcheck.ErrCutShort},
		"cut in an appended update": {append(bytes.Clone(whole), "9 0 obj\n<</Len"...), 0, pdfcheck.ErrCutShort},
		"empty":                     {testpdf.New(0, 1), 0, pdfcheck.ErrNoPages},
		"not understood":            {testpdf.File([]string{"<</Type/Catalog>>"}, ""), 0, nil},
	}
}

func TestPages(t *testing.T) {
	for name, want := range verdicts() {
		if pages, err := pdfcheck.Pages(t.Context(), want.data, memory); pages != want.pages || !errors.Is(err, want.err) {
			t.Errorf("%s: got %d, %v; want %d, %v", name, pages, err, want.pages, want.err)
		}
	}
}

func TestCancellationIsNoVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := pdfcheck.Pages(ctx, testpdf.New(1, 1), memory); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func deflate(text string) []byte {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.Bytes()
}

// packed returns a one-page PDF with object streams. Each claims so many objects
// and is padded with spaces. It holds the length of another stream, so that a
// parser has to decompress it.
func packed(streams, objects, padding int, firstKey string) []byte {
	out, table := []byte("%PDF-1.7\n"), make([]byte, 7)
	add := func(object string) {
		table = append(binary.BigEndian.AppendUint32(append(table, 1), uint32(len(out))), 0, 0)
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", len(table)/7-1, object)
	}
	for _, object := range testpdf.Objects(1) {
		add(object)
	}
	index := strings.Repeat("5 0 ", objects)
	body := deflate(index + "1" + strings.Repeat(" ", padding))
	for range streams {
		n := len(table) / 7
		add(fmt.Sprintf("<</Type/ObjStm/N %d%s %d/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream", objects, firstKey, len(index), len(body), body))
		table = append(binary.BigEndian.AppendUint32(append(table, 2), uint32(n)), 0, 0)
		add(fmt.Sprintf("<</Length %d 0 R>>\nstream\nx\nendstream", n+1))
	}
	start := len(out)
	add(fmt.Sprintf("<</Type/XRef/Root 1 0 R/W[1 4 2]/Size %d/Length %d>>\nstream\n%s\nendstream", len(table)/7, len(table), table))
	return fmt.Appendf(out, "startxref\n%d\n%%%%EOF\n", start)
}

func TestHostileFilesTakeBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("not run with -short: it parses bombs up to the limits")
	}
	with := func(objects ...string) []byte { return testpdf.File(append(testpdf.Objects(1), objects...), "") }
	overlapping := func(streams, length int) []byte {
		return with(append(slices.Repeat([]string{fmt.Sprintf("<</Length %d>>\nstream\n", length)}, streams), strings.Repeat("x", length)+"\nendstream")...)
	}
	// Every row of this file's table gives the offset of the same stream.
	shared := with("<</Length 7000>>\nstream\n" + strings.Repeat("x", 7000) + "\nendstream")
	end := bytes.Index(shared, []byte("trailer"))
	shared = slices.Concat(shared[:end], []byte("5 90000\n"), bytes.Repeat(shared[end-20:end], 90_000), shared[end:])
	for name, data := range map[string][]byte{
		"one bomb":                  packed(1, 1, 200<<20, "/First"),
		"many bombs":                packed(500, 1, 4<<20, "/First"),
		"many small bombs":          packed(500, 1, 60<<10, "/First"),
		"bombs under an alias":      packed(500, 1, 4<<20, "/F#69rst"),
		"many packed objects":       packed(400, 19_000, 0, "/First"),
		"overlapping streams":       overlapping(3000, 2_000_000),
		"small overlapping streams": overlapping(90_000, 7000),
		"one stream many times":     shared,
		"deep nesting":              with(strings.Repeat("[", 900_000)),
		"long arrays":               with(slices.Repeat([]string{"[" + strings.Repeat("<<>>", 200_000) + "]"}, 20)...),
		"a huge table":              bytes.Replace(packed(1, 1, 0, "/First"), []byte("/Size 7"), []byte("/Size 2000000000"), 1),
		"a loop of references":      testpdf.File([]string{"<</Type/Catalog/Pages 2 0 R>>", "3 0 R", "2 0 R"}, "/Prev 0"),
	} {
		runtime.GC()
		ctx := &heapWatcher{Context: t.Context()}
		before := ctx.sample()
		pages, err := pdfcheck.Pages(ctx, data, memory)
		t.Logf("%s: %d bytes, %d pages, held %d MiB", name, len(data), pages, (ctx.most-before)>>20)
		if pages > 1 || err != nil || ctx.most-before > 200<<20 {
			t.Errorf("%s: got %d, %v, and held %d MiB", name, pages, err, (ctx.most-before)>>20)
		}
	}
}

// A heapWatcher samples the heap when Pages looks at it, which it last does
// right after parsing, when the parser's memory is at its largest.
type heapWatcher struct {
	context.Context
	most uint64
}

func (w *heapWatcher) sample() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	w.most = max(w.most, stats.HeapAlloc)
	return stats.HeapAlloc
}

func (w *heapWatcher) Err() error {
	w.sample()
	return w.Context.Err()
}

func FuzzPages(f *testing.F) {
	for _, v := range verdicts() {
		f.Add(v.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		pages, err := pdfcheck.Pages(t.Context(), data, memory)
		known := []error{nil, pdfcheck.ErrPassword, pdfcheck.ErrCutShort, pdfcheck.ErrNoPages}
		if pages < 0 || pages > 0 && err != nil || !slices.Contains(known, err) {
			t.Fatalf("got %d, %v", pages, err)
		}
	})
}
