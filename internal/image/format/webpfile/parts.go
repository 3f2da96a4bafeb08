package webpfile

import (
	"encoding/binary"
	"iter"

	"github.com/pannier/pannier/internal/image/format"
)

// Parts splits a file into its top-level chunks and whatever follows them.
func Parts(data []byte) (iter.Seq[format.Part], error) {
	if err := eachFrame(data, func(frame) error { return nil }); err != nil {
		return nil, err
	}
	end := 8 + int(binary.LittleEndian.Uint32(data[4:]))
	return func(yield func(format.Part) bool) {
		if !yield(format.Part{Raw: data[:firstChunk]}) {
			return
		}
		for chunks := data[firstChunk:end]; len(chunks) > 0; {
			name, body, rest, _ := cutChunk(chunks) // eachFrame has checked the lengths
			if !yield(format.Part{Kind: classify(name), Raw: chunks[:len(chunks)-len(rest)], Body: body}) {
				return
			}
			chunks = rest
		}
		if end < len(data) {
			yield(format.Part{Kind: format.Trailer, Raw: data[end:]})
		}
	}, nil
}

// WrapEXIF returns the chunk that holds a TIFF structure.
func WrapEXIF(tiff []byte) []byte { return appendChunk(nil, "EXIF", tiff) }

func appendChunk(out []byte, name string, body []byte) []byte {
	out = binary.LittleEndian.AppendUint32(append(out, name...), uint32(len(body)))
	return append(append(out, body...), "\x00"[:len(body)&1]...)
}

func classify(chunkName string) format.Kind {
	switch chunkName {
	case "EXIF":
		return format.EXIF
	case "XMP ":
		return format.Text
	case "ICCP":
		return format.Profile
	}
	return format.Picture
}

// Join makes a file of some of a file's parts, other than its trailer. It
// corrects the length, and the flags that announce metadata.
func Join(parts iter.Seq[format.Part]) []byte {
	out := format.Concat(parts)
	binary.LittleEndian.PutUint32(out[4:], uint32(len(out)-8))
	if isExtended(out) {
		flags := map[format.Kind]byte{format.EXIF: flagEXIF, format.Text: flagXMP}
		out[flagsAt] &^= flagEXIF | flagXMP
		for part := range parts {
			out[flagsAt] |= flags[part.Kind]
		}
	}
	return out
}
