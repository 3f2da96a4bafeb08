package jpegfile

import "image"

// A plane receives some rows of blocks of one component, and turns each block
// into side x side samples. A side below 8 needs only the block's side x side
// lowest frequencies, and leaving out the others is a sharp way to scale down.
type plane struct {
	side     int         // 1, 2, 4 or 8
	keep     int         // how many of a block's first coefficients include those frequencies
	firstRow int         // of the component's blocks
	blocks   image.Point // how many the plane has

	factors [64]int64 // what each coefficient is multiplied by, in fixed point
	lastDC  int16     // a DC value is coded as its difference from the last

	samples []uint8
	// coefficients holds keep values for each block of a progressive file, whose
	// blocks are not complete before its last scan.
	coefficients []int16
}

// index returns the index of the component's block (x, y), or -1 if the plane
// does not have it.
func (p *plane) index(x, y int) int {
	if y -= p.firstRow; x >= p.blocks.X || y < 0 || y >= p.blocks.Y {
		return -1
	}
	return y*p.blocks.X + x
}

// block returns a block's coefficients, or nil for an index that is out of range.
func (p *plane) block(index int) []int16 {
	if index < 0 || index*p.keep >= len(p.coefficients) {
		return nil
	}
	return p.coefficients[index*p.keep:][:p.keep]
}

// setQuantization takes a table as DQT holds it.
func (p *plane) setQuantization(table []byte) {
	for v, row := range zigzag {
		for u, k := range row {
			q := int64(table[k])
			if len(table) == 128 {
				q = int64(be16(table[2*k:]))
			}
			if p.factors[k] = q << fixedBits; p.side == 8 {
				p.factors[k] = q * times(dctScale[u], dctScale[v])
			}
		}
	}
}

// transform stores the samples of the block at an index, unless that is -1.
func (p *plane) transform(index int, coefficients []int16) {
	if index < 0 {
		return
	}
	y, stride := int(uint32(index)/uint32(p.blocks.X)), p.blocks.X*p.side
	out := p.samples[(y*stride+index-y*p.blocks.X)*p.side:]
	switch p.side {
	case 1:
		out[0] = toSample(int64(coefficients[0]) * p.factors[0])
	case 2:
		inverse2x2(out, stride, coefficients, &p.factors)
	case 4:
		inverse4x4(out, stride, coefficients, &p.factors)
	default:
		inverse8x8(out, stride, (*[64]int16)(coefficients), &p.factors)
	}
}
