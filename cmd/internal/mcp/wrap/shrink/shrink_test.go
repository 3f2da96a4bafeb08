package shrink_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"io"
	"log/slog"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/shrink"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
)

const threshold = 8000

type (
	object = map[string]any
	list   = []any
)

type fixture struct {
	shrink.Shrinker
	t       testing.TB
	backend *memstore.Backend
	Stores  *pannier.Pannier
}

func newFixture(t testing.TB) fixture { return newObservedFixture(t, nil) }

func newObservedFixture(t testing.TB, hook observe.Hook) fixture {
	backend := &memstore.Backend{}
	p, err := pannier.New(backend, pannier.Options{
		SpillLimits: spill.Limits{Threshold: threshold}, AttachmentLimits: admission.Limits{AllowTypes: []string{"*/*"}}, Hook: hook,
	})
	if err != nil {
		t.Fatal(err)
	}
	scope, _ := spill.NewScope("s")
	return fixture{shrink.Shrinker{Spills: p.Spills(), Histories: p.Histories(), Scope: scope, ViewTool: "view", Log: slog.New(slog.DiscardHandler)}, t, backend, p}
}

type result struct {
	Content []struct {
		Type, Text, MIMEType string
		Data                 []byte
		Resource             struct {
			Blob []byte
			Text string
		}
		Annotations object
	}
	StructuredContent any
	raw               string
}

func (r result) types() string {
	var types []string
	for _, b := range r.Content {
		types = append(types, b.Type)
	}
	return strings.Join(types, " ")
}

// shown returns the bytes of text that the model gets.
func (r result) shown() (n int) {
	for _, b := range r.Content {
		n += len(b.Text) + len(b.Resource.Text)
	}
	return n
}

func (f fixture) edit(text []byte) []byte {
	line := wire.Parse(text)
	if len(line.Messages) != 1 || !f.Applies(line.Messages[0].Value) {
		return text
	}
	return line.Edited(f.Shrink(context.Background(), line.Messages[0].Value, false))
}

func (f fixture) shrink(structured any, content ...any) result {
	r := result{raw: string(f.edit(marshal(object{"content": content, "structuredContent": structured})))}
	if err := json.Unmarshal([]byte(r.raw), &r); err != nil {
		f.t.Fatal(err)
	}
	return r
}

// saved returns the text of each spill that a result names.
func (f fixture) saved(r result) (texts []string) {
	for _, locator := range slices.Compact(regexp.MustCompile(`spill://s/\w+`).FindAllString(r.raw, -1)) {
		body, err := f.Spills.Read(context.Background(), f.Scope, spill.Locator(locator))
		if err != nil {
			f.t.Fatal(err)
		}
		text, _ := io.ReadAll(body)
		body.Close()
		texts = append(texts, string(text))
	}
	return texts
}

// attached returns the first attachment that a text names.
func (f fixture) attached(text string) []byte {
	content, err := f.Stores.Attachments().OpenID(context.Background(), attachment.ID(regexp.MustCompile(`sha256:\w+`).FindString(text)))
	if err != nil {
		f.t.Fatalf("%v in %s", err, text)
	}
	return content.Bytes()
}

func marshal(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}

func text(s string) object { return object{"type": "text", "text": s} }

func picture(data []byte) object {
	return object{"type": "image", "data": data, "mimeType": "image/gif"}
}

func resource(key string, value any, mediaType string) object {
	return object{"type": "resource", "resource": object{"uri": "file:///a", "mimeType": mediaType, key: value}}
}

