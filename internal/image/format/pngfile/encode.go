package pngfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/pannier/pannier/internal/image/raster"
)

// compressionLevel is low, since higher ones take up to twice as long on a
// scaled screenshot, and save only 2% of it.
const compressionLevel = 3

// Encode writes a PNG of an RGB image whose rows can be read more than once, with
// an ICC profile unless that is empty.
func Encode(w io.Writer, m raster.Image, profile []byte) error {
	colorType, palette, row := codeRows(m)
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(m.Size.X)), uint32(m.Size.Y))
	head := appendChunk([]byte(Signature), "IHDR", append(header, 8, colorType, 0, 0, 0))
	if len(profile) > 0 {
		body := bytes.NewBufferString("ICC profile\x00\x00")
		if err := deflate(body, 1, func(int) []byte { return profile }); err != nil {
			return err
		}
		head = appendChunk(head, "iCCP", body.Bytes())
	}
	if colorType == indexed {
		head = appendChunk(head, "PLTE", palette)
	}
	if _, err := w.Write(head); err != nil {
		return err
	}
	compressed := bufio.NewWriterSize(dataChunks{w}, 64<<10)
	if err := cmp.Or(deflate(compressed, m.Size.Y, row), compressed.Flush()); err != nil {
		return err
	}
	_, err := w.Write(appendChunk(nil, "IEND", nil))
	return err
}

// deflate writes count pieces as one zlib stream.
func deflate(w io.Writer, count int, piece func(i int) []byte) error {
	z, err := zlib.NewWriterLevel(w, compressionLevel)
	for i := 0; i < count && err == nil; i++ {
		_, err = z.Write(piece(i))
	}
	if err != nil {
		return err
	}
	return z.Close()
}

// dataChunks writes each piece that it is given as an IDAT chunk.
type dataChunks struct{ w io.Writer }

func (d dataChunks) Write(p []byte) (int, error) {
	_, err := d.w.Write(appendChunk(nil, "IDAT", p))
	return len(p), err
}

// codeRows chooses how m is stored, and returns the rows in that form. They must
// be read from the top down.
//
// A picture of at most 256 colours is stored as indexes in a palette, at a third
// of the size. Any other gives each row as its difference from the one above. On
// screenshots that is within a few percent of the best filter, and far quicker
// than trying all five as Go's encoder does.
func codeRows(m raster.Image) (colorType byte, colors []byte, row func(y int) []byte) {
	pixels, out := m.Layers[0].Row, make([]byte, 1+3*m.Size.X)
	p, fits := palette{indexOf: map[[3]uint8]uint8{}}, true
	for y := 0; y < m.Size.Y && fits; y++ {
		fits = p.index(out, pixels(y))
	}
	if fits {
		return indexed, p.colors, func(y int) []byte {
			out[0] = filterNone
			p.index(out[1:], pixels(y))
			return out[:1+m.Size.X]
		}
	}
	above := make([]byte, 3*m.Size.X)
	return rgb, nil, func(y int) []byte {
		out[0] = filterUp
		for i, v := range pixels(y) {
			out[1+i], above[i] = v-above[i], v
		}
		return out
	}
}

// A palette lists colours in the order in which they were met.
type palette struct {
	colors  []byte // as PLTE holds them
	indexOf map[[3]uint8]uint8
}

// index stores the index of each pixel of a row in out, and adds new colours to
// the palette. It returns false at the 257th colour.
func (p *palette) index(out, row []uint8) bool {
	for x := range len(row) / 3 {
		color := [3]uint8(row[3*x:])
		if x > 0 && color == [3]uint8(row[3*x-3:]) { // a run needs only one look-up
			out[x] = out[x-1]
			continue
		}
		index, known := p.indexOf[color]
		if !known {
			if len(p.indexOf) == 256 {
				return false
			}
			index = uint8(len(p.indexOf))
			p.indexOf[color], p.colors = index, append(p.colors, color[:]...)
		}
		out[x] = index
	}
	return true
}
