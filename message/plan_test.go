package message_test

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

// limited returns a preset whose whole list must fit in so many bytes.
func limited(t failer, name string, bytes int64) message.Profile {
	p := preset(t, name)
	p.MaxRequestBytes = bytes + p.ReserveBytes
	return p
}

func TestAnImagesLimitCountsBase64(t *testing.T) {
	w := newWorld(t)
	exact, over := padded(testimage.JPEG(300, 200, 1), 3_932_160), padded(testimage.JPEG(300, 200, 1), 3_932_161)
	e := w.user(exact, over)
	p := preset(t, "anthropic-bedrock")
	p.KeepMetadata = true // and so the padding
	r := w.request(p, e)
	equal(t, changes(r), []string{"0.1 converted [bytes]"})
	equal(t, len(blocks(r)[0].Base64()), 5<<20)
	if b := blocks(r)[1]; len(b.Base64()) > 5<<20 || b.Width != 300 {
		t.Errorf("got %d bytes of base64, %d wide", len(b.Base64()), b.Width)
	}
	content, err := w.store.Open(t.Context(), e.Message.Attachments()[1].Ref)
	must(t, err)
	if !bytes.Equal(content.Bytes(), over) || !bytes.Equal(blocks(r)[0].Bytes(), exact) {
		t.Error("an original changed")
	}
}

func TestClaudesLowerSideHoldsFromTheFirstImage(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	wide := w.user(testimage.PNG(2001, 20, 1), testimage.PNG(2000, 20, 1))
	r := w.request(p, wide)
	equal(t, changes(r), []string{"0.0 converted [side]"})
	config, _, err := image.DecodeConfig(bytes.NewReader(blocks(r)[0].Bytes()))
	must(t, err)
	equal(t, []int{config.Width, config.Height}, []int{2000, 20})

	t.Run("unless the profile keeps to twenty", func(t *testing.T) {
		p.MaxImages = 20
		equal(t, changes(w.request(p, append([]message.Entry{wide}, w.turns(18)...)...)), nil)
	})
	t.Run("and then documents count where the provider counts them", func(t *testing.T) {
		log := append([]message.Entry{wide, w.user(pdf(100, 1))}, w.turns(18)...)
		equal(t, changes(w.request(p, log...)), nil)
		equal(t, changes(w.request(preset(t, "bedrock-converse"), log...)), []string{"0.0 noted [request_full]"})
	})
}

func TestTheOldestImagesBecomeNotes(t *testing.T) {
	w := newWorld(t)
	log := w.turns(6)
	for _, name := range history.Presets() {
		size := w.request(preset(t, name), log...).Size()
		equal(t, outline(w.request(limited(t, name, size), log...)), "IIIIII")
		equal(t, outline(w.request(limited(t, name, size-1), log...)), "tttttI")
	}
	p := preset(t, "anthropic")
	p.MaxImages = 2
	w.expire(log[4])
	w.restart(0)
	equal(t, changes(w.request(p, append([]message.Entry{w.user(pdf(100, 1))}, log...)...)), []string{
		"1.0 noted [request_full]", "2.0 noted [request_full]", "3.0 noted [request_full]", "4.0 noted [request_full]", "5.0 noted [expired]",
	})
}

func TestTheOldPartOfALongHistoryIsNotFetched(t *testing.T) {
	w := newWorld(t)
	log := w.turns(150)
	w.backend.TakeCounts()
	sent := strings.Count(outline(w.request(limited(t, "gemini", 120_000), log...)), "I")
	if gets := w.backend.TakeCounts().Get; sent < 5 || sent > 75 || gets != sent {
		t.Errorf("%d images were sent and %d fetched", sent, gets)
	}
	w.restart(0)
	equal(t, outline(w.request(preset(t, "anthropic"), log...)), strings.Repeat("t", 76)+strings.Repeat("I", 74))
	equal(t, w.backend.TakeCounts().Get, 74)
}

