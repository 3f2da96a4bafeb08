// Package format holds what the four image formats have in common: their media
// types, what their headers say, the form of an opened file, and common faults.
//
// Each folder below it holds the only parser of one format, which both checking
// and fitting use. A parser's error is a clause for users, such as "it ends
// inside its image data", and never quotes the file's bytes unescaped.
//
// Of Pannier's packages it imports only raster.
package format

import (
	"errors"
	"image"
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

// HasAt reports whether data holds text at an offset.
func HasAt(data []byte, offset int, text string) bool {
	return len(data) >= offset+len(text) && string(data[offset:offset+len(text)]) == text
}

// CeilDiv divides a by b and rounds up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
