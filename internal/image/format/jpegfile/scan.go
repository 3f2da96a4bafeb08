package jpegfile

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/pannier/pannier/internal/image/format"
)

var errBadScanHeader = errors.New("a scan header is malformed")

// A scan is a start-of-scan segment, ready to be walked. Its data is a series of
// minimum coded units, each of which holds the same few blocks.
type scan struct {
	components    []int // as indexes in the frame
	unit          []unitBlock
	units, across int   // in all, and in one row
	first, last   uint  // the band of coefficients that it gives
	high, low     uint8 // the bit position of the previous scan, or zero, and of this one

	// ended is how many of the next blocks have no symbols in this scan, because an
	// end-of-band symbol has ended them in advance.
	ended int
}

// A unitBlock describes one of the blocks of a unit.
type unitBlock struct {
	dc, ac *huffmanTable
	plane  *plane      // nil when only validating
	at, of image.Point // its place among its component's blocks in the unit, and their number
}

// index returns the block's index in its plane when it is part of unit n, or -1
// if the plane does not keep it.
func (s *scan) index(u *unitBlock, n int) int {
	y := int(uint32(n) / uint32(s.across))
	return u.plane.index((n-y*s.across)*u.of.X+u.at.X, y*u.of.Y+u.at.Y)
}

// scan walks the data after a start-of-scan segment and returns the rest.
func (w *walker) scan(ctx context.Context, header, data []byte) ([]byte, error) {
	if w.scans++; w.scans > maxScans {
		return nil, fmt.Errorf("it has more than %d scans", maxScans)
	}
	s, err := w.parseScan(header)
	if err == nil {
		err = w.recordProgress(s)
	}
	if err == nil && s.first > 0 {
		err = w.allocateNonzero(ctx)
	}
	if err != nil {
		return nil, err
	}
	interval := s.units
	if w.restartInterval > 0 {
		interval = w.restartInterval
	}
	for done, restarts := 0, 0; done < s.units; done += interval {
		if done > 0 {
			if data = skipFill(data); len(data) == 0 {
				return nil, format.ErrCutData
			}
			if data[0] != markerRST0+byte(restarts%8) {
				return nil, errors.New("a restart marker in its image data is missing or out of order")
			}
			data = data[1:]
			restarts++
		}
		if err := w.bits.start(ctx, data); err != nil {
			return nil, err
		}
		if err := w.walkInterval(ctx, &s, done, min(done+interval, s.units)); err != nil {
			return nil, err
		}
		last := done+interval >= s.units && w.hasEveryBit()
		if last {
			w.lastInterval, w.lastBits = data, w.bits.dropped+int64(w.bits.pos)
		}
		if data, err = w.bits.finish(ctx); err != nil {
			w.hasStrayBytes = last && errors.Is(err, errStrayBytes) && !w.holdsMoreUnits(ctx, s.unit, s.units-done)
			return nil, err
		}
	}
	return data, nil
}

