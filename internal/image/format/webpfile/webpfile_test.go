package webpfile_test

import (
	"bytes"
	"encoding/binary"
	"image"
	"slices"
	"testing"

	"golang.org/x/image/webp"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/webpfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
	"github.com/pannier/pannier/internal/testing/testimage"
)

type verdict = formattest.Verdict

const flagAnimated, flagAlpha = 1 << 1, 1 << 4

func le24s(values ...int) (b []byte) {
	for _, v := range values {
		b = append(b, byte(v), byte(v>>8), byte(v>>16))
	}
	return b
}

func vp8x(flags byte, w, h int) []byte {
	return testimage.Chunk("VP8X", []byte{flags, 0, 0, 0}, le24s(w-1, h-1))
}

func anmf(x, y, w, h int, chunks ...[]byte) []byte {
	return testimage.Chunk("ANMF", le24s(x/2, y/2, w-1, h-1, 100), []byte{0}, slices.Concat(chunks...))
}

var anim = testimage.Chunk("ANIM", make([]byte, 6))

// zeroVP8 is a lossy file whose two partitions are each n zero bytes.
func zeroVP8(w, h, n int) []byte {
	size := binary.LittleEndian.AppendUint32(nil, uint32(w|h<<16))
	return testimage.RIFF(testimage.Chunk("VP8 ", le24s(n<<5|16), []byte("\x9d\x01\x2a"), size, make([]byte, 2*n)))
}

// vp8l makes a lossless file from pairs of a value and its width in bits.
func vp8l(w, h int, fields ...[]int) []byte {
	var b testimage.Bits
	for pair := range slices.Chunk(append([]int{0x2f, 8, w - 1, 14, h - 1, 14, 0, 4}, slices.Concat(fields...)...), 2) {
		b.Put(pair[0], pair[1])
	}
	return testimage.RIFF(testimage.Chunk("VP8L", b.Bytes))
}

var (
	no, yes   = []int{0, 1}, []int{1, 1}
	onlyZero  = []int{0b0001, 4}                       // a code of one symbol
	zeroOrOne = []int{0b0011, 4, 1, 8}                 // a code of two
	noColour  = slices.Repeat(onlyZero, 4)             // the four codes after green
	flatGroup = slices.Concat(onlyZero, noColour)      // its pixels take no bits
	bitGroup  = slices.Concat(zeroOrOne, noColour)     // its pixels take one bit
	untiled   = slices.Concat(no, no, no)              // no transform, cache or entropy image
	tiled     = slices.Concat(no, no, yes, no, no, no) // an entropy image of 4 x 4 tiles follows

	// zeroOrCopy is a green code in which 0 is a literal and 1 copies two pixels.
	// Its lengths are coded by 0 for length 1, and 1 for a run of zeros.
	zeroOrCopy = []int{0, 1, 0, 4, 0, 3, 1, 3, 0, 3, 1, 3, 1, 1, 0, 3, 2, 2, 0, 1, 1, 1, 127, 7, 1, 1, 107, 7, 0, 1}
)

func flatVP8L(w, h int) []byte { return vp8l(w, h, untiled, flatGroup) }

// tiledVP8L is two tiles wide. The first tile takes no bits, and the second, of
// the given group, takes sixteen, of which the file has all if bytes is 2.
func tiledVP8L(group, bytes int) []byte {
	return vp8l(8, 4, tiled, no, []int{0b0011, 4, group, 8}, noColour, no, yes,
		slices.Repeat(flatGroup, group), bitGroup, []int{0, 8 * bytes})
}