func TestANewTurnLeavesTheEarlierRequestAlone(t *testing.T) {
	w := newWorld(t)
	log := w.turns(30)
	disturbances := func(p message.Profile) (n int) {
		earlier := []byte("[]")
		for i := range log {
			later := w.request(p, log[:i+1]...).Encode()
			if !bytes.HasPrefix(later, earlier[:len(earlier)-1]) {
				n++
			}
			earlier = later
		}
		return n
	}
	p := preset(t, "anthropic")
	p.MaxSide = 20
	equal(t, disturbances(p), 0)
	p.MaxImages = 10
	equal(t, disturbances(p), 3)
	p.DropStep = 5
	equal(t, disturbances(p), 4)

	p.MaxImages, p.DropStep = 2, 100
	equal(t, outline(w.request(p, log[0], w.user(picture(1), picture(2)))), "tII")
}

func TestAnImageThatAloneOverfillsTheRequestIsShrunk(t *testing.T) {
	w := newWorld(t)
	large := testimage.PNG(300, 300, 1)
	for _, text := range []string{"a", strings.Repeat("a", len(large))} {
		r := w.request(limited(t, "gemini", int64(len(text)+len(large)/2)), w.user(text, large))
		equal(t, changes(r), []string{"0.1 converted [bytes]"})
	}
}

func TestTextAloneOverTheLimitIsRefused(t *testing.T) {
	w := newWorld(t)
	_, err := w.try(limited(t, "openai", 1000), message.RequestOptions{}, w.user(strings.Repeat("a", 1000), picture(1)))
	wantCode(t, err, errcode.MessageInvalid)
}

func TestATallScreenshotIsLeftAsLargeAsTheLimitsAllow(t *testing.T) {
	w := newWorld(t)
	var tall bytes.Buffer
	must(t, png.Encode(&tall, image.NewGray(image.Rect(0, 0, 1080, 6000))))
	e := w.user(tall.Bytes())
	for _, name := range []string{"openai", "gemini", "bedrock-converse"} {
		equal(t, changes(w.request(preset(t, name), e)), nil)
	}
	b := blocks(w.request(preset(t, "anthropic"), e))[0]
	equal(t, []int{b.Width, b.Height}, []int{360, 2000})
}

func TestOldImagesBecomeNotesWithoutVision(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	p.ImageTypes = nil
	e := w.user("a", picture(1))
	w.backend.TakeCounts()
	equal(t, changes(w.request(p, e)), []string{"0.1 noted [no_vision]"})
	equal(t, w.backend.TakeCounts().Get, 0)
}

func TestAnImageThatCannotBeConvertedBecomesANoteThatSaysWhy(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	p.ImageTypes = []string{admission.WebP}
	r := w.request(p, w.user(picture(1)))
	equal(t, changes(r), []string{"0.0 noted [unconvertible type]"})
	equal(t, blocks(r)[0].Text, "[image (image/png, 40x30) is not shown: it must be converted for this model, and the model takes neither PNG nor JPEG]")
}

func TestDocuments(t *testing.T) {
	w := newWorld(t)
	zip := admission.Input{Data: []byte("PK\x03\x04 and so on"), MediaType: "application/zip"}
	utf16 := admission.Input{Data: []byte("\xff\xfea\x00,\x00\xe9\x00"), MediaType: "text/csv"}
	blank := admission.Input{Data: []byte(" \n"), MediaType: "text/plain"}
	e := w.user(pdf(100, 1), zip, utf16, blank)

	r := w.request(preset(t, "gemini"), e)
	equal(t, changes(r), []string{"0.1 noted [type]", "0.2 converted [encoding]", "0.3 noted [blank]"})
	equal(t, blocks(r)[0].Bytes(), pdf(100, 1))
	equal(t, blocks(r)[2].MediaType+" "+string(blocks(r)[2].Bytes()), "text/plain a,é")
	equal(t, changes(w.request(preset(t, "openai"), e)), []string{"0.1 noted [type]", "0.2 converted [type encoding]", "0.3 noted [blank]"})

	t.Run("one that is too large costs no other its place", func(t *testing.T) {
		r := w.request(limited(t, "openai", 20_000), w.user(picture(1), pdf(14_900, 1), pdf(30_000, 1)))
		equal(t, changes(r), []string{"0.1 noted [request_full]", "0.2 noted [bytes]"})
	})
	t.Run("they share one limit", func(t *testing.T) {
		p := preset(t, "openai")
		p.MaxDocumentBytes = 8000
		equal(t, outline(w.request(p, w.user(picture(1), pdf(3000, 1), pdf(3000, 2), pdf(3000, 3)))), "ItDD")
	})
}

