package pngfile_test

import (
	"bytes"
	"slices"
	"testing"

	"compress/zlib"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/testing/testimage"
)

type verdict = formattest.Verdict

var be32, chunk = testimage.BigEndian, testimage.PNGChunk

func deflated(raw []byte) []byte {
	var b bytes.Buffer
	z, _ := zlib.NewWriterLevel(&b, zlib.BestSpeed)
	_, _ = z.Write(raw)
	z.Close()
	return b.Bytes()
}

func pngWith(header []byte, chunks ...[]byte) []byte {
	return slices.Concat([]byte("\x89PNG\r\n\x1a\n"), header, slices.Concat(chunks...), chunk("IEND"))
}

func ihdr(w, h int, depth, colorType, interlace byte) []byte {
	return chunk("IHDR", be32(w, h), []byte{depth, colorType, 0, 0, interlace})
}

// These make 8-bit grey images, all black.
func pngFile(w, h int, chunks ...[]byte) []byte { return pngWith(ihdr(w, h, 8, 0, 0), chunks...) }
func blackRows(w, h int) []byte                 { return deflated(make([]byte, (w+1)*h)) }
func idat(w, h int) []byte                      { return chunk("IDAT", blackRows(w, h)) }
func fdat(sequence, w, h int) []byte            { return chunk("fdAT", be32(sequence), blackRows(w, h)) }
func fctl(sequence, w, h int) []byte {
	return chunk("fcTL", be32(sequence, w, h, 0, 0, 1), []byte{0, 0})
}
func actl(frames int) []byte { return chunk("acTL", be32(frames, 0)) }

func TestPNG(t *testing.T) {
	stream, image, text := blackRows(4, 4), idat(4, 4), chunk("tEXt", []byte("a\x00b"))
	indexed, palette := ihdr(4, 4, 8, 3, 0), chunk("PLTE", []byte{1, 2, 3})
	var tiny []byte
	for _, b := range stream {
		tiny = slices.Concat(tiny, chunk("IDAT", []byte{b}), chunk("IDAT"))
	}
	lastRowBad := make([]byte, 301*300)
	lastRowBad[301*299] = 5
	formattest.CheckVerdicts(t, []verdict{
		{"one byte or none in each IDAT", pngFile(4, 4, tiny), ""},
		{"large and unknown ancillary chunks", pngFile(4, 4, chunk("iTXt", make([]byte, 3<<20)), image, chunk("prIv")), ""},
		{"bytes after the zlib stream", pngFile(4, 4, chunk("IDAT", stream, []byte("more"))), ""},
		{"palette", pngWith(indexed, palette, image), ""},
		{"no palette", pngWith(indexed, image), "no palette"},
		{"ragged palette", pngWith(indexed, chunk("PLTE", []byte{1, 2}), image), "impossible length"},
		{"two palettes", pngWith(indexed, palette, palette, image), "repeated"},
		{"late palette", pngFile(4, 4, image, palette), "follows the image"},
		{"header not first", pngWith(text, indexed, image), "IHDR"},
		{"two headers", pngFile(4, 4, indexed, image), "critical chunk, IHDR"},
		{"Apple's variant", pngWith(chunk("CgBI", be32(0)), indexed), "few decoders"},
		{"zero width", pngFile(0, 4, image), "zero"},
		{"impossible depth", pngWith(ihdr(4, 4, 4, 2, 0), image), "depth 4"},
		{"unknown interlacing", pngWith(ihdr(4, 4, 8, 0, 2), image), "interlace"},
		{"no IDAT", pngFile(4, 4, text), "no image data"},
		{"IDATs apart", pngFile(4, 4, image, text, chunk("IDAT")), "not consecutive"},
		{"unknown critical chunk", pngFile(4, 4, chunk("ABCD"), image), "ABCD"},
		{"chunk name of control bytes", pngFile(4, 4, chunk("a\x1b[m"), image), "other data"},
		{"bad header CRC", formattest.Patched(pngFile(4, 4, image), 19, 5), "IHDR chunk fails"},
		{"bad image CRC", pngFile(4, 4, formattest.Patched(image, len(image)-4, 0, 0)), "IDAT chunk fails"},
		{"bad ancillary CRC", pngFile(4, 4, formattest.Patched(text, 8, 'z'), image), ""},
		{"bad transparency CRC", pngFile(4, 4, formattest.Patched(chunk("tRNS", []byte{0, 0}), 8, 1), image), "tRNS chunk fails"},
		{"image data whose name is damaged", pngFile(4, 4, formattest.Patched(image, 4, 'i')), "no image data"},
		{"bad Adler-32", pngFile(4, 4, chunk("IDAT", formattest.Patched(stream, len(stream)-1, 9))), "checksum"},
		{"no Adler-32", pngFile(4, 4, chunk("IDAT", stream[:len(stream)-4])), "less image data"},
		{"bad zlib header", pngFile(4, 4, chunk("IDAT", formattest.Patched(stream, 0, 0x77))), "does not decompress"},
		{"zlib header fails its check", pngFile(4, 4, chunk("IDAT", formattest.Patched(stream, 0, 0x78, 0x02))), "invalid header"},
		{"window too large", pngFile(4, 4, chunk("IDAT", formattest.Patched(stream, 0, 0x88, 0x1c))), "invalid header"},
		{"preset dictionary", pngFile(4, 4, chunk("IDAT", formattest.Patched(stream, 0, 0x78, 0x20))), "dictionary"},
		{"smallest window", pngFile(4, 4, chunk("IDAT", formattest.Patched(stream, 0, 0x08, 0x1d))), ""},
		{"bad deflate block", pngFile(4, 4, chunk("IDAT", formattest.Patched(stream, 2, 0xff))), "does not decompress"},
		{"bad filter far in", pngFile(300, 300, chunk("IDAT", deflated(lastRowBad))), "filter type 5"},
		{"a byte short", pngFile(4, 4, chunk("IDAT", deflated(make([]byte, 19)))), "less image data"},
		{"a byte long", pngFile(4, 4, chunk("IDAT", deflated(make([]byte, 21)))), "more image data"},
	})
}

