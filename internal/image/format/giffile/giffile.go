// Package giffile checks, splits and decodes GIF files. Of Pannier's packages it
// imports only format and raster.
//
// It validates with its own walk over the LZW codes, which is about six times as
// fast as expanding them with compress/lzw, and takes every legal code size.
//
// Its functions take only data that begins with GIF's signature and, other than
// [ReadHeader], only data whose header has been read without error.
package giffile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"

	"github.com/pannier/pannier/internal/image/format"
)

const headerEnd = 13

// ReadHeader reads the size of the canvas.
func ReadHeader(data []byte) (format.Header, error) {
	if len(data) < headerEnd {
		return format.Header{}, format.ErrCutHeader
	}
	w, h := le16(data[6:]), le16(data[8:])
	if w == 0 || h == 0 {
		return format.Header{}, format.ErrNoPixels
	}
	return format.Header{MediaType: format.GIF, Width: w, Height: h, Depth: 8}, nil
}

func le16(b []byte) int { return int(binary.LittleEndian.Uint16(b)) }

// CountFrames adds a file's frames to f, and widens f's size to enclose them.
func CountFrames(data []byte, f *format.Frames) error {
	_, err := eachFrame(data, func(next frame) error {
		f.Add(next.bounds.Dx(), next.bounds.Dy())
		f.Width, f.Height = max(f.Width, next.bounds.Max.X), max(f.Height, next.bounds.Max.Y)
		return nil
	})
	return err
}

type frame struct {
	bounds      image.Rectangle
	interlaced  bool
	palette     []byte // its own, or else the file's; it may be empty
	transparent int    // an index in the palette, or -1
	codeSize    uint   // the LZW minimum code size
	blocks      []byte // whole sub-blocks, ending with the empty one
}

func eachFrame(data []byte, visit func(frame) error) (end int, err error) {
	return eachBlock(data, visit, func(int, int) {})
}

// eachBlock checks the block structure, and returns the offset after the trailer
// byte. That byte must be there: nothing else tells a whole file from one cut
// between two frames.
func eachBlock(data []byte, visit func(frame) error, visitExtension func(from, to int)) (end int, err error) {
	const extension, descriptor, trailer = 0x21, 0x2c, 0x3b
	seen, transparent := false, -1
	for at := headerEnd + paletteLen(data[10]); at < len(data); {
		switch data[at] {
		case trailer:
			if !seen {
				return 0, format.ErrNoImage
			}
			return at + 1, nil
		case extension:
			if at+2 < len(data) && badExtension(data[at+1], data[at+2]) {
				return 0, errors.New("an extension's header has the wrong size")
			}
			// A graphic control extension may make one colour of the next frame transparent.
			if format.HasAt(data, at, "\x21\xf9\x04") && at+6 < len(data) && data[at+3]&1 != 0 {
				transparent = int(data[at+6])
			}
			from := at
			at = skipBlocks(data, at+2)
			visitExtension(from, at)
		case descriptor:
			var f frame
			if f, at, err = readFrame(data, at); err != nil {
				return 0, err
			}
			f.transparent, transparent, seen = transparent, -1, true
			if err := visit(f); err != nil {
				return 0, err
			}
		case 0: // Some encoders end a block twice, and browsers read on.
			at++
		default:
			return 0, fmt.Errorf("it has an unknown block of type %#02x at byte %d", data[at], at)
		}
	}
	return 0, errors.New("it ends before its trailer")
}

// readFrame reads the frame whose descriptor is at an offset, and returns the
// offset after it.
func readFrame(data []byte, at int) (f frame, end int, err error) {
	const descriptorLen, flagInterlaced = 10, 0x40
	d := data[at:]
	if len(d) < descriptorLen {
		return f, 0, format.ErrCutData
	}
	start := at + descriptorLen + paletteLen(d[9]) + 1
	if end = skipBlocks(data, start); end > len(data) {
		return f, 0, format.ErrCutData
	}
	f = frame{
		bounds:     image.Rect(0, 0, le16(d[5:]), le16(d[7:])).Add(image.Pt(le16(d[1:]), le16(d[3:]))),
		interlaced: d[9]&flagInterlaced != 0,
		palette:    d[descriptorLen:][:paletteLen(d[9])],
		codeSize:   uint(data[start-1]),
		blocks:     data[start:end],
	}
	if len(f.palette) == 0 {
		f.palette = data[headerEnd:][:paletteLen(data[10])]
	}
	if f.bounds.Empty() {
		return f, 0, errors.New("a frame's width or height is zero")
	}
	return f, end, nil
}

// badExtension reports whether an extension's first size is one that leaves
// decoders in disagreement on where it ends.
func badExtension(label, size byte) bool {
	const plainText, application = 0x01, 0xff
	return label == plainText && size != 12 || label == application && size == 0
}

func paletteLen(flags byte) int {
	if flags&0x80 == 0 {
		return 0
	}
	return 6 << (flags & 7)
}

// skipBlocks returns the offset after the empty sub-block, which is beyond
// len(data) if there is none.
func skipBlocks(data []byte, at int) int {
	for at < len(data) && data[at] != 0 {
		at += 1 + int(data[at])
	}
	return at + 1
}
