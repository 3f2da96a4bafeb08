package jpegfile

import (
	"context"
	"iter"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
)

// profilePrefix begins each piece of an ICC profile. The piece's number and the
// count of pieces follow it.
const profilePrefix = "ICC_PROFILE\x00"

// Parts splits a file that has passed [Validate]. If the file has no end marker,
// finding its end takes another walk, with memory from mem.
func Parts(ctx context.Context, data []byte, mem *budget.Budget) (iter.Seq[format.Part], error) {
	end, marked := markedEnd(data)
	if !marked {
		w := walker{memory: mem}
		if err := w.walk(ctx, data); err != nil {
			return nil, err
		}
		_, rest := w.afterLastBlock()
		end = len(data) - len(rest)
	}
	return func(yield func(format.Part) bool) {
		done := 0
		for marker, body, rest, err := cutSegment(data[:end]); err == nil; marker, body, rest, err = cutSegment(rest) {
			if kind, content := classify(marker, body); kind != format.Picture {
				start := end - len(rest) - len(body) - 4
				if !yield(format.Part{Raw: data[done:start]}) || !yield(format.Part{Kind: kind, Raw: data[start : end-len(rest)], Body: content}) {
					return
				}
				done = end - len(rest)
			}
		}
		if !yield(format.Part{Raw: data[done:end]}) || !marked && !yield(format.Part{Kind: format.Missing, Raw: []byte{0xff, markerEOI}}) {
			return
		}
		if end < len(data) {
			yield(format.Part{Kind: format.Trailer, Raw: data[end:]})
		}
	}, nil
}

// WrapEXIF returns the segment that holds a TIFF structure.
func WrapEXIF(tiff []byte) []byte {
	return appendSegment(nil, markerAPP1, []byte(format.EXIFPrefix), tiff)
}

func classify(marker byte, body []byte) (kind format.Kind, content []byte) {
	switch {
	case marker == markerAPP1 && format.HasAt(body, 0, format.EXIFPrefix):
		return format.EXIF, body[len(format.EXIFPrefix):]
	case marker == markerAPP2 && format.HasAt(body, 0, profilePrefix) && len(body) >= len(profilePrefix)+2:
		return format.Profile, body[len(profilePrefix)+2:]
	case marker == markerAPP2 && format.HasAt(body, 0, "MPF\x00"):
		return format.Index, nil
	case markerAPP1 <= marker && marker <= markerAPP15 && marker != markerAPP14: // APP0 and APP14 say what the colours are
		return format.Text, body
	}
	return format.Picture, nil
}
