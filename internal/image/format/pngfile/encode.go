package pngfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"iter"
	"slices"

	"github.com/klauspost/compress/zlib"

	"github.com/pannier/pannier/internal/image/raster"
)

// compressionLevel is low, since higher ones take up to twice as long on a
// scaled screenshot, and save only 2% of it.
const compressionLevel = 3

// Encode writes a PNG of an RGB image whose rows can be read more than once, with
// an ICC profile unless that is empty. Go's own encoder tries five filters on
// every row, and at its fastest takes more than twice as long.
func Encode(w io.Writer, m raster.Image, profile []byte) error {
	palette := paletteOf(m)
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(m.Size.X)), uint32(m.Size.Y))
	colorType := byte(rgb)
	if palette != nil {
		colorType = indexed
	}
	head := appendChunk([]byte(Signature), "IHDR", append(header, 8, colorType, 0, 0, 0))
	if len(profile) > 0 {
		body := bytes.NewBufferString("ICC profile\x00\x00")
		if err := deflate(body, slices.Values([][]byte{profile})); err != nil {
			return err
		}
		head = appendChunk(head, "iCCP", body.Bytes())
	}
	rows := filteredRows(m)
	if palette != nil {
		head, rows = appendChunk(head, "PLTE", palette.colors), palette.indexedRows(m)
	}
	if _, err := w.Write(head); err != nil {
		return err
	}
	compressed := bufio.NewWriterSize(dataChunks{w}, 64<<10)
	if err := cmp.Or(deflate(compressed, rows), compressed.Flush()); err != nil {
		return err
	}
	_, err := w.Write(appendChunk(nil, "IEND", nil))
	return err
}

func deflate(w io.Writer, pieces iter.Seq[[]byte]) error {
	z, err := zlib.NewWriterLevel(w, compressionLevel)
	if err != nil {
		return err
	}
	for piece := range pieces {
		if _, err := z.Write(piece); err != nil {
			return err
		}
	}
	return z.Close()
}

// dataChunks writes each piece that it is given as an IDAT chunk.
type dataChunks struct{ w io.Writer }

func (d dataChunks) Write(p []byte) (int, error) {
	_, err := d.w.Write(appendChunk(nil, "IDAT", p))
	return len(p), err
}

// filteredRows gives each row as its difference from the one above. On
// screenshots that is within a few percent of the best filter.
func filteredRows(m raster.Image) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		out, above := make([]byte, 1+3*m.Size.X), make([]byte, 3*m.Size.X)
		for y := range m.Size.Y {
			row := m.Layers[0].Row(y)
			out[0] = filterUp
			for i, v := range row {
				out[1+i] = v - above[i]
			}
			if copy(above, row); !yield(out) {
				return
			}
		}
	}
}