func TestTheBulkIsSpilledAndNothingIsLost(t *testing.T) {
	half, long := strings.Repeat("é \"q\"\n", 800), strings.Repeat("long <line>\n", 2000)
	rows := object{"rows": slices.Repeat(list{object{"a": "b c"}}, 3000)}
	indented, _ := json.MarshalIndent(rows, "", " ")
	link := object{"type": "resource_link", "uri": "file:///a", "name": "a"}
	for name, c := range map[string]struct {
		content    list
		structured any
		types, has string
		saved      []string
	}{
		"one byte over":            {list{text(strings.Repeat("x", threshold+1))}, nil, "text", "", []string{strings.Repeat("x", threshold+1)}},
		"blocks count together":    {list{text(half), link, text("and"), text(half)}, nil, "text resource_link", "", []string{half + "and\n" + half}},
		"a heading stays":          {list{text("Found:"), text(long)}, nil, "text text", "Found:", []string{long}},
		"a text resource":          {list{resource("text", long, "text/csv")}, nil, "resource", "file:///a", []string{long}},
		"a blob of text":           {list{resource("blob", []byte(long), "text/csv")}, nil, "resource", "file:///a", []string{long}},
		"only its base64 is over":  {list{resource("blob", []byte(long[:7000]), "text/csv")}, nil, "resource", "file:///a", nil},
		"resources keep their URI": {list{text(half), resource("text", half, "")}, nil, "text", "", []string{half + "[Resource \"file:///a\"]\n" + half}},
		"many links":               {slices.Repeat(list{link}, 500), nil, "text", "", []string{strings.Repeat(string(marshal(link))+"\n", 500)}},
		"annotations stay":         {list{object{"type": "text", "text": long, "annotations": object{"priority": 1}}}, nil, "text", `"priority":1`, []string{long}},
		"small structure is text":  {list{text(long)}, object{"n": 7}, "text text", `{\"n\":7}`, []string{long}},
		"structure repeats text":   {list{text(long)}, object{"content": long, "cut": false}, "text text", `\"cut\":false`, []string{long}},
		"text spells structure":    {list{text(string(indented))}, rows, "text", "", []string{string(indented)}},
		"only the repeat is over":  {list{text(half)}, object{"content": half}, "text text", string(marshal(half)), nil},
		"structure alone":          {nil, rows, "text", ".rows array", []string{string(marshal(rows))}},
		"a notice leaves no room":  {list{text(half), text(long)}, nil, "text", "", []string{half + long}},
		"both are bulk":            {list{text(long)}, rows, "text", "", []string{long + string(marshal(rows)) + "\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			r := f.shrink(c.structured, c.content...)
			if saved := f.saved(r); !slices.Equal(saved, c.saved) {
				t.Errorf("saved %.80q, want %.80q", saved, c.saved)
			}
			if r.shown() > threshold || r.StructuredContent != nil || r.types() != c.types || !strings.Contains(r.raw, c.has) {
				t.Errorf("got %d bytes in %q: %.5000s", len(r.raw), r.types(), r.raw)
			}
		})
	}
}

func TestTextAtTheThresholdIsUntouched(t *testing.T) {
	f := newFixture(t)
	original := marshal(object{"content": list{text(strings.Repeat("\n", threshold))}})
	if !bytes.Equal(f.edit(original), original) || f.backend.TakeCounts() != (memstore.Counts{}) {
		t.Error("the result was changed, or the store was asked")
	}
}

func TestAResultIsLongForTheWrapperExactlyIfItIsForStow(t *testing.T) {
	f := newFixture(t)
	for size := threshold - 1; size <= threshold+1; size++ {
		for _, content := range []list{
			{text(strings.Repeat("x", size))}, {text("x" + strings.Repeat("\n", size-1))}, {text(strings.Repeat("é", 2000)), text(strings.Repeat(`"`, size-4000))},
		} {
			result := marshal(object{"content": content})
			stowed, err := f.Histories.Stow(t.Context(), result, history.StowOptions{Namespace: "s"})
			if err != nil {
				t.Fatal(err)
			}
			if byStow, byWrapper := bytes.Contains(stowed.Bytes(), []byte("spill://")), !bytes.Equal(f.edit(result), result); byStow != byWrapper || byStow != (size > threshold) {
				t.Errorf("%d bytes in %d blocks are long for stow: %v, and for the wrapper: %v", size, len(content), byStow, byWrapper)
			}
		}
	}
}

func TestAResultIsShrunkAlikeWhateverElseItHolds(t *testing.T) {
	f, content := newFixture(t), list{text("Found:"), text(strings.Repeat("a line\n", 2000))}
	want := f.shrink(nil, content...).Content
	for key, value := range (object{"isError": true, "resultType": "complete", "unknown": 1, "_meta": object{"a": strings.Repeat("x", 2*threshold)}}) {
		var got result
		edited := f.edit(marshal(object{"content": content, key: value}))
		if err := json.Unmarshal(edited, &got); err != nil || !reflect.DeepEqual(got.Content, want) || !bytes.Contains(edited, marshal(value)) {
			t.Errorf("with %s: %v, %.500s", key, err, edited)
		}
	}
}

func TestImagesAreStoredFittedAndNamed(t *testing.T) {
	f := newFixture(t)
	wide, small := testimage.PNG(4000, 10, 1), testimage.PNG(8, 8, 2)
	r := f.shrink(object{"copy": picture(wide)}, picture(wide), resource("blob", small, "image/png"),
		picture(small[:len(small)-20]), picture([]byte("<svg/>")), object{"type": "image", "data": "!"}, object{"type": "image"})
	if r.types() != "image text resource text text text text text text" || r.StructuredContent != nil {
		t.Fatalf("got %s", r.types())
	}
	if size, format, err := image.DecodeConfig(bytes.NewReader(r.Content[0].Data)); err != nil || size.Width != 2000 || r.Content[0].MIMEType != "image/"+format {
		t.Errorf("the image is %s, %d wide: %v", r.Content[0].MIMEType, size.Width, err)
	}
	if !bytes.Equal(f.attached(r.Content[1].Text), wide) || !strings.Contains(r.Content[1].Text, "4000x10, shown at 2000x5. To see it or a region of it, call view ") {
		t.Errorf("beside it is %q", r.Content[1].Text)
	}
	if !bytes.Equal(r.Content[2].Resource.Blob, small) || !bytes.Equal(f.attached(r.Content[3].Text), small) {
		t.Error("a small image was changed")
	}
	for _, b := range r.Content[4:8] {
		if !strings.HasPrefix(b.Text, "[An image is left out. ") && !strings.Contains(b.Text, "not shown") {
			t.Errorf("a broken image became %q", b.Text)
		}
	}
}