func TestEveryRequestIsWithinItsProfile(t *testing.T) {
	w := newWorld(t)
	gone := w.user(picture(9))
	w.expire(gone)
	pool := []message.Entry{
		gone, w.user("a", picture(1)), w.user(testimage.JPEG(90, 20, 1), testimage.GIF(50, 50, 2, 1)), w.user(testimage.PNG(1, 1, 1)),
		w.user(testimage.AnimatedWebP(20, 60, 2, 1), "\"\n"), w.user(pdf(3000, 1)), w.user(""),
		w.user(admission.Input{Data: bytes.Repeat([]byte("\"\t"), 500), MediaType: "text/plain"}),
	}
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.Int64Range(5000, 40_000).Draw(t, "limit")
		p := limited(t, rapid.SampledFrom(history.Presets()).Draw(t, "preset"), limit)
		p.MaxImages, p.DropStep = rapid.IntRange(1, 12).Draw(t, "images"), rapid.IntRange(0, 4).Draw(t, "step")
		p.MaxSide, p.MaxImageBytes = 70, rapid.Int64Range(1, 6).Draw(t, "image bytes")*1000
		p.ManyImages, p.ManyMaxSide, p.MaxDocuments = 3, 32, 2
		log := rapid.SliceOfN(rapid.SampledFrom(pool), 1, 12).Draw(t, "history")
		r, err := w.try(p, message.RequestOptions{}, log...)
		must(t, err)

		images, counted := strings.Count(outline(r), "I"), strings.Count(outline(r), "I")
		if p.ManyCountsDocuments {
			counted += strings.Count(outline(r), "D")
		}
		if int64(len(r.Encode())) > limit || images > p.MaxImages || strings.Count(outline(r), "D") > p.MaxDocuments {
			t.Fatalf("%d bytes, %d images", len(r.Encode()), images)
		}
		side := p.MaxSide
		if counted > p.ManyImages {
			side = p.ManyMaxSide
		}
		reported := map[[2]int]bool{}
		for _, c := range r.Report() {
			reported[[2]int{c.Turn, c.Slot}] = true
		}
		for i, turn := range r.Turns() {
			for slot, part := range log[i].Message.Parts() {
				if part.Attachment == nil {
					continue
				}
				b := turn.Blocks[slot]
				if info := admission.Describe(b.Bytes()); b.Width > 0 && (info != admission.Info{MediaType: b.MediaType, Width: b.Width, Height: b.Height} ||
					max(b.Width, b.Height) > side || int64(len(b.Base64())) > p.MaxImageBytes) {
					t.Fatalf("%d.%d is %v in %d bytes", i, slot, info, len(b.Base64()))
				}
				original, err := w.store.Open(t.Context(), part.Attachment.Ref)
				if same := err == nil && bytes.Equal(b.Bytes(), original.Bytes()); same == reported[[2]int{i, slot}] {
					t.Fatalf("%d.%d: unchanged is %t, and the report is %v", i, slot, same, changes(r))
				}
			}
		}
	})
}

func TestOnlyWhatIsSentIsConverted(t *testing.T) {
	w := newWorld(t)
	var log []message.Entry
	for i := range 100 {
		log = append(log, w.user(testimage.JPEG(100, 100, uint64(i))))
	}
	p := limited(t, "openai", w.request(preset(t, "openai"), log...).Size())
	p.ImageTypes = []string{admission.PNG}
	w.fits.Store(0)
	if sent := int64(strings.Count(outline(w.request(p, log...)), "I")); sent > 50 || w.fits.Load() != sent {
		t.Errorf("%d images were sent and %d converted", sent, w.fits.Load())
	}
}
