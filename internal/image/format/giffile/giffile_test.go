package giffile_test

import (
	"bytes"
	"image"
	"image/gif"
	"math/bits"
	"slices"
	"testing"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/giffile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/testing/testimage"
)

type verdict = formattest.Verdict

func gifFile(w, h byte, blocks ...[]byte) []byte {
	return slices.Concat([]byte("GIF89a"), []byte{w, 0, h, 0, 0x81, 0, 0}, make([]byte, 12), slices.Concat(blocks...), []byte{';'})
}

// Codes of a four-colour frame.
const lzwClear, lzwEnd = 4, 5

// gifImage packs codes, each as wide as a decoder expects, into sub-blocks.
func gifImage(w, h byte, blockLen int, codes ...int) []byte {
	var b testimage.Bits
	highest := lzwEnd
	for _, code := range codes {
		b.Put(code, bits.Len(uint(highest)))
		if highest = min(highest+1, 4095); code == lzwClear {
			highest = lzwEnd
		}
	}
	out := []byte{',', 0, 0, 0, 0, w, 0, h, 0, 0, 2}
	for block := range slices.Chunk(b.Bytes, blockLen) {
		out = append(append(out, byte(len(block))), block...)
	}
	return append(out, 0)
}

func TestGIF(t *testing.T) {
	frame := gifImage(2, 2, 255, lzwClear, 1, 6, 1, lzwEnd)
	neverCleared := append(slices.Repeat([]int{1}, 4998), 4095)
	formattest.CheckVerdicts(t, []verdict{
		{"a code used as it is defined", gifFile(2, 2, frame), ""},
		{"no clear code and no end code", gifFile(2, 2, gifImage(2, 2, 255, 0, 1, 2, 3)), ""},
		{"repeated clear codes", gifFile(2, 1, gifImage(2, 1, 255, lzwClear, lzwClear, 0, lzwClear, 1)), ""},
		{"deferred clear code", gifFile(100, 50, gifImage(100, 50, 255, neverCleared...)), ""},
		{"sub-blocks of one byte", gifFile(100, 50, gifImage(100, 50, 1, neverCleared...)), ""},
		{"sub-blocks of three bytes", gifFile(100, 50, gifImage(100, 50, 3, neverCleared...)), ""},
		{"spare pixels", gifFile(1, 1, gifImage(1, 1, 255, 0, 1, 2, lzwEnd)), ""},
		{"extensions and a stray zero", gifFile(2, 2, []byte("!\xfe\x02hi\x00\x00"), frame, []byte("!\x77\x00")), ""},
		{"a pixel short", gifFile(5, 1, gifImage(5, 1, 255, lzwClear, 1, 6, 1, lzwEnd)), "less image data"},
		{"codes run out", gifFile(100, 51, gifImage(100, 51, 255, neverCleared...)), "less image data"},
		{"undefined code", gifFile(2, 2, gifImage(2, 2, 255, lzwClear, 1, 7, 1)), "impossible code"},
		{"code from before a clear", gifFile(9, 1, gifImage(9, 1, 255, 1, 1, lzwClear, 6)), "impossible code"},
		{"fault in a later frame", gifFile(2, 2, frame, frame, gifImage(2, 2, 255, 1, lzwEnd)), "less image data"},
		{"code size 12", gifFile(2, 2, formattest.Patched(frame, 10, 12)), "code size 12"},
		{"cut between frames", bytes.TrimSuffix(gifFile(2, 2, frame), []byte{';'}), "trailer"},
		{"no frame", gifFile(2, 2), "no image data"},
		{"empty frame", gifFile(2, 2, gifImage(0, 2, 255, lzwEnd)), "zero"},
		{"empty canvas", gifFile(0, 2, frame), "zero"},
		{"unknown block", gifFile(2, 2, frame, []byte{7}), "unknown block"},
	})
}

func TestGIFFramesMayReachOutsideTheCanvas(t *testing.T) {
	f, err := imagecheck.CountFrames(gifFile(1, 1, formattest.Patched(gifImage(2, 2, 255, 0, 1, 2, 3), 1, 10)))
	if want := (format.Frames{Count: 1, Pixels: 4, Width: 12, Height: 2}); f != want || err != nil {
		t.Errorf("got %v, %v; want %v", f, err, want)
	}
}

func TestExtensionsWhoseEndIsInDoubtAreRefused(t *testing.T) {
	data := testimage.GIF(8, 8, 1, 1)
	for header, valid := range map[[2]byte]bool{{0x01, 12}: true, {0x01, 4}: false, {0xff, 10}: true, {0xff, 0}: false} {
		block := slices.Concat([]byte{0x21}, header[:], make([]byte, header[1]+1))
		if err := formattest.Validate(slices.Insert(slices.Clone(data), len(data)-1, block...)); (err == nil) != valid {
			t.Errorf("%x: got %v", header, err)
		}
	}
}

func FuzzGIF(f *testing.F) {
	formattest.Fuzz(f, ".gif", format.GIF, func(t *testing.T, data []byte, _ format.Header) {
		g, err := gif.DecodeAll(bytes.NewReader(data))
		if frames, countErr := imagecheck.CountFrames(data); err == nil && countErr == nil && frames.Count != len(g.Image) {
			t.Errorf("counted %d frames, and Go's decoder %d", frames.Count, len(g.Image))
		}
		if err == nil && formattest.Validate(data) == nil && !bytes.Equal(firstFrame(t, data).Pix, g.Image[0].Pix) {
			t.Error("the first frame differs from Go's")
		}
		formattest.Agree(t, formattest.Validate(data), err,
			"width or height is zero",
			"extension's header", // whose size Go's decoder does not check
			// Go's decoder refuses what browsers and Pillow show.
			"too much image data", "invalid pixel value", "frame bounds", "no color table", "unknown extension",
			"unknown block type: 0x00", "graphic control", "pixel size in decode out of range", "reading image data: lzw: invalid code")
	})
}

func TestTimeAndMemory(t *testing.T) {
	formattest.CheckCancellation(t, testimage.GIF(400, 400, 1, 1))
	formattest.CheckFlatMemory(t, testimage.GIF(1000, 700, 2, 1))
}

func firstFrame(t *testing.T, data []byte) *image.Paletted {
	m, err := giffile.FirstFrame(t.Context(), data)
	formattest.Must(t, err)
	return m
}

func TestWhatGoRefusesAndViewersShowIsDecoded(t *testing.T) {
	frame := gifImage(2, 1, 255, 1, 3)
	for name, data := range map[string][]byte{
		"spare pixels":         gifFile(2, 1, gifImage(2, 1, 255, 1, 3, 2, 2, lzwEnd)),
		"an unknown extension": gifFile(2, 1, []byte("!\x77\x00\x00"), frame),
		"no palette":           slices.Concat([]byte("GIF89a\x02\x00\x01\x00\x00\x00\x00"), frame, []byte{';'}),
	} {
		if m := firstFrame(t, data); !bytes.Equal(m.Pix, []byte{1, 3}) || !m.Opaque() {
			t.Errorf("%s: got %v", name, m.Pix)
		}
	}
	if firstFrame(t, gifFile(2, 1, []byte("!\xf9\x04\x01\x00\x00\x03\x00"), frame)).Opaque() {
		t.Error("the transparent colour was lost")
	}
}