// walkInterval reads the units from one restart marker to the next.
func (w *walker) walkInterval(ctx context.Context, s *scan, from, to int) error {
	for _, u := range s.unit {
		if u.plane != nil {
			u.plane.lastDC = 0
		}
	}
	b, nonzero := &w.bits, w.nonzero[s.components[0]]
	s.ended = 0
	for n := from; n < to; n++ {
		legal := true
		switch {
		case !w.frame.progressive && s.unit[0].plane == nil:
			legal = b.skipUnit(s.unit)
		case !w.frame.progressive:
			legal = b.decodeUnit(s, n)
		case s.first == 0 && s.high == 0:
			legal = b.firstDC(s, n)
		case s.first == 0:
			b.refineDC(s, n)
		case s.high == 0:
			legal = b.firstAC(s, s.kept(n), &nonzero[n])
			n += s.ended // those blocks take no bits
		default:
			legal = b.refineAC(s, s.kept(n), &nonzero[n])
		}
		if !legal {
			return b.broken()
		}
		if err := b.ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) parseScan(header []byte) (s scan, err error) {
	f := &w.frame
	if len(header) < 6 || len(header) != 4+2*int(header[0]) {
		return s, errBadScanHeader
	}
	count := int(header[0])
	// A sequential scan's band is ignored, since some phones write zeros there.
	if s.last = 63; f.progressive {
		band := header[1+2*count:]
		s.first, s.last, s.high, s.low = uint(band[0]), uint(band[1]), band[2]>>4, band[2]&15
		if s.first > s.last || s.last > 63 || s.first == 0 && s.last > 0 || s.first > 0 && count > 1 ||
			s.low > 13 || s.high != 0 && s.high != s.low+1 {
			return s, errBadScanHeader
		}
	}
	for selector := range slices.Chunk(header[1:1+2*count], 2) {
		// Some encoders give all components one id, and then order decides.
		c := 0
		for c < f.count && (f.components[c].id != selector[0] || slices.Contains(s.components, c)) {
			c++
		}
		if c == f.count {
			return s, errors.New("a scan names a colour component that the image lacks")
		}
		quant := w.quant[f.components[c].quantTable]
		if quant == nil {
			return s, errors.New("a quantisation table is missing")
		}
		block, err := w.buildTables(&s, len(s.components), selector[1])
		if err != nil {
			return s, err
		}
		s.components = append(s.components, c)
		// A component keeps the quantisation table that its first scan finds.
		if block.plane = w.planes[c]; block.plane != nil && w.coded[c][0] == 0 {
			block.plane.setQuantization(quant)
		}
		if block.of = image.Pt(f.components[c].h, f.components[c].v); count == 1 {
			block.of = image.Pt(1, 1)
		}
		for i := range block.of.X * block.of.Y {
			block.at = image.Pt(i%block.of.X, i/block.of.X)
			s.unit = append(s.unit, block)
		}
	}
	if count == 1 {
		s.units, s.across = f.blocks(s.components[0]), f.samples(s.components[0], 1).X
		return s, nil
	}
	if len(s.unit) > 10 {
		return s, errors.New("its sampling factors put more than ten blocks in a unit")
	}
	s.across = format.CeilDiv(f.width, 8*f.maxH)
	s.units = s.across * format.CeilDiv(f.height, 8*f.maxV)
	return s, nil
}

// buildTables builds, in the given slot, those of a component's two tables
// that the scan needs.
func (w *walker) buildTables(s *scan, slot int, ids byte) (unitBlock, error) {
	build := func(class, id byte, meaning symbolMeaning) error {
		if id > 3 {
			return errBadScanHeader
		}
		spec := w.huffman[class][id]
		// libjpeg refuses such a table even if no block uses the symbol.
		if class == 0 && len(spec) > 16 && slices.Max(spec[16:]) > 15 {
			return errors.New("a Huffman table has an impossible symbol")
		}
		return w.tables[class][slot].build(spec, meaning)
	}
	var err error
	switch {
	case !w.frame.progressive:
		if err = build(0, ids>>4, meaningDC); err == nil {
			err = build(1, ids&15, meaningSequentialAC)
		}
		if err == nil {
			w.tables[1][slot].buildStrides()
		}
	case s.first == 0 && s.high == 0:
		err = build(0, ids>>4, meaningDC)
	case s.first > 0 && s.high == 0:
		err = build(1, ids&15, meaningFirstAC)
	case s.first > 0:
		err = build(1, ids&15, meaningRefinedAC)
	}
	return unitBlock{dc: &w.tables[0][slot], ac: &w.tables[1][slot]}, err
}

// recordProgress checks that s takes up each coefficient where earlier scans left it.
func (w *walker) recordProgress(s scan) error {
	due := uint8(0)
	if s.high > 0 {
		due = s.high + 1
	}
	for _, c := range s.components {
		coded := &w.coded[c]
		for k := s.first; k <= s.last; k++ {
			if coded[k] != due || k > 0 && coded[0] == 0 {
				return errors.New("one of its scans is missing, repeated or out of order")
			}
			coded[k] = s.low + 1
		}
	}
	return nil
}