func TestWebPContainer(t *testing.T) {
	riff, chunk := testimage.RIFF, testimage.Chunk
	lossless, lossy := testimage.WebP(4, 4, 1)[12:], zeroVP8(4, 4, 100)[12:]
	frame := anmf(2, 2, 4, 4, lossless)
	formattest.CheckVerdicts(t, []verdict{
		{"metadata of odd length", riff(vp8x(0x2c, 4, 4), chunk("ICCP", []byte{1}), lossy, chunk("EXIF", []byte{1, 2, 3}), chunk("what")), ""},
		{"alpha flag with no alpha", riff(vp8x(flagAlpha, 4, 4), lossy), ""},
		{"raw alpha", riff(vp8x(flagAlpha, 4, 4), chunk("ALPH", make([]byte, 17)), lossy), ""},
		{"animation", riff(vp8x(flagAnimated, 6, 6), anim, frame, anmf(0, 0, 4, 4, lossy, chunk("what"))), ""},
		{"short raw alpha", riff(vp8x(flagAlpha, 4, 4), chunk("ALPH", make([]byte, 16)), lossy), "less image data"},
		{"short compressed alpha", riff(vp8x(flagAlpha, 4, 4), chunk("ALPH", []byte{1, 0}), lossy), "less image data"},
		{"unknown alpha method", riff(vp8x(flagAlpha, 4, 4), chunk("ALPH", []byte{2}), lossy), "ALPH"},
		{"huge bitstream in a small canvas", riff(vp8x(0, 4, 4), flatVP8L(16384, 16384)[12:]), "16384 x 16384"},
		{"huge bitstream in a small frame", riff(vp8x(flagAnimated, 4, 4), anim, anmf(0, 0, 4, 4, zeroVP8(16000, 16000, 9)[12:])), "16000 x 16000"},
		{"frame outside the canvas", riff(vp8x(flagAnimated, 5, 6), anim, frame), "outside the canvas"},
		{"fault in a later frame", riff(vp8x(flagAnimated, 6, 6), anim, frame, anmf(0, 0, 4, 4, chunk("VP8L", lossless[8:30]))), "less image data"},
		{"no ANIM", riff(vp8x(flagAnimated, 6, 6), frame), "ANIM"},
		{"no frames", riff(vp8x(flagAnimated, 6, 6), anim), "no image data"},
		{"frames in a still", riff(vp8x(0, 6, 6), anim, frame), "inside a still"},
		{"still in an animation", riff(vp8x(flagAnimated, 4, 4), anim, lossy), "outside its frames"},
		{"no bitstream", riff(vp8x(0, 4, 4)), "no image data"},
		{"two bitstreams", riff(lossy, lossless), "two bitstreams"},
		{"chunk longer than the file", riff(lossy[:len(lossy)-2]), "longer than"},
		{"RIFF length of zero", formattest.Patched(riff(lossy), 4, 0, 0), "longer than"},
		{"interframe", riff(formattest.Patched(lossy, 8, lossy[8]|1)), "key frame"},
		{"modes run out", zeroVP8(4000, 4000, 100), "less image data"},
		{"partition out of range", riff(formattest.Patched(lossy, 18, 0xff)), "impossible code"},
	})
}

func TestLosslessWebP(t *testing.T) {
	subtractGreen := []int{1, 1, 2, 2}
	copies := slices.Concat(untiled, zeroOrCopy, onlyZero, onlyZero, onlyZero, []int{0b1001, 4}) // from the left
	formattest.CheckVerdicts(t, []verdict{
		{"tiles choose their group", tiledVP8L(1, 2), ""},
		{"groups that no tile uses", tiledVP8L(200, 2), ""},
		{"a tile's pixels missing", tiledVP8L(1, 1), "less image data"},
		{"too many groups", vp8l(4, 4, tiled, no, onlyZero, []int{0b101, 3, 11, 8}, onlyZero, onlyZero, onlyZero), "2600 groups"},
		{"copy", vp8l(3, 1, copies, no, yes), ""},
		{"copy from before the start", vp8l(3, 1, copies, yes, no), "outside the picture"},
		{"copy past the end", vp8l(2, 1, copies, no, yes), "outside the picture"},
		{"transform repeated", vp8l(1, 1, subtractGreen, subtractGreen, untiled, flatGroup), "twice"},
		{"cache too large", vp8l(1, 1, no, yes, []int{12, 4}, no, flatGroup), "colour cache"},
		{"incomplete code", vp8l(1, 1, untiled, []int{0, 5, 1, 3, 2, 3, 0, 60}), "prefix codes"},
		{"symbol outside its alphabet", vp8l(1, 1, untiled, noColour, []int{0b101, 3, 40, 8}), "prefix codes"},
	})
}

