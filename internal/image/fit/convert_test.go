package fit

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
	"github.com/pannier/pannier/internal/testing/testimage"
)

func TestPixelAndPatchLimits(t *testing.T) {
	for _, c := range []struct {
		target      Target
		whole, want image.Point
	}{
		{Target{}, image.Pt(8064, 6048), image.Pt(8064, 6048)},
		{Target{MaxPatches: 30_000}, image.Pt(8064, 6048), image.Pt(6400, 4800)},
		{Target{MaxPatches: 30_000}, image.Pt(2880, 12000), image.Pt(2703, 11264)},
		{Target{MaxPixels: 120_000}, image.Pt(800, 600), image.Pt(400, 300)},
		{Target{MaxPixels: 120_000, MaxSide: 200}, image.Pt(800, 600), image.Pt(200, 150)},
	} {
		if got := image.Pt(c.target.Size(c.whole.X, c.whole.Y)); got != c.want {
			t.Errorf("%v under %+v is %v, want %v", c.whole, c.target, got, c.want)
		}
	}
	target := roomy()
	target.MaxPatches = 2
	if size := converted(t, testimage.PNG(80, 40, 1), target, Pixels).Bounds().Size(); size != image.Pt(64, 32) {
		t.Errorf("two patches hold %v", size)
	}
}

func TestARegionIsMeasuredInUprightPixels(t *testing.T) {
	region := image.Rect(9, 50, 31, 77)
	for _, plain := range [][]byte{testimage.PNG(100, 90, 1), testimage.JPEG(100, 90, 1), testimage.WebP(100, 90, 1)} {
		for orientation := 2; orientation <= 8; orientation++ {
			data, target := withEXIF(plain, tiff(binary.BigEndian, orientation)), roomy(format.PNG)
			want := converted(t, data, target).(interface {
				SubImage(image.Rectangle) image.Image
			}).SubImage(region)
			target.Region = region
			got, _, err := image.Decode(bytes.NewReader(fitTo(t, data, target).Data))
			formattest.Must(t, err)
			if d := formattest.Distance(t, got, want); d != 0 {
				t.Errorf("%s with orientation %d is off by %.2f", imagecheck.Sniff(plain), orientation, d)
			}
		}
	}
}

