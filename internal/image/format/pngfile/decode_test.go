package pngfile_test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"testing"

	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/pngfile"
	"github.com/pannier/pannier/internal/image/raster"
	"github.com/pannier/pannier/internal/testing/testimage"
)

func decode(t *testing.T, data []byte, side int) (*image.RGBA, error) {
	h, err := pngfile.ReadHeader(data)
	formattest.Must(t, err)
	v := formattest.Whole(h.Size())
	v.Size = image.Pt(min(side, h.Width), min(side, h.Height))
	m, err := pngfile.Open(data, h).Render(t.Context(), v, new(raster.Backdrop))
	if err != nil {
		return nil, err
	}
	return formattest.RGBA(m), nil
}

// Reading by rows must agree with package png on any rows, whatever their filters.
func FuzzRows(f *testing.F) {
	for kind := range uint8(4) {
		f.Add(testimage.Picture(40, 40, uint64(kind)).Pix[1:], kind)
	}
	f.Fuzz(func(t *testing.T, noise []byte, kind uint8) {
		const w = 7
		depth, samples := 8<<(kind&1), 3+int(kind&2/2)
		var rows []byte
		h := 0
		for stride := w * samples * depth / 8; len(noise) >= stride; noise, h = noise[stride:], h+1 {
			rows = append(append(rows, byte(h+int(kind>>2))%5), noise[:stride]...)
		}
		if h == 0 {
			return
		}
		stream := deflated(rows)
		data := pngWith(ihdr(w, h, byte(depth), 2+kind&2*2, 0), chunk("IDAT", stream[:5]), chunk("IDAT", stream[5:]))
		reference, err := png.Decode(bytes.NewReader(data))
		formattest.Must(t, err)
		got, err := decode(t, data, math.MaxInt)
		formattest.Must(t, err)
		if d := formattest.Distance(t, got, formattest.RGBA(formattest.Raster(reference))); d > 2 || samples == 3 && d != 0 {
			t.Errorf("it is off by %.2f", d)
		}
	})
}

func TestALargePictureIsNeverHeldWhole(t *testing.T) {
	const side = 2000
	data := pngWith(ihdr(side, side, 8, 2, 0), chunk("IDAT", blackRows(3*side, side)))
	var err error
	if used := formattest.Allocated(func() { _, err = decode(t, data, 100) }); used > 1<<20 || err != nil {
		t.Errorf("it took %d bytes, %v", used, err)
	}
}

func TestBrokenRowsAreNoticed(t *testing.T) {
	for name, row := range map[string][]byte{"short": {0, 1, 2}, "of an unknown filter": {5, 1, 2, 3}} {
		if _, err := decode(t, pngWith(ihdr(1, 4, 8, 2, 0), chunk("IDAT", deflated(bytes.Repeat(row, 4)))), 4); err == nil {
			t.Errorf("rows that are %s passed", name)
		}
	}
}

func TestChunksThatViewersSkipDoNotStopDecoding(t *testing.T) {
	indexed, palette, pixels := ihdr(8, 1, 1, 3, 0), chunk("PLTE", make([]byte, 9)), chunk("IDAT", blackRows(1, 1))
	for name, data := range map[string][]byte{
		"more colours than indexes":       pngWith(indexed, palette, pixels),
		"transparency before the palette": pngWith(indexed, chunk("tRNS", []byte{255}), palette, pixels),
		"a palette in a grey picture":     pngFile(4, 4, palette, idat(4, 4)),
		"transparency of a wrong length":  pngFile(4, 4, chunk("tRNS", make([]byte, 6)), idat(4, 4)),
	} {
		formattest.Must(t, formattest.Validate(data))
		if m, err := decode(t, data, 8); err != nil || m.Pix[0] != 0 {
			t.Errorf("%s: got %v, %v", name, m, err)
		}
	}
}

func TestEncodingLosesNothing(t *testing.T) {
	for _, c := range []struct {
		picture image.Image
		indexed bool
	}{{testimage.Picture(301, 199, 1), false}, {formattest.Page(301, 199, color.Black, color.White), true}, {testimage.Picture(1, 1, 1), true}} {
		var out bytes.Buffer
		formattest.Must(t, pngfile.Encode(&out, formattest.Raster(c.picture), []byte("a profile")))
		formattest.Must(t, formattest.Validate(out.Bytes()))
		got, err := png.Decode(&out)
		formattest.Must(t, err)
		if _, indexed := got.(*image.Paletted); indexed != c.indexed || formattest.Distance(t, got, c.picture) != 0 {
			t.Errorf("%v came back changed, or as %T", c.picture.Bounds(), got)
		}
	}
}