func TestPixelsOfNoBitsAreNotVisitedOneByOne(t *testing.T) {
	if err := imagecheck.Validate(&formattest.Countdown{Context: t.Context(), Left: 3}, flatVP8L(16384, 16384), nil); err != nil {
		t.Error(err)
	}
	// One row of tiles, all of group 1.
	sameTiles := vp8l(16, 4, tiled, no, []int{0b1001, 4}, noColour, bitGroup, flatGroup)
	if err := imagecheck.Validate(&formattest.Countdown{Context: t.Context(), Left: 4}, sameTiles, budget.New(1<<20)); err != nil {
		t.Error(err)
	}
}

func TestBitstreamsCutShortAreRefusedThoughTheLengthsAgree(t *testing.T) {
	for name, data := range formattest.Samples(t, ".webp") {
		frames, err := webpfile.Frames(data)
		formattest.Must(t, err)
		for _, f := range frames {
			// An encoder may flush a few bytes that no decoder reads.
			for n := f.StreamLen() - 4; n > 0; n -= 1 + n/8 {
				if formattest.Validate(f.Still(n)) == nil {
					t.Errorf("%s passes with %d of %d bytes", name, n, f.StreamLen())
				}
			}
		}
	}
}

func TestTimeAndMemory(t *testing.T) {
	formattest.CheckCancellation(t, testimage.WebP(20, 400, 1))
	formattest.CheckCancellation(t, zeroVP8(16, 400, 1000))
	formattest.CheckFlatMemory(t, zeroVP8(4000, 1000, 100_000))
	formattest.CheckFlatMemory(t, flatVP8L(11000, 11000))
	formattest.CheckBudget(t, tiledVP8L(1, 2), tiledVP8L(1, 1))
}

func decode(t *testing.T, data []byte, backdrop *raster.Backdrop) *image.RGBA {
	h, err := webpfile.ReadHeader(data)
	formattest.Must(t, err)
	file, err := webpfile.Open(t.Context(), data, h, budget.New(1<<30))
	formattest.Must(t, err)
	m, err := file.Render(t.Context(), formattest.Whole(h.Size()), backdrop)
	formattest.Must(t, err)
	return formattest.RGBA(m)
}

func TestTheFirstFrameIsDecodedInItsPlace(t *testing.T) {
	data := testimage.RIFF(vp8x(flagAnimated, 20, 20), anim, anmf(4, 6, 5, 3, testimage.WebP(5, 3, 7)[12:]), anmf(0, 0, 1, 1, flatVP8L(1, 1)[12:]))
	canvas := decode(t, data, new(raster.Backdrop))
	if formattest.Distance(t, canvas.SubImage(image.Rect(4, 6, 9, 9)), testimage.Picture(5, 3, 7)) != 0 || canvas.Pix[0] != 255 {
		t.Error("the canvas does not show the first frame over white")
	}
	var backdrop raster.Backdrop
	if decode(t, formattest.Sample(t, "animated.webp"), &backdrop); !backdrop.Seen {
		t.Error("a lossy frame lost its alpha")
	}
}

// Both samples were made from one picture. Go's reading of the lossy one's
// samples, as spanning 0 to 255, would be about twice as far off.
func TestLossyColoursKeepTheirRange(t *testing.T) {
	lossy, lossless := formattest.Sample(t, "lossy.webp"), decode(t, formattest.Sample(t, "lossless.webp"), new(raster.Backdrop))
	narrow, err := webp.Decode(bytes.NewReader(lossy))
	formattest.Must(t, err)
	if got, other := formattest.Distance(t, decode(t, lossy, nil), lossless), formattest.Distance(t, narrow, lossless); got > other*0.7 {
		t.Errorf("it is off by %.1f, and Go's by %.1f", got, other)
	}
}
