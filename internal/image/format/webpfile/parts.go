package webpfile

import (
	"encoding/binary"

	"github.com/pannier/pannier/internal/image/format"
)

var partKinds = map[string]format.Kind{"EXIF": format.EXIF, "XMP ": format.Text, "ICCP": format.Profile} //nolint:gocritic // a chunk's name is padded to four bytes

// eachPart visits the top-level chunks of a file that has no trailer, and whose
// lengths have been checked.
func eachPart(data []byte, visit func(format.Part)) {
	for from := firstChunk; from < len(data); {
		name, body, rest, _ := cutChunk(data[from:])
		to := len(data) - len(rest)
		visit(format.Part{Kind: partKinds[name], From: from, To: to, Body: body})
		from = to
	}
}

func appendChunk(out []byte, name string, body []byte) []byte {
	out = binary.LittleEndian.AppendUint32(append(out, name...), uint32(len(body)))
	return append(append(out, body...), "\x00"[:len(body)&1]...)
}

// mend makes a file's header agree with its chunks: it sets the length, and the
// flags that announce metadata.
func mend(data []byte) {
	binary.LittleEndian.PutUint32(data[4:], uint32(len(data)-8))
	if isExtended(data) {
		flags := map[format.Kind]byte{format.EXIF: flagEXIF, format.Text: flagXMP}
		data[flagsAt] &^= flagEXIF | flagXMP
		eachPart(data, func(part format.Part) { data[flagsAt] |= flags[part.Kind] })
	}
}
