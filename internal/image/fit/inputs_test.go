package fit

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"slices"
	"testing"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/testing/testimage"
)

// roomy takes any still of the types given, or of all four.
func roomy(types ...string) Target {
	if types == nil {
		types = []string{format.PNG, format.JPEG, format.GIF, format.WebP}
	}
	return Target{Types: types, MaxSide: 8000, MaxBytes: 5 << 20}
}

func fitTo(t testing.TB, data []byte, target Target) Result {
	t.Helper()
	r, err := Image(t.Context(), data, target, budget.New(1<<30))
	formattest.Must(t, err)
	return r
}

// converted checks that data is converted for the reasons given, to something
// that then fits, and returns its pixels.
func converted(t testing.TB, data []byte, target Target, reasons ...Reason) image.Image {
	t.Helper()
	r := fitTo(t, data, target)
	if r.Data == nil || reasons != nil && !slices.Equal(r.Reasons, reasons) {
		t.Fatalf("got %d bytes for %v (%s), want a conversion for %v", len(r.Data), r.Reasons, r.Problem, reasons)
	}
	if again := fitTo(t, r.Data, target); again.Reasons != nil || again.MediaType != r.MediaType || again.Width != r.Width || again.Height != r.Height {
		t.Fatalf("the result, said to be %s of %dx%d, is %+v", r.MediaType, r.Width, r.Height, again)
	}
	picture, _, err := image.Decode(bytes.NewReader(r.Data))
	formattest.Must(t, err)
	return picture
}

func encodePNG(t testing.TB, picture image.Image) []byte {
	var out bytes.Buffer
	formattest.Must(t, png.Encode(&out, picture))
	return out.Bytes()
}

// withChunk adds a chunk after a PNG's header.
func withChunk(data []byte, name string, body []byte) []byte {
	return slices.Concat(data[:33], testimage.PNGChunk(name, body), data[33:])
}

const tagGPS = 0x8825

// tiff returns EXIF data with an orientation and perhaps more tags.
func tiff(order binary.AppendByteOrder, orientation int, more ...uint16) []byte {
	out := []byte("MM\x00*")
	if order == binary.LittleEndian {
		out = []byte("II*\x00")
	}
	tags := append([]uint16{0x0100, 0x0112}, more...)
	out = order.AppendUint16(order.AppendUint32(out, 8), uint16(len(tags)))
	for _, tag := range tags {
		out = order.AppendUint32(order.AppendUint16(order.AppendUint16(out, tag), 3), 1)
		out = append(order.AppendUint16(out, uint16(orientation)), 0, 0)
	}
	return out
}

// withSegment adds a segment at the start of a JPEG.
func withSegment(data []byte, marker byte, body string) []byte {
	return slices.Concat(data[:2], binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(2+len(body))), []byte(body), data[2:])
}

// extended returns a small WebP still with some flags and more chunks.
func extended(data []byte, flags byte, chunks ...[]byte) []byte {
	h, _ := imagecheck.ReadHeader(data)
	return testimage.RIFF(testimage.Chunk("VP8X", []byte{flags, 0, 0, 0, byte(h.Width - 1), 0, 0, byte(h.Height - 1), 0, 0}), data[12:], slices.Concat(chunks...))
}

func withEXIF(data, tags []byte) []byte {
	switch imagecheck.Sniff(data) {
	case format.JPEG:
		return withSegment(data, 0xe1, format.EXIFPrefix+string(tags))
	case format.PNG:
		return withChunk(data, "eXIf", tags)
	}
	return extended(data, 8, testimage.Chunk("EXIF", tags))
}