func TestAPNG(t *testing.T) {
	start := slices.Concat(actl(2), fctl(0, 4, 4), idat(4, 4))
	stream := blackRows(2, 2)
	formattest.CheckVerdicts(t, []verdict{
		{"frame in two chunks with text between", pngFile(4, 4, start, fctl(1, 2, 2),
			chunk("fdAT", be32(2), stream[:3]), chunk("tEXt"), chunk("fdAT", be32(3), stream[3:])), ""},
		{"frames without acTL are ignored", pngFile(4, 4, idat(4, 4), fctl(7, 9, 9), fdat(1, 1, 1)), ""},
		{"frame missing", pngFile(4, 4, start), "fewer frames"},
		{"frame without data", pngFile(4, 4, start, fctl(1, 2, 2), fctl(2, 2, 2)), "no image data"},
		{"data without frame", pngFile(4, 4, start, fdat(1, 2, 2)), "no frame"},
		{"gap in the sequence", pngFile(4, 4, start, fctl(1, 2, 2), fdat(3, 2, 2)), "out of order"},
		{"fdAT too short for its number", pngFile(4, 4, start, fctl(1, 2, 2), chunk("fdAT")), "out of order"},
		{"frame outside the canvas", pngFile(4, 4, start, fctl(1, 5, 2), fdat(2, 5, 2)), "outside"},
		{"frame short of rows", pngFile(4, 4, start, fctl(1, 2, 2), fdat(2, 2, 1)), "less image data"},
	})
}

func TestAPNGHiddenDefaultImageCountsInPixelsOnly(t *testing.T) {
	f, err := imagecheck.CountFrames(pngFile(4, 4, actl(2), idat(4, 4), fctl(0, 2, 2), fdat(1, 2, 2), fctl(2, 1, 1), fdat(3, 1, 1)))
	if want := (format.Frames{Count: 2, Pixels: 16 + 4 + 1, Width: 4, Height: 4}); f != want || err != nil {
		t.Errorf("got %v, %v; want %v", f, err, want)
	}
}

func TestInterlacedLengthIsExactAtEverySmallSize(t *testing.T) {
	grid := [8]string{"16462646", "77777777", "56565656", "77777777", "36463646", "77777777", "56565656", "77777777"}
	for size := range 81 {
		w, h, length := 1+size%9, 1+size/9, 0
		for y := range h {
			inPass := map[byte]int{}
			for x := range w {
				inPass[grid[y%8][x%8]]++
			}
			for _, pixels := range inPass {
				length += 1 + (2*pixels+7)/8
			}
		}
		for _, off := range []int{-1, 0, 1} {
			if err := formattest.Validate(pngWith(ihdr(w, h, 2, 0, 1), chunk("IDAT", deflated(make([]byte, length+off))))); (err == nil) != (off == 0) {
				t.Errorf("%d x %d, length off by %d: %v", w, h, off, err)
			}
		}
	}
}

func TestInflatingStopsAtThePicturesSize(t *testing.T) {
	ctx := &formattest.Countdown{Context: t.Context(), Left: 10} // inflating all of it would ask hundreds of times
	err := imagecheck.Validate(ctx, pngFile(4, 4, chunk("IDAT", deflated(make([]byte, 16<<20)))), nil)
	if err == nil || ctx.Left < 0 {
		t.Errorf("got %v, with %d checks left", err, ctx.Left)
	}
}

func TestTimeAndMemory(t *testing.T) {
	formattest.CheckCancellation(t, testimage.PNG(400, 400, 1))
	formattest.CheckFlatMemory(t, pngFile(4000, 3000, idat(4000, 3000)))
}
