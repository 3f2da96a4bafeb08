package message_test

import (
	"bytes"
	"image"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

func photos(n int) (parts []any) {
	for i := range n {
		parts = append(parts, testimage.JPEG(300, 200, uint64(i)))
	}
	return parts
}

func TestAMessagesImagesShrinkTogetherBeforeAnyIsDropped(t *testing.T) {
	w := newWorld(t)
	icon := testimage.PNG(8, 8, 1)
	e := w.user(append([]any{icon, pdf(3000, 1)}, photos(8)...)...)
	for _, name := range history.Presets() {
		size := w.request(preset(t, name), e).Size()
		equal(t, changes(w.request(limited(t, name, size), e)), nil)
		for _, limit := range []int64{size - 1, size * 6 / 10, size / 4} {
			r := w.request(limited(t, name, limit), e)
			equal(t, outline(r), "IDIIIIIIII")
			equal(t, blocks(r)[0].Bytes(), icon)
			if r.Size() > limit || r.Size() < limit/3 {
				t.Errorf("%s: %d bytes within a limit of %d", name, r.Size(), limit)
			}
		}
	}
}

func TestShrunkenImagesKeepTheirBytesAsTheConversationGoesOn(t *testing.T) {
	w := newWorld(t)
	log := []message.Entry{w.user(photos(8)...)}
	p := limited(t, "gemini", w.request(preset(t, "gemini"), log...).Size()*6/10)
	earlier, disturbances := w.request(p, log...).Encode(), 0
	w.fits.Store(0)
	for i := range 20 {
		log = append(log, w.user("and this?"))
		if i == 10 {
			log = append(log, w.user(testimage.PNG(4, 4, 1)))
		}
		later := w.request(p, log...).Encode()
		if !bytes.HasPrefix(later, earlier[:len(earlier)-1]) {
			disturbances++
		}
		earlier = later
	}
	if disturbances > 0 || w.fits.Load() > 1 {
		t.Errorf("%d of 20 turns changed the earlier request, with %d conversions", disturbances, w.fits.Load())
	}
}

func TestConversionsThatOutgrowTheirOriginalsStillFitTogether(t *testing.T) {
	w := newWorld(t)
	e := w.user(photos(6)...)
	p := limited(t, "openai", w.request(preset(t, "openai"), e).Size())
	p.ImageTypes = []string{admission.PNG}
	equal(t, outline(w.request(p, e)), "IIIIII")
}

func TestADocumentWithNoRoomCostsItsMessageNoImage(t *testing.T) {
	w := newWorld(t)
	r := w.request(limited(t, "openai", 30_000), w.user(picture(1), pdf(15_000, 1), pdf(15_000, 2)))
	equal(t, outline(r), "ItD")
}

func TestADroppedImagesNoteGivesItsID(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	p.MaxImages = 1
	log := w.turns(2)
	id := log[0].Message.Attachments()[0].Ref.ID
	equal(t, blocks(w.request(p, log...))[0].Text, "[image (image/png, 40x30) is not shown: newer attachments fill the request; its id is "+string(id)+"]")
}

func blank(t *testing.T, width, height int) []byte {
	return encodePNG(t, image.NewGray(image.Rect(0, 0, width, height)))
}

func TestOpenAIGetsNoMoreThanThirtyThousandPatches(t *testing.T) {
	if testing.Short() {
		t.Skip("not run with -short: it scales a full-page screenshot")
	}
	w := newWorld(t)
	r := w.request(preset(t, "openai"), w.user(blank(t, 2880, 12_000), blank(t, 3200, 9600)))
	equal(t, changes(r), []string{"0.0 converted [pixels]"})
	b := blocks(r)[0]
	if patches := ((b.Width + 31) / 32) * ((b.Height + 31) / 32); patches > 30_000 || patches < 29_000 {
		t.Errorf("%dx%d is %d patches", b.Width, b.Height, patches)
	}
}

func TestAProfileSetsPixelsAndDetail(t *testing.T) {
	w := newWorld(t)
	e := w.user(blank(t, 200, 100))
	for _, name := range []string{"openai", "openai-chat"} {
		p := preset(t, name)
		p.MaxPixels, p.Detail = 5000, "low"
		r := w.request(p, e)
		equal(t, []int{blocks(r)[0].Width, blocks(r)[0].Height}, []int{100, 50})
		equal(t, strings.Count(string(r.Encode()), `"detail":"low"`), 1)
	}
}

func TestScalingAScreenshotKeepsItWithinItsBound(t *testing.T) {
	// Two-tone noise, like text, packs well until scaling turns it into greys.
	page, random := image.NewGray(image.Rect(0, 0, 1000, 1000)), rand.New(rand.NewPCG(1, 1))
	for i := range page.Pix[:len(page.Pix)/2] {
		page.Pix[i] = uint8(random.IntN(2) * 255)
	}
	w, p := newWorld(t), preset(t, "anthropic")
	e := w.user(encodePNG(t, page))
	p.MaxSide = 900
	if b := blocks(w.request(p, e))[0]; b.Width != 900 || len(b.Bytes()) > 256<<10 {
		t.Errorf("%d wide in %d bytes", b.Width, len(b.Bytes()))
	}
}
