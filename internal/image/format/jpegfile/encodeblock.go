package jpegfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/bits"

	"github.com/pannier/pannier/internal/image/raster"
)

// A layerEncoder codes the blocks of one component.
type layerEncoder struct {
	layer  raster.Layer
	blocks int           // along each side of a unit: 1 or 2
	rows   [2][8][]uint8 // the samples of one row of units

	quantization [64]uint8 // in zigzag order
	reciprocals  [64]int64 // multiplying by one quantises a result of forward8x8
	dc, ac       [256]code // by symbol
	lastDC       int32
}

// A code is a Huffman code in its low bits.
type code struct{ bits, length uint16 }

const reciprocalBits = 40

// newLayerEncoder uses the standard tables of a number: 0 for luma, 1 for chroma.
func newLayerEncoder(layer raster.Layer, tables, quality int) *layerEncoder {
	e := &layerEncoder{layer: layer, blocks: 1}
	for v, row := range zigzag {
		for u, k := range row {
			q := max((int64(standardQuantization[tables][v][u])*int64(200-2*quality)+50)/100, 1)
			e.quantization[k] = uint8(q)
			e.reciprocals[k] = 1 << (reciprocalBits + fixedBits - forwardBits) / (8 * q * times(dctScale[u], dctScale[v]))
		}
	}
	var standard walker
	_ = standard.defineHuffman([]byte(standardHuffmanTables)) // it is well formed
	e.dc, e.ac = codesOf(standard.huffman[0][tables]), codesOf(standard.huffman[1][tables])
	return e
}

// codesOf takes a table as DHT holds it: 16 counts, then the symbols.
func codesOf(spec []byte) (codes [256]code) {
	next, symbols := uint16(0), spec[16:]
	for i, count := range spec[:16] {
		for _, symbol := range symbols[:count] {
			codes[symbol] = code{next, uint16(i + 1)}
			next++
		}
		next, symbols = next<<1, symbols[count:]
	}
	return codes
}

// loadRows reads row y of the units. It fills the last units by repeating the
// layer's last column and row.
func (e *layerEncoder) loadRows(y, across int) {
	side := 8 * e.blocks
	for i := range side {
		row := &e.rows[i/8][i%8]
		*row = append((*row)[:0], e.layer.Row(min(y*side+i, e.layer.Bounds.Max.Y-1))...)
		for last := (*row)[len(*row)-1]; len(*row) < across*side; {
			*row = append(*row, last)
		}
	}
}

func (e *layerEncoder) encodeBlock(out *bitWriter, rows *[8][]uint8, x int) {
	var block [64]int64
	forward8x8(&block, rows, x)
	var nonzero uint64
	for k := 63; k >= 0; k-- {
		v := (block[k]*e.reciprocals[k] + 1<<(reciprocalBits-1)) >> reciprocalBits
		block[k], nonzero = v, nonzero<<1|uint64(v|-v)>>63
	}
	out.put(&e.dc, 0, int32(block[0])-e.lastDC)
	e.lastDC = int32(block[0])
	next := 1
	for nonzero &^= 1; nonzero != 0; nonzero &= nonzero - 1 {
		k := bits.TrailingZeros64(nonzero)
		zeros := k - next
		for ; zeros > 15; zeros -= 16 {
			out.put(&e.ac, 15, 0)
		}
		out.put(&e.ac, zeros, int32(block[k&63]))
		next = k + 1
	}
	if next < 64 {
		out.put(&e.ac, 0, 0) // the end of the block
	}
}

// A bitWriter gathers entropy-coded data, and stuffs its bytes when it is flushed.
type bitWriter struct {
	data, stuffed []byte
	pending       uint64 // its low count bits are not yet in data
	count         uint
}

// put writes the symbol for a run of zeros and a value's size, and then the value.
func (b *bitWriter) put(codes *[256]code, zeros int, value int32) {
	sign := value >> 31
	size := uint(bits.Len32(uint32(value ^ sign - sign)))
	c := codes[uint8(zeros<<4)|uint8(size)]
	length := uint(c.length) + size
	b.pending = b.pending<<(length&63) | uint64(c.bits)<<(size&63) | uint64(value+sign)&(1<<(size&63)-1)
	if b.count += length; b.count >= 32 {
		b.count -= 32
		b.data = binary.BigEndian.AppendUint32(b.data, uint32(b.pending>>(b.count&63)))
	}
}

// flush writes the data so far. At the end it pads the last byte with ones.
func (b *bitWriter) flush(w io.Writer, end bool) error {
	if end {
		last := b.pending<<(64-b.count) | math.MaxUint64>>b.count
		b.data = append(b.data, binary.BigEndian.AppendUint64(nil, last)[:(b.count+7)/8]...)
	}
	for piece := range bytes.SplitAfterSeq(b.data, []byte{0xff}) {
		b.stuffed = append(b.stuffed, piece...)
		if bytes.HasSuffix(piece, []byte{0xff}) {
			b.stuffed = append(b.stuffed, 0)
		}
	}
	_, err := w.Write(b.stuffed)
	b.data, b.stuffed = b.data[:0], b.stuffed[:0]
	return err
}