func TestImagesPastTheLimitAreOnlyNamed(t *testing.T) {
	f := newFixture(t)
	last := testimage.PNG(4, 4, 2)
	r := f.shrink(nil, append(slices.Repeat(list{picture(testimage.PNG(4, 4, 1))}, 20), picture(last))...)
	if r.types() != strings.Repeat("image text ", 20)+"text" || !bytes.Equal(f.attached(r.Content[40].Text), last) {
		t.Errorf("got %s", r.types())
	}
}

func TestLargeFilesBecomeAttachments(t *testing.T) {
	f := newFixture(t)
	data := testtext.Noise(20_000, 1)
	r := f.shrink(nil, object{"type": "audio", "data": data, "mimeType": "audio/wav"}, resource("blob", data, ""))
	if r.types() != "text text" || !bytes.Equal(f.attached(r.Content[0].Text), data) || !bytes.Equal(f.attached(r.Content[1].Text), data) {
		t.Errorf("got %.500s", r.raw)
	}
}

func TestAShortResultKeepsItsAudio(t *testing.T) {
	data := testtext.Noise(500, 1)
	r := newFixture(t).shrink(nil, picture(testimage.PNG(8, 8, 1)), object{"type": "audio", "data": data, "mimeType": "audio/wav"})
	if r.types() != "image text audio" || !bytes.Equal(r.Content[2].Data, data) {
		t.Errorf("got %.500s", r.raw)
	}
}

func TestAFileThatIsRefusedIsSpilled(t *testing.T) {
	f, broken := newFixture(t), object{"type": "audio", "data": strings.Repeat("not base64! ", 2000)}
	if r := f.shrink(nil, broken); r.types() != "text" || !slices.Equal(f.saved(r), []string{string(marshal(broken)) + "\n"}) {
		t.Errorf("got %.500s", r.raw)
	}
}

func TestWithoutAStoreImagesAreShownAndTheRestIsCut(t *testing.T) {
	f := newFixture(t)
	f.backend.Before = func(context.Context, string, string) error {
		return errcode.Wrap(errcode.StoreUnavailable, errors.New("secret.example"), "it is down")
	}
	r := f.shrink(nil, picture(testimage.PNG(8, 8, 1)), text(string(testtext.Log(50_000, 1))), resource("blob", testtext.Noise(20_000, 1), ""))
	if r.types() != "image text text" || len(r.raw) > threshold || strings.Count(r.raw, "could not be saved (STORE_UNAVAILABLE)") != 2 ||
		regexp.MustCompile(`sha256:|spill://|secret\.example`).MatchString(r.raw) {
		t.Errorf("got %s", r.raw)
	}
}

func TestSlowFittingTakesNoTimeFromSaving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fitted := 0
		f := newObservedFixture(t, func(e observe.Event) {
			if e.Kind == observe.CacheMiss && e.Name == "fitted" {
				fitted++
				time.Sleep(time.Minute)
			}
		})
		second, file := testimage.PNG(8, 8, 2), testtext.Noise(20_000, 1)
		r := f.shrink(nil, picture(testimage.PNG(8, 8, 1)), picture(second), resource("blob", file, ""))
		if fitted != 2 || r.types() != "image text image text text" || !bytes.Equal(f.attached(r.Content[3].Text), second) || !bytes.Equal(f.attached(r.Content[4].Text), file) {
			t.Errorf("%d were fitted, and it gave %.2000s", fitted, r.raw)
		}
	})
}

func TestAStoreThatHangsIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := newFixture(t), time.Now()
		f.backend.Before = func(ctx context.Context, _, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		}
		r := f.shrink(nil, picture(testimage.PNG(8, 8, 1)), picture(testimage.PNG(8, 8, 2)))
		if waited := time.Since(start); waited != 10*time.Second || strings.Count(r.raw, "could not be saved") != 2 {
			t.Errorf("after %v it gave %s", waited, r.raw)
		}
	})
}

// In the input, each * stands for enough text to pass the threshold.
func FuzzShrink(f *testing.F) {
	f.Add(`{"content":[{"type":"text","text":"*"},{"type":"image","data":""},7],"structuredContent":{"a":["*"]}}`)
	f.Add(`{"content":[{"type":"resource","resource":{"uri":"*","blob":"*"}},{"type":"text","text":""}],"structuredContent":"*"}`)
	f.Add(`{"content":{"*":1},"content":[{"type":"audio","data":"*"}],"_meta":"*"}`)
	fixture := newFixture(f)
	f.Fuzz(func(t *testing.T, input string) {
		in := []byte(strings.Replace(input, "*", strings.Repeat("abcd", threshold/3), 4))
		if out := fixture.edit(in); json.Valid(in) && !json.Valid(out) {
			t.Errorf("got %.500s", out)
		}
	})
}
