package pngfile

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
)

// The filter types, one of which begins each row.
const filterNone, filterSub, filterUp, filterAverage, filterPaeth = 0, 1, 2, 3, 4

// A rowReader holds two rows of a PNG in RGB or RGBA that is not interlaced.
// Decoded whole, a file of a few hundred kilobytes could take a gigabyte.
type rowReader struct {
	inflated           io.Reader
	sampleLen, samples int     // bytes in a sample, and samples in a pixel
	next               int     // the number of the row that inflated is at
	row, above         []uint8 // each begins with its filter type
	line               []uint8 // the row in 8 bits, premultiplied
	err                error
}

// newRowReader takes a zlib stream. It passes over the stream's header and ignores
// its checksum, both of which validation has checked.
func newRowReader(stream io.Reader, width, sampleLen, samples int) *rowReader {
	buffered, rowLen := bufio.NewReaderSize(stream, 32<<10), 1+sampleLen*samples*width
	_, err := buffered.Discard(2)
	return &rowReader{
		inflated: flate.NewReader(buffered), sampleLen: sampleLen, samples: samples, err: err,
		row: make([]uint8, rowLen), above: make([]uint8, rowLen), line: make([]uint8, samples*width),
	}
}

// at returns row y in 8-bit samples. It cannot go back to an earlier row. After
// an error, which it leaves in r.err, its rows mean nothing.
func (r *rowReader) at(y int) []uint8 {
	for ; r.err == nil && r.next <= y; r.next++ {
		r.row, r.above = r.above, r.row
		if _, r.err = io.ReadFull(r.inflated, r.row); r.err == nil {
			r.err = unfilter(r.row[0], r.row[1:], r.above[1:], r.samples*r.sampleLen)
		}
	}
	if r.sampleLen == 1 {
		copy(r.line, r.row[1:])
	} else {
		for i := range r.line {
			r.line[i] = r.row[1+2*i] // the high byte
		}
	}
	if r.samples == 4 {
		premultiply(r.line)
	}
	return r.line
}

func premultiply(row []uint8) {
	for ; len(row) >= 4; row = row[4:] {
		if a := uint32(row[3]); a != 255 {
			row[0], row[1], row[2] = uint8(uint32(row[0])*a/255), uint8(uint32(row[1])*a/255), uint8(uint32(row[2])*a/255)
		}
	}
}

// unfilter undoes a row's filter in place. A pixel is step bytes.
func unfilter(filter uint8, row, above []uint8, step int) error {
	switch filter {
	case filterNone:
	case filterSub:
		for i := step; i < len(row); i++ {
			row[i] += row[i-step]
		}
	case filterUp:
		for i, v := range above {
			row[i] += v
		}
	case filterAverage:
		for i := range step {
			row[i] += above[i] / 2
		}
		for i := step; i < len(row); i++ {
			row[i] += uint8((int(row[i-step]) + int(above[i])) / 2)
		}
	case filterPaeth:
		for i := range step {
			row[i] += above[i]
		}
		for i := step; i < len(row); i++ {
			row[i] += nearest(int(row[i-step]), int(above[i]), int(above[i-step]))
		}
	default:
		return errors.New("unknown filter")
	}
	return nil
}

// nearest returns the neighbour closest to left + top - corner.
func nearest(left, top, corner int) uint8 {
	across, down := top-corner, left-corner
	fromLeft, fromTop, fromCorner := max(across, -across), max(down, -down), max(across+down, -across-down)
	switch {
	case fromLeft <= fromTop && fromLeft <= fromCorner:
		return uint8(left)
	case fromTop <= fromCorner:
		return uint8(top)
	}
	return uint8(corner)
}
