package jpegfile

import (
	"bytes"
	"context"
	"slices"

	"github.com/pannier/pannier/internal/base/budget"
)

// Some phones and webcams write every block of a picture, and then stray bytes or
// no end-of-image marker. This file tells such a JPEG from a damaged one.

// WithoutStrayBytes returns a file that has passed [Validate] without the bytes
// between its last block and its end marker. It returns nil if there are only a
// few, which decoders tolerate, or if ctx ends.
func WithoutStrayBytes(ctx context.Context, data []byte, mem *budget.Budget) []byte {
	w := walker{memory: mem}
	end, marked := markedEnd(data)
	if !marked || w.walk(ctx, data) != nil || !w.hasStrayBytes {
		return nil
	}
	_, rest := w.afterLastBlock()
	return slices.Concat(data[:len(data)-len(rest)], data[end-2:])
}

// markedEnd returns the offset after the end-of-image marker. It decodes
// nothing, and fails if it first meets a marker that has no place in an image.
func markedEnd(data []byte) (end int, ok bool) {
	for s := range segments(data) {
		if !isIgnored(s.marker) && !startsFrame(s.marker) && !slices.Contains([]byte{markerSOS, markerDHT, markerDQT, markerDRI}, s.marker) {
			return s.end, s.marker == markerEOI
		}
	}
	return 0, false
}

// hasEveryBit reports whether the scans so far leave nothing for another to give.
func (w *walker) hasEveryBit() bool {
	for _, coded := range w.coded[:w.frame.count] {
		if bytes.Count(coded[:], []byte{1}) != len(coded) {
			return false
		}
	}
	return true
}

// afterLastBlock returns the last byte of the image data, and what follows it.
func (w *walker) afterLastBlock() (last byte, rest []byte) {
	rest = w.lastInterval
	for range (w.lastBits + 7) / 8 {
		if last, rest = rest[0], rest[1:]; last == 0xff {
			rest = skipFill(rest)[1:] // its stuffed zero
		}
	}
	return last, rest
}

// holdsMoreUnits reports whether the last interval of a sequential file goes on
// after its units with further ones, which end exactly where the data does. Such
// bytes are not stray: the header's size is wrong, or damage has added blocks.
func (w *walker) holdsMoreUnits(ctx context.Context, unit []unitBlock, units int) bool {
	b := &w.bits
	if w.frame.progressive || b.start(ctx, w.lastInterval) != nil {
		return false
	}
	for n := 1; b.skipUnit(unit) && b.ready(ctx) == nil; n++ {
		if left := b.end - b.pos; n >= units && b.atMarker && left < 8 && b.window(b.pos)>>(64-left) == 1<<left-1 {
			return true
		}
	}
	return false
}

// isWhole reports whether a file whose blocks were all read, and whose walk failed
// after that, has only stray bytes or lacks only its end marker. Damaged data can
// also fill every block, so the last one must end as an encoder would have ended it.
func (w *walker) isWhole(data []byte) bool {
	last, rest := w.afterLastBlock()
	if padding := byte(1)<<(-w.lastBits&7) - 1; last&padding != padding {
		return false
	}
	if _, marked := markedEnd(data); marked {
		return w.hasStrayBytes
	}
	// An unfinished download may be filled up with zeros, which decode as blocks.
	if last == 0 && len(rest) > 0 && len(bytes.TrimLeft(rest, "\x00")) == 0 {
		return false
	}
	// A long series of stuffed bytes is more image data, and not a trailer.
	for range maxStray {
		_, after, found := bytes.Cut(rest, []byte{0xff})
		if !found || !bytes.HasPrefix(after, []byte{0}) {
			return true
		}
		rest = after
	}
	return false
}
