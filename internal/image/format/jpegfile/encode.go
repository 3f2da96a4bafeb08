package jpegfile

import (
	"encoding/binary"
	"image"
	"io"
	"math"
	"slices"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// MaxSide is the most pixels on a side that libjpeg reads.
const MaxSide = 65500

// standardQuantization holds the tables of annex K.1 of T.81, for luma and for
// chroma. They stand for quality 50.
var standardQuantization = [2][8][8]uint8{{
	{16, 11, 10, 16, 24, 40, 51, 61},
	{12, 12, 14, 19, 26, 58, 60, 55},
	{14, 13, 16, 24, 40, 57, 69, 56},
	{14, 17, 22, 29, 51, 87, 80, 62},
	{18, 22, 37, 56, 68, 109, 103, 77},
	{24, 35, 55, 64, 81, 104, 113, 92},
	{49, 64, 78, 87, 103, 121, 120, 101},
	{72, 92, 95, 98, 112, 100, 103, 99},
}, {
	{17, 18, 24, 47, 99, 99, 99, 99},
	{18, 21, 26, 66, 99, 99, 99, 99},
	{24, 26, 56, 99, 99, 99, 99, 99},
	{47, 66, 99, 99, 99, 99, 99, 99},
	{99, 99, 99, 99, 99, 99, 99, 99},
	{99, 99, 99, 99, 99, 99, 99, 99},
	{99, 99, 99, 99, 99, 99, 99, 99},
	{99, 99, 99, 99, 99, 99, 99, 99},
}}

// Encode writes a baseline JPEG of an image from [raster.Image.ForJPEG], with an
// ICC profile unless that is empty. Quality runs from 50 to 100, and means what it
// does to libjpeg.
func Encode(w io.Writer, m raster.Image, quality int, profile []byte) error {
	encoders := make([]*layerEncoder, len(m.Layers))
	for i, layer := range m.Layers {
		encoders[i] = newLayerEncoder(layer, min(i, 1), quality)
	}
	if m.Colors == raster.YCbCr {
		encoders[0].blocks = 2
	}
	if _, err := w.Write(headers(m.Size, encoders, profile)); err != nil {
		return err
	}
	var out bitWriter
	unitSide := 8 * encoders[0].blocks
	across, down := format.CeilDiv(m.Size.X, unitSide), format.CeilDiv(m.Size.Y, unitSide)
	for y := range down {
		for _, e := range encoders {
			e.loadRows(y, across)
		}
		for x := range across {
			for _, e := range encoders {
				for i := range e.blocks * e.blocks {
					e.encodeBlock(&out, &e.rows[i/2], 8*(x*e.blocks+i%2))
				}
			}
		}
		if err := out.flush(w, y == down-1); err != nil {
			return err
		}
	}
	_, err := w.Write([]byte{0xff, markerEOI})
	return err
}

func appendSegment(out []byte, marker byte, body ...[]byte) []byte {
	joined := slices.Concat(body...)
	return append(binary.BigEndian.AppendUint16(append(out, 0xff, marker), uint16(2+len(joined))), joined...)
}

// headers returns all that comes before the image data.
func headers(size image.Point, encoders []*layerEncoder, profile []byte) []byte {
	out := appendSegment([]byte{0xff, markerSOI}, markerAPP0, []byte("JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"))
	pieces := slices.Collect(slices.Chunk(profile, math.MaxUint16-4-len(profilePrefix)))
	for i, piece := range pieces {
		out = appendSegment(out, markerAPP2, []byte(profilePrefix), []byte{byte(1 + i), byte(len(pieces))}, piece)
	}
	count := byte(len(encoders))
	frame, scan := []byte{8, byte(size.Y >> 8), byte(size.Y), byte(size.X >> 8), byte(size.X), count}, []byte{count}
	for i, e := range encoders {
		id, tables := byte(1+i), byte(min(i, 1))
		frame, scan = append(frame, id, 0x11*byte(e.blocks), tables), append(scan, id, 0x11*tables)
		if i < 2 {
			out = appendSegment(out, markerDQT, []byte{tables}, e.quantization[:])
		}
	}
	out = appendSegment(out, markerSOF0, frame)
	out = appendSegment(out, markerDHT, []byte(standardHuffmanTables))
	return appendSegment(out, markerSOS, scan, []byte{0, 63, 0})
}
