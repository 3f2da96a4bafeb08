package history_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testpdf"
)

// TestMain fixes the properties' seed, unless the command line gives one.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var (
	pictures = [][]byte{png, jpeg, broken, testimage.PNG(90, 70, 3), testimage.GIF(30, 20, 2, 4), testimage.WebP(24, 24, 5)}
	labels   = []string{"image/png", "image/jpeg", "image/gif"}
	texts    = []string{"", "short", longText, longText + "<&>\x00😀", "[Output saved whole as spill://s/" + strings.Repeat("0", 64) + "]" + longText}
)

// turns draws entries of a history, from every dialect. Decoys are entries that
// only look as if they held media.
func turns(t *rapid.T, decoys bool) []string {
	templates := slices.Sorted(maps.Keys(toolOutputs))
	for _, c := range imagePlaces {
		templates = append(templates, in(c.around, c.block), in(c.around, c.block))
	}
	for _, template := range notMedia {
		if decoys {
			templates = append(templates, strings.ReplaceAll(template, "@", anthropicImage))
		}
	}
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		return fill(rapid.SampledFrom(templates).Draw(t, "template"), rapid.SampledFrom(labels).Draw(t, "label"),
			pictures[rapid.IntRange(0, len(pictures)-1).Draw(t, "picture")], texts[rapid.IntRange(0, len(texts)-1).Draw(t, "text")])
	}), 1, 12).Draw(t, "turns")
}

// document draws a way to hold turns.
func document(t *rapid.T, turns []string) string {
	switch rapid.IntRange(0, 3).Draw(t, "form") {
	case 0:
		return strings.Join(turns, "\r\n") + "\r\n"
	case 1:
		return `{"id":18446744073709551615,"state":{"messages":` + list(turns...) + `}}`
	case 2:
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(list(turns...)), "", "  ")
		return indented.String()
	}
	return list(turns...)
}

// check runs a property, whose cases share a store.
func check(t *testing.T, property func(*rapid.T, *world)) {
	w := newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		w.t = t
		property(t, w)
	})
}

func TestRestoringWhatWasStowedGivesTheSameDocument(t *testing.T) {
	check(t, func(t *rapid.T, w *world) {
		doc := document(t, turns(t, true))
		if restored := w.restore(w.stowMedia(doc)); restored != doc {
			t.Fatalf("got %s", restored)
		}
	})
}

func TestStowingTwiceEqualsOnce(t *testing.T) {
	check(t, func(t *rapid.T, w *world) {
		once, _ := w.stow(document(t, turns(t, true)))
		w.restart()
		w.requests()
		if twice, _ := w.stow(once); twice != once || w.requests() > 0 {
			t.Fatalf("got %s", twice)
		}
	})
}

func TestAddingATurnLeavesEarlierBytesAlone(t *testing.T) {
	check(t, func(t *rapid.T, w *world) {
		all, preset := turns(t, true), rapid.SampledFrom(history.Presets()).Draw(t, "preset")
		limits := fmt.Sprintf(`"maxSide":32,"maxImages":%d`, rapid.IntRange(1, 8).Draw(t, "images"))
		fitLines := func(turns []string) ([]string, []history.Change) {
			stowed, _ := w.stow(strings.Join(append(slices.Clone(turns), "{}"), "\n"))
			fitted, changes := w.fit(stowed, preset, limits)
			return strings.Split(fitted, "\n"), changes
		}
		before, _ := fitLines(all[:len(all)-1])
		after, changes := fitLines(all)
		for i := range len(all) - 1 {
			wasDropped := slices.ContainsFunc(changes, func(c history.Change) bool {
				return c.Document == i && slices.Contains(c.Reasons, history.ReasonRequestFull)
			})
			if before[i] != after[i] && !wasDropped {
				t.Fatalf("%s became %s", before[i], after[i])
			}
		}
	})
}

func TestAFittedRequestIsWithinEveryLimit(t *testing.T) {
	check(t, func(t *rapid.T, w *world) {
		doc := `{"state":` + list(turns(t, false)...) + `}`
		stowed, _ := w.stow(doc)
		p := w.profile(rapid.SampledFrom(history.Presets()).Draw(t, "preset"), "")
		p.ImageTypes = rapid.SliceOfDistinct(rapid.SampledFrom([]string{admission.PNG, admission.JPEG, admission.GIF, admission.WebP}), rapid.ID).Draw(t, "types")
		p.MaxImages, p.MaxSide = rapid.IntRange(1, 8).Draw(t, "images"), rapid.IntRange(16, 100).Draw(t, "side")
		p.ManyImages, p.ManyMaxSide = rapid.IntRange(1, 4).Draw(t, "many"), 20
		p.MaxImageBytes = rapid.Int64Range(500, 20_000).Draw(t, "image bytes")
		p.ReserveBytes, p.MaxRequestBytes = 100, int64(len(stowed))+rapid.Int64Range(101, 30_000).Draw(t, "room")

		fitted, err := w.Restore(w.test.Context(), []byte(rapid.SampledFrom([]string{stowed, doc}).Draw(t, "input")), history.RestoreOptions{Profile: p})
		if errcode.Of(err) == errcode.MessageInvalid && strings.Contains(err.Error(), "text alone") {
			t.Skip("no room for the text")
		}
		text, _ := w.result(fitted, err)
		payloads := longBase64.FindAllString(text, -1)
		if !json.Valid([]byte(text)) || strings.Contains(text, "attachment://") || fitted.Size() > p.MaxRequestBytes-p.ReserveBytes || len(payloads) > p.MaxImages {
			t.Fatalf("got %d images in %d bytes: %s", len(payloads), len(text), text)
		}
		if len(payloads) > p.ManyImages {
			p.MaxSide = min(p.MaxSide, p.ManyMaxSide)
		}
		for _, payload := range payloads {
			data, err := base64.StdEncoding.DecodeString(payload)
			w.must(err)
			m, format, err := image.Decode(bytes.NewReader(data))
			w.must(err)
			if size := m.Bounds().Size(); max(size.X, size.Y) > p.MaxSide || int64(len(payload)) > p.MaxImageBytes || !slices.Contains(p.ImageTypes, "image/"+format) {
				t.Fatalf("sent a %s of %v in %d bytes", format, size, len(payload))
			}
		}
	})
}

