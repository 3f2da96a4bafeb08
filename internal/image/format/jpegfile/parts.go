package jpegfile

import "github.com/pannier/pannier/internal/image/format"

// profilePrefix begins each piece of an ICC profile. The piece's number and the
// count of pieces follow it.
const profilePrefix = "ICC_PROFILE\x00"

// eachPart visits the application segments of a file that has no trailer.
func eachPart(data []byte, visit func(format.Part)) {
	for s := range segments(data) {
		if kind, body := classify(s.marker, s.body); kind != format.Other {
			visit(format.Part{Kind: kind, From: s.end - len(s.body) - 4, To: s.end, Body: body})
		}
	}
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
	return format.Other, nil
}
