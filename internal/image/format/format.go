// Package format holds what the four image formats have in common: their media
// types, what their headers say, the parts of a file, and common faults.
//
// Each folder below it holds the only parser of one format, which both checking
// and fitting use. A parser's error is a clause for users, such as "it ends
// inside its image data", and never quotes the file's bytes unescaped.
//
// It imports no other package of Pannier.
package format

import (
	"errors"
	"image"
	"iter"
)

// The media types of the four formats.
const (
	PNG  = "image/png"
	JPEG = "image/jpeg"
	GIF  = "image/gif"
	WebP = "image/webp"
)

// ErrUnsupported is matched by the error for a legal variant of a format that
// common decoders do not read, such as 12-bit JPEG.
var ErrUnsupported = errors.New("few decoders read it")

// The faults that files of any format can have.
var (
	ErrCutHeader = errors.New("it ends inside its header")
	ErrCutData   = errors.New("it ends inside its image data")
	ErrShortData = errors.New("it has less image data than its size calls for")
	ErrBadCode   = errors.New("its image data holds an impossible code")
	ErrNoPixels  = errors.New("its width or height is zero")
	ErrNoImage   = errors.New("it has no image data")
)

// A Header is what a file says of itself before its image data.
type Header struct {
	MediaType     string
	Width, Height int  // as stored: before EXIF rotation, and the canvas of an animation
	Depth         int  // bits in a sample: 1 to 16 for PNG, else 8
	CMYK          bool // a JPEG with four components
}

// Size returns the width and height.
func (h Header) Size() image.Point { return image.Pt(h.Width, h.Height) }

// Frames sums up the frames of a file. A still has one.
type Frames struct {
	Count  int
	Pixels int64 // the sum of the frames' own areas

	// Width and Height enclose the canvas and all frames. Only a GIF may
	// have frames that reach outside its canvas.
	Width, Height int
}

// Add counts one more frame of w by h pixels.
func (f *Frames) Add(w, h int) {
	f.Count++
	f.Pixels += min(int64(w)*int64(h), 1<<62-f.Pixels)
}

// A Part is a stretch of a file that can be kept or left out as a whole. Each
// format can split a file into parts, and join some of them into a valid file.
type Part struct {
	Kind Kind
	Raw  []byte // as it stands in the file
	Body []byte // for EXIF, Text and Profile: the content, unwrapped and decompressed
}

// A Kind says what a [Part] holds.
type Kind int

// The kinds of part.
const (
	Picture Kind = iota // image data, and anything that no other kind describes
	EXIF                // a TIFF structure of camera tags
	Text                // XMP or other written metadata
	Profile             // an ICC colour profile, or the next piece of one
	Index               // a list of the further images in the trailer
	Trailer             // bytes after the image's end, such as a motion photo's video
	Damaged             // a part that fails its checksum, and that the picture does not need
	Missing             // bytes that the file lacks, and that strict decoders require
)

// EXIFPrefix begins the EXIF data of a JPEG. Some writers copy it into other formats.
const EXIFPrefix = "Exif\x00\x00"

// Concat joins the bytes of parts.
func Concat(parts iter.Seq[Part]) []byte {
	var out []byte
	for part := range parts {
		out = append(out, part.Raw...)
	}
	return out
}

// HasAt reports whether data holds text at an offset.
func HasAt(data []byte, offset int, text string) bool {
	return len(data) >= offset+len(text) && string(data[offset:offset+len(text)]) == text
}

// CeilDiv divides a by b and rounds up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
