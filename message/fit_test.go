package message_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

func (w *world) fit(data []byte, o message.FitOptions) (message.Image, error) {
	content, err := w.store.Open(w.t.Context(), w.user(data).Message.Attachments()[0].Ref)
	must(w.t, err)
	return w.messages.Fit(w.t.Context(), content, o)
}

func encodePNG(t *testing.T, m image.Image) []byte {
	var out bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, m))
	return out.Bytes()
}

func greyAt(t *testing.T, data []byte, x, y int) uint8 {
	m, _, err := image.Decode(bytes.NewReader(data))
	must(t, err)
	return color.GrayModel.Convert(m.At(x, y)).(color.Gray).Y
}

func TestFitShowsAWholeImageOrARegion(t *testing.T) {
	w, page := newWorld(t), image.NewGray(image.Rect(0, 0, 100, 1000))
	draw.Draw(page, image.Rect(0, 950, 100, 1000), image.White, image.Point{}, draw.Src)
	tall := encodePNG(t, page)

	whole, err := w.fit(tall, message.FitOptions{})
	must(t, err)
	equal(t, whole, message.Image{Data: tall, MediaType: admission.PNG, Width: 100, Height: 1000, FullWidth: 100, FullHeight: 1000, Region: page.Rect})

	small, err := w.fit(tall, message.FitOptions{MaxSide: 100, Types: []string{admission.JPEG}})
	must(t, err)
	equal(t, admission.Describe(small.Data), admission.Info{MediaType: admission.JPEG, Width: 10, Height: 100})

	part, err := w.fit(tall, message.FitOptions{MaxSide: 100, Region: image.Rect(0, 900, 500, 1500)})
	must(t, err)
	equal(t, part.Region, image.Rect(0, 900, 100, 1000))
	equal(t, []int{part.Width, part.Height, part.FullHeight}, []int{100, 100, 1000})
	equal(t, []uint8{greyAt(t, part.Data, 0, 49), greyAt(t, part.Data, 0, 50)}, []uint8{0, 255})
}

func TestFitConvertsOnceAndReturnsACopy(t *testing.T) {
	w := newWorld(t)
	for _, o := range []message.FitOptions{{}, {MaxSide: 20}} {
		first, err := w.fit(picture(1), o)
		must(t, err)
		want := bytes.Clone(first.Data)
		clear(first.Data)
		second, err := w.fit(picture(1), o)
		must(t, err)
		equal(t, second.Data, want)
		equal(t, w.fits.Swap(0), 1)
	}
}

func TestFitRefusesWithACode(t *testing.T) {
	w := newWorld(t)
	_, err := w.fit(pdf(100, 1), message.FitOptions{})
	wantCode(t, err, errcode.AttachmentUnsupportedType)
	_, err = w.fit(picture(1), message.FitOptions{MaxBytes: 10})
	wantCode(t, err, errcode.AttachmentTooLarge)
	_, err = w.fit(picture(1), message.FitOptions{MaxSide: 20, Types: []string{admission.GIF}})
	wantCode(t, err, errcode.AttachmentUnsupportedType)
	for _, o := range []message.FitOptions{{MaxSide: -1}, {Region: image.Rect(40, 0, 50, 10)}, {Region: image.Rect(5, 5, 5, 9)}} {
		_, err = w.fit(picture(1), o)
		wantCode(t, err, errcode.MessageInvalid)
	}
	w.messages = message.NewMaterializer(w.store, message.Options{DecodeLimit: 1})
	_, err = w.fit(picture(1), message.FitOptions{MaxSide: 20})
	wantCode(t, err, errcode.AttachmentTooManyPixels)
}

func TestAProfileChoosesFlatteningAndMetadata(t *testing.T) {
	w, p := newWorld(t), preset(t, "openai")
	lettering := image.NewNRGBA(image.Rect(0, 0, 20, 20))
	draw.Draw(lettering, image.Rect(5, 5, 10, 10), image.Black, image.Point{}, draw.Src)
	photo := testimage.JPEG(40, 30, 1)
	e := w.user(encodePNG(t, lettering), append(bytes.Clone(photo), "\x00\x00\x00\x18ftypmp42 and a video"...))

	r := w.request(p, e)
	equal(t, changes(r), []string{"0.1 converted [metadata]"})
	equal(t, blocks(r)[1].Bytes(), photo)

	p.Flatten, p.KeepMetadata = true, true
	r = w.request(p, e)
	equal(t, changes(r), []string{"0.0 converted [transparency]"})
	equal(t, []uint8{greyAt(t, blocks(r)[0].Bytes(), 0, 0), greyAt(t, blocks(r)[0].Bytes(), 7, 7)}, []uint8{255, 0})

	flat, err := w.fit(encodePNG(t, lettering), message.FitOptions{Flatten: true})
	must(t, err)
	equal(t, flat.Data, blocks(r)[0].Bytes())
}
