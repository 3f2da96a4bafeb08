// Package imagecheck finds out whether a PNG, JPEG, GIF or WebP file is whole,
// by walking all of its compressed data without building pixels. It chooses the
// parser for a file, and turns a parser's panic into an error. Of Pannier's
// packages it imports only the formats and budget.
//
// In order of cost: [Sniff] names the format; [ReadHeader] gives the size, bit
// depth and whether the colours are CMYK; [CountFrames] tells an animation
// from a still; [Validate] walks everything.
package imagecheck

import (
	"context"
	"errors"
	"fmt"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/giffile"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/format/pngfile"
	"github.com/pannier/pannier/internal/image/format/webpfile"
)

// ErrPanic is matched by the error for a file that made its parser panic.
var ErrPanic = errors.New("its parser failed")

var errNotImage = errors.New("it is not a PNG, JPEG, GIF or WebP image")

// recoverAsError must be deferred. It makes a bug in a parser cost one image,
// and not the host's process. No parser starts a goroutine, so none escapes it.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w (%v)", ErrPanic, cause)
	}
}

// Sniff returns the media type whose signature data begins with, or "".
func Sniff(data []byte) string {
	switch {
	case format.HasAt(data, 0, pngfile.Signature):
		return format.PNG
	case format.HasAt(data, 0, "\xff\xd8\xff"):
		return format.JPEG
	case format.HasAt(data, 0, "GIF87a"), format.HasAt(data, 0, "GIF89a"):
		return format.GIF
	case format.HasAt(data, 0, "RIFF") && format.HasAt(data, 8, "WEBP"):
		return format.WebP
	}
	return ""
}

// ReadHeader reads no further than the image's size.
func ReadHeader(data []byte) (_ format.Header, err error) {
	defer recoverAsError(&err)
	switch Sniff(data) {
	case format.PNG:
		return pngfile.ReadHeader(data)
	case format.JPEG:
		return jpegfile.ReadHeader(data)
	case format.GIF:
		return giffile.ReadHeader(data)
	case format.WebP:
		return webpfile.ReadHeader(data)
	}
	return format.Header{}, errNotImage
}

// CountFrames steps over the file's blocks and decompresses nothing. With an
// error it returns the frames seen so far.
func CountFrames(data []byte) (f format.Frames, err error) {
	defer recoverAsError(&err)
	h, err := ReadHeader(data)
	if err != nil {
		return f, err
	}
	f.Width, f.Height = h.Width, h.Height
	switch h.MediaType {
	case format.PNG:
		err = pngfile.CountFrames(data, &f)
	case format.JPEG:
		f.Add(h.Width, h.Height)
	case format.GIF:
		err = giffile.CountFrames(data, &f)
	case format.WebP:
		err = webpfile.CountFrames(data, &f)
	}
	return f, err
}

// Validate returns an error if the file is truncated or structurally broken,
// or ctx's error if that ends first.
//
// Its time grows with the file's length and the pixels of [CountFrames], which
// the caller must have limited. Memory that grows with either comes from mem.
func Validate(ctx context.Context, data []byte, mem *budget.Budget) (err error) {
	defer recoverAsError(&err)
	h, err := ReadHeader(data)
	if err != nil {
		return err
	}
	switch h.MediaType {
	case format.PNG:
		return pngfile.Validate(ctx, data, h)
	case format.JPEG:
		return jpegfile.Validate(ctx, data, mem)
	case format.GIF:
		return giffile.Validate(ctx, data)
	default:
		return webpfile.Validate(ctx, data, mem)
	}
}
