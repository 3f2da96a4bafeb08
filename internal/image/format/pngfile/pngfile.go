// Package pngfile checks, splits, decodes and encodes PNG files, animated ones
// included. Of Pannier's packages it imports only format and raster.
//
// It stands in for image/png, which takes about three times as long to validate
// or encode a file, and holds a whole picture where this package holds two rows.
//
// Its functions take only data that begins with [Signature] and, other than
// [ReadHeader], only data whose header has been read without error.
package pngfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"math"
	"slices"

	"github.com/pannier/pannier/internal/image/format"
)

// Signature begins every PNG file.
const Signature = "\x89PNG\r\n\x1a\n"

// Offsets in a file, whose first chunk is always the header.
const depthAt, colorTypeAt, interlaceAt, headerEnd = 24, 25, 28, 33

// The colour types.
const gray, rgb, indexed, grayAlpha, rgba = 0, 2, 3, 4, 6

// colorTypes gives the samples in a pixel and their legal depths.
var colorTypes = map[byte]struct {
	samples int
	depths  []byte
}{
	gray:      {1, []byte{1, 2, 4, 8, 16}},
	rgb:       {3, []byte{8, 16}},
	indexed:   {1, []byte{1, 2, 4, 8}},
	grayAlpha: {2, []byte{8, 16}},
	rgba:      {4, []byte{8, 16}},
}

// ReadHeader reads the IHDR chunk.
func ReadHeader(data []byte) (format.Header, error) {
	if format.HasAt(data, 12, "CgBI") {
		return format.Header{}, fmt.Errorf("it is Apple's CgBI variant of PNG, and %w", format.ErrUnsupported)
	}
	if len(data) < headerEnd {
		return format.Header{}, format.ErrCutHeader
	}
	if !format.HasAt(data, len(Signature), "\x00\x00\x00\x0dIHDR") {
		return format.Header{}, errors.New("it does not begin with an IHDR chunk")
	}
	w, h := binary.BigEndian.Uint32(data[16:]), binary.BigEndian.Uint32(data[20:])
	depth, colorType := data[depthAt], data[colorTypeAt]
	switch {
	case w == 0 || h == 0:
		return format.Header{}, format.ErrNoPixels
	case w > math.MaxInt32 || h > math.MaxInt32:
		return format.Header{}, fmt.Errorf("its size of %d x %d is more than PNG allows", w, h)
	case !slices.Contains(colorTypes[colorType].depths, depth):
		return format.Header{}, fmt.Errorf("colour type %d of depth %d does not exist", colorType, depth)
	case data[26] != 0 || data[27] != 0 || data[interlaceAt] > 1:
		return format.Header{}, errors.New("its compression, filter or interlace method is unknown")
	}
	return format.Header{MediaType: format.PNG, Width: int(w), Height: int(h), Depth: int(depth)}, nil
}

// A chunk is a whole chunk: length, name, body and CRC.
type chunk []byte

func (c chunk) is(name string) bool { return string(c[4:8]) == name }
func (c chunk) body() []byte        { return c[8 : len(c)-4] }

func (c chunk) isAncillary() bool { return c[4]&0x20 != 0 }

// isDispensable reports whether the picture has the same pixels without c.
func (c chunk) isDispensable() bool {
	return c.isAncillary() && !c.is("tRNS") && !c.is("acTL") && !c.is("fcTL") && !c.is("fdAT")
}

func (c chunk) matchesChecksum() bool {
	return crc32.ChecksumIEEE(c[4:len(c)-4]) == binary.BigEndian.Uint32(c[len(c)-4:])
}

var errNoIEND = errors.New("it ends before its IEND chunk")

func cutChunk(data []byte) (c chunk, rest []byte, err error) {
	if len(data) < 12 || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-12) {
		return nil, nil, errNoIEND
	}
	n := 12 + int(binary.BigEndian.Uint32(data))
	return data[:n], data[n:], nil
}

// chunks yields a file's chunks and their offsets, as far as IEND or the first
// that is cut short.
func chunks(data []byte) iter.Seq2[int, chunk] {
	return func(yield func(int, chunk) bool) {
		c, rest, err := cutChunk(data[len(Signature):])
		for err == nil && yield(len(data)-len(rest)-len(c), c) && !c.is("IEND") {
			c, rest, err = cutChunk(rest)
		}
	}
}

func appendChunk(out []byte, name string, body []byte) []byte {
	out = append(append(binary.BigEndian.AppendUint32(out, uint32(len(body))), name...), body...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[len(out)-len(body)-4:]))
}

// CountFrames adds a file's frames to f, which must hold the canvas's size. It
// includes the pixels of the default image even if the animation does not show
// it, since validation has to inflate it.
func CountFrames(data []byte, f *format.Frames) error {
	f.Add(f.Width, f.Height)
	var animated, defaultShown, pastImage bool
	for _, c := range chunks(data) {
		switch {
		case c.is("IEND"):
			return nil
		case c.is("acTL") && !pastImage:
			animated = true
		case c.is("IDAT"):
			if pastImage = true; !animated {
				return nil
			}
		case c.is("fcTL") && !pastImage:
			defaultShown = true
		case c.is("fcTL"):
			w, h, err := frameSize(c.body(), f.Width, f.Height)
			if err != nil {
				return err
			}
			if !defaultShown {
				f.Count, defaultShown = 0, true
			}
			f.Add(w, h)
		}
	}
	return errNoIEND
}

// frameSize reads the body of an fcTL chunk.
func frameSize(body []byte, canvasW, canvasH int) (w, h int, err error) {
	if len(body) != 26 || body[24] > 2 || body[25] > 1 {
		return 0, 0, errors.New("an fcTL chunk is malformed")
	}
	field := func(i int) int64 { return int64(binary.BigEndian.Uint32(body[4*i:])) }
	if field(1) == 0 || field(2) == 0 || field(1)+field(3) > int64(canvasW) || field(2)+field(4) > int64(canvasH) {
		return 0, 0, errors.New("a frame is empty or lies outside the canvas")
	}
	return int(field(1)), int(field(2)), nil
}
