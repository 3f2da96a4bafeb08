package jpegfile

import (
	"bytes"
	"slices"
)

// Some phones and webcams write every block of a picture, and then no
// end-of-image marker. This file tells such a JPEG from one that was cut short.

// markedEnd returns the offset after the end-of-image marker. It decodes
// nothing, and fails if it first meets a marker that has no place in an image.
func markedEnd(data []byte) (end int, ok bool) {
	for rest := data[2:]; ; {
		marker, _, after, err := cutSegment(rest)
		switch {
		case err != nil:
			return 0, false
		case marker == markerEOI:
			return len(data) - len(after), true
		case !isIgnored(marker) && !startsFrame(marker) && !slices.Contains([]byte{markerSOS, markerDHT, markerDQT, markerDRI}, marker):
			return 0, false
		}
		rest = after
	}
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

// lacksOnlyEOI reports whether a file whose blocks were all read, and whose walk
// failed after that, is whole but for its end marker. Damaged data can also fill
// every block, so the last one must end as an encoder would have ended it.
func (w *walker) lacksOnlyEOI(data []byte) bool {
	if _, ok := markedEnd(data); ok {
		return false // it has the marker, so its fault is another
	}
	last, rest := w.afterLastBlock()
	if padding := byte(1)<<(-w.lastBits&7) - 1; last&padding != padding {
		return false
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