// An attached is a block of media, and what it counts for if it is sent.
type attached struct {
	block                            string
	images, documents, pages, base64 int
}

func attachedBlocks() []attached {
	const document = `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"$DATA"}}`
	blocks := []attached{
		{block: withPNG(anthropicImage), images: 1},
		{block: `{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}`, images: 1},
		{block: `{"type":"document","source":{"type":"file","file_id":"file_1"}}`, documents: 1, pages: 1},
	}
	for _, pages := range []int{1, 3, 8} {
		pdf := testpdf.New(pages, 1)
		blocks = append(blocks, attached{block: fill(document, "", pdf, ""), documents: 1, pages: pages, base64: len(b64(pdf))})
	}
	return blocks
}

func TestAFittedRequestIsWithinTheLimitsOnDocumentsAndPages(t *testing.T) {
	blocks := attachedBlocks()
	check(t, func(t *rapid.T, w *world) {
		var messages []string
		for _, turn := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, len(blocks)-1), 1, 4), 1, 5).Draw(t, "turns") {
			var content []string
			for _, i := range turn {
				content = append(content, blocks[i].block)
			}
			messages = append(messages, in(userMessage, strings.Join(content, ",")), `{"role":"assistant","content":"Yes."}`)
		}
		p := w.profile("anthropic", "")
		p.MaxImages, p.MaxDocuments = rapid.IntRange(1, 8).Draw(t, "images"), rapid.IntRange(1, 5).Draw(t, "documents")
		p.MaxPages, p.PagesCountAsImages = rapid.IntRange(1, 12).Draw(t, "pages"), rapid.Bool().Draw(t, "together")
		p.MaxFileBytes, p.MaxDocumentBytes = rapid.Int64Range(500, 3000).Draw(t, "file bytes"), rapid.Int64Range(500, 6000).Draw(t, "document bytes")
		p.DropStep = rapid.IntRange(0, 3).Draw(t, "step")
		fitted, changes := w.result(w.Restore(w.test.Context(), []byte(w.stowMedia(list(messages...))), history.RestoreOptions{Profile: p}))

		var sent attached
		for _, b := range blocks {
			n := strings.Count(fitted, b.block)
			sent.images, sent.documents = sent.images+n*b.images, sent.documents+n*b.documents
			sent.pages, sent.base64 = sent.pages+n*b.pages, sent.base64+n*b.base64
			if n > 0 && int64(b.base64) > p.MaxFileBytes {
				t.Fatalf("sent a file of %d bytes", b.base64)
			}
		}
		if sent.images > p.MaxImages || sent.documents > p.MaxDocuments || sent.pages > p.MaxPages || int64(sent.base64) > p.MaxDocumentBytes ||
			p.PagesCountAsImages && sent.images+sent.pages > max(p.MaxImages, p.MaxPages) {
			t.Fatalf("sent %+v", sent)
		}
		if given := strings.Count(list(messages...), `"source"`); sent.images+sent.documents+len(changes) != given {
			t.Fatalf("of %d, sent %+v and reported %v", given, sent, changes)
		}
	})
}

func FuzzStowAndRestore(f *testing.F) {
	tiny := testimage.GIF(1, 1, 1, 1)
	for _, c := range imagePlaces {
		f.Add(fill(in(c.around, c.block), "image/gif", tiny, ""))
	}
	for template := range toolOutputs {
		f.Add(strings.ReplaceAll(template, "$TEXT", `"$LONG"`))
	}
	for _, template := range notMedia {
		f.Add(fill(strings.ReplaceAll(template, "@", anthropicImage), "image/gif", tiny, ""))
	}
	f.Add(`{"type":"computer_call_output","output":{"image_url":"attachment://sha256/` + strings.Repeat("0", 64) + `?type=a/b&bytes=1&as=url"}}`)
	f.Add("{\"type\":\"image_url\",\"image_url\":{\"url\":\"data:image/\x82;base64," + b64(tiny) + `"}}`)
	f.Add(`{"functionResponse":{"parts":[{"inlineData":{"data":"data:;base64,AA"}}]}}`)
	f.Fuzz(func(t *testing.T, doc string) {
		// The marker keeps inputs short, which makes the fuzzer far more effective.
		doc = strings.Replace(doc, "$LONG", strings.Repeat("x", threshold+1), 4)
		w := newWorld(t)
		d, err := w.Stow(t.Context(), []byte(doc), history.StowOptions{Namespace: "s"})
		if err != nil {
			wantCode(t, err, errcode.MessageInvalid, "")
			return
		}
		stowed := string(d.Bytes())
		again, _ := w.stow(stowed)
		equal(t, "stowed twice", again, stowed)
		if !strings.Contains(doc, "attachment") && !strings.Contains(doc, `\u`) {
			media := w.stowMedia(doc)
			equal(t, "stowed, restored and stowed", w.stowMedia(w.restore(media)), media)
		}
		for _, overrides := range []string{`"detail":"low","imageTypes":["image/jpeg"]`, `"imageTypes":[]`} {
			for _, preset := range []string{"anthropic", "gemini"} {
				fitted, _ := w.fit(stowed, preset, overrides)
				w.stowMedia(fitted) // it is still JSON
			}
		}
	})
}