func TestARegionOfATallScreenshotIsNotScaled(t *testing.T) {
	page := formattest.Page(200, 2000, color.Black, color.White)
	data, target := encodePNG(t, page), roomy()
	target.MaxSide, target.Region = 300, image.Rect(0, 1800, 999, 2100)
	r, clipped := fitTo(t, data, target), image.Rect(0, 1800, 200, 2000)
	got, err := png.Decode(bytes.NewReader(r.Data))
	formattest.Must(t, err)
	if r.Region != clipped || r.Upright != page.Rect.Max || !slices.Equal(r.Reasons, []Reason{Region}) || formattest.Distance(t, got, page.SubImage(clipped)) != 0 {
		t.Errorf("got %v of %v for %v", r.Region, r.Upright, r.Reasons)
	}
	target.MaxSide, target.Region = 0, image.Rect(0, 0, 5000, 5000)
	if r := fitTo(t, data, target); r.Data != nil {
		t.Errorf("a region that holds all of it changed it for %v", r.Reasons)
	}
	target.Region = image.Rect(200, 0, 300, 100)
	if _, err := Image(t.Context(), data, target, nil); !errors.Is(err, ErrRegion) || !strings.Contains(err.Error(), "200 x 2000") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyWhatIsReallyTransparentIsFlattened(t *testing.T) {
	target := roomy()
	target.Opaque = true
	lettering := encodePNG(t, formattest.Page(90, 40, color.Black, color.Transparent))
	if d := formattest.Distance(t, converted(t, lettering, target, Transparency), formattest.Page(90, 40, color.Black, color.White)); d != 0 {
		t.Errorf("it is off by %.2f", d)
	}
	converted(t, formattest.Sample(t, "lossy-alpha.webp"), target, Transparency)
	unusedKey := withChunk(encodePNG(t, image.NewGray(image.Rect(0, 0, 9, 9))), "tRNS", []byte{0, 7})
	for _, data := range [][]byte{unusedKey, testimage.WebP(9, 9, 1), testimage.GIF(9, 9, 1, 1), testimage.JPEG(9, 9, 1)} {
		if r := fitTo(t, data, target); !r.Usable || r.Data != nil || r.Reasons != nil {
			t.Errorf("an opaque %s was changed for %v", r.MediaType, r.Reasons)
		}
	}
	if r := fitTo(t, lettering, roomy()); r.Data != nil {
		t.Errorf("it was changed unasked, for %v", r.Reasons)
	}
}

// Nodes of any architecture must agree, or providers' prompt caches miss.
func TestConversionsGiveKnownBytes(t *testing.T) {
	sum := sha256.New()
	for _, name := range []string{"baseline.jpg", "progressive.jpg", "cmyk.jpg", "lossless.webp", "lossy-alpha.webp"} {
		for _, side := range []int{50, 30, 15, 7} {
			for _, target := range []Target{roomy(format.JPEG), roomy(format.PNG)} {
				target.MaxSide = side
				sum.Write(fitTo(t, formattest.Sample(t, name), target).Data)
			}
		}
	}
	if got := fmt.Sprintf("%x", sum.Sum(nil)[:8]); got != "f960e0348b091e5b" {
		t.Errorf("got %s", got)
	}
}

func viewAndMemory(t *testing.T, data []byte, target Target) (raster.View, int64, error) {
	s, err := readSource(t.Context(), data)
	formattest.Must(t, err)
	view, err := s.affordableView(target, image.Rectangle{Max: s.Size()})
	return view, s.memoryFor(view, target), err
}

func TestAConversionAllocatesNoMoreThanItReserves(t *testing.T) {
	deep := image.NewNRGBA64(image.Rect(0, 0, 1200, 1000))
	for _, data := range [][]byte{
		testimage.JPEG(1200, 1000, 1), encodePNG(t, deep), encodePNG(t, formattest.Page(1200, 1000, color.Black, color.White)),
		blankWebP(3000, 2000, false), blankWebP(3000, 2000, true),
	} {
		target := roomy()
		target.MaxSide = 700
		_, reserved, err := viewAndMemory(t, data, target)
		formattest.Must(t, err)
		if used := formattest.Allocated(func() { fitTo(t, data, target) }); used > reserved {
			t.Errorf("%s of %d bytes allocated %d bytes, and reserved %d", imagecheck.Sniff(data), len(data), used, reserved)
		}
	}
}

func TestAMemoryLimitShrinksA48MegapixelPhotoBeforeItRefuses(t *testing.T) {
	for name, marker := range map[string]string{"baseline.jpg": "\xff\xc0", "progressive.jpg": "\xff\xc2"} {
		data := formattest.Sample(t, name)
		data = formattest.Patched(data, bytes.Index(data, []byte(marker))+5, 6048>>8, 6048&255, 8064>>8, 8064&255)
		target := roomy()
		target.MaxMemory = 96 << 20
		if view, memory, err := viewAndMemory(t, data, target); err != nil || memory > target.MaxMemory || view.Size.X < 4000 || view.Size.X == 8000 {
			t.Errorf("%s: got %v in %d bytes, %v", name, view.Size, memory, err)
		}
		target.MaxMemory = 8 << 20
		if view, _, err := viewAndMemory(t, data, target); !errors.Is(err, ErrNoMemory) {
			t.Errorf("%s: got %v in 8 MiB", name, view.Size)
		}
	}
}

// blankWebP returns a lossless WebP whose pixels take no bits, because each of its
// codes has one symbol. With a palette of 16 colours, pixels are packed in pairs.
func blankWebP(width, height int, palette bool) []byte {
	codes := strings.Repeat("1000", 5)
	bits := "000" + codes // no transform, no colour cache, one group of codes
	if palette {
		bits = "111" + "11110000" + "0" + codes + bits
	}
	stream := make([]byte, (len(bits)+7)/8)
	for i, bit := range []byte(bits) {
		stream[i/8] |= (bit - '0') << (i % 8)
	}
	header := binary.LittleEndian.AppendUint32([]byte{0x2f}, uint32(width-1|(height-1)<<14))
	return testimage.RIFF(testimage.Chunk("VP8L", header, stream))
}

func TestTheCodesOfALosslessWebPCountAsMemory(t *testing.T) {
	data, target := webPOfManyCodes(), roomy(format.PNG)
	formattest.Must(t, formattest.Validate(data))
	converted(t, data, target, Type)
	const trees = 256 * (2*2048 - 1) * 8 // as x/image holds them
	if _, reserved, err := viewAndMemory(t, data, target); err != nil || reserved < trees {
		t.Errorf("it reserved %d bytes, %v", reserved, err)
	}
}

// webPOfManyCodes returns a lossless WebP of a few kilobytes and 256 groups of
// codes, each of which has a green code of 2,048 symbols.
func webPOfManyCodes() []byte {
	const width, groups = 1024, 256
	var b testimage.Bits
	put := func(pairs ...int) {
		for pair := range slices.Chunk(pairs, 2) {
			b.Put(pair[0], pair[1])
		}
	}
	onlyZero := []int{0b0001, 4}
	put(0x2f, 8, width-1, 14, 0, 14, 0, 4)
	put(0, 1, 1, 1, 11, 4, 1, 1, 0, 3) // no transform, the largest colour cache, and tiles of 4 x 4
	put(0, 1, 0b101|(groups-1)<<3, 11) // every tile names the last group
	put(slices.Repeat(onlyZero, 4)...)
	for range groups {
		put(0, 1, 15-4, 4, 0, 42, 1, 3) // the only code length is 11
		put(1, 1, 5, 3, 2048-2, 12)
		put(slices.Repeat(onlyZero, 4)...)
	}
	put(0, 11*width)
	return testimage.RIFF(testimage.Chunk("VP8L", b.Bytes))
}

func TestALosslessWebPOf23MegapixelsConvertsIn128MiB(t *testing.T) {
	target := roomy()
	target.MaxSide, target.MaxMemory = 2000, 128<<20
	if view, _, err := viewAndMemory(t, blankWebP(5600, 4110, false), target); err != nil || view.Size.X != 2000 {
		t.Errorf("got %v, %v", view.Size, err)
	}
}

func TestNoConversionIsTooLongForJPEG(t *testing.T) {
	target := roomy(format.JPEG)
	target.MaxSide = 0
	if r := fitTo(t, encodePNG(t, image.NewGray(image.Rect(0, 0, 70_000, 1))), target); r.Width != jpegfile.MaxSide || formattest.Validate(r.Data) != nil {
		t.Errorf("it is %d wide: %s", r.Width, r.Problem)
	}
}

func TestASmallRegionDoesNotEscapeTheMemoryLimit(t *testing.T) {
	target := roomy()
	target.Region, target.MaxMemory = image.Rect(0, 0, 1, 1), 1000
	if r := fitTo(t, testimage.WebP(30, 20, 1), target); r.Usable || r.Problem != string(ErrNoMemory) {
		t.Errorf("got %+v", r)
	}
}
