package webpfile

import (
	"encoding/binary"
	"math/bits"
)

// A boolDecoder reads one partition of a lossy WebP (RFC 6386, section 7).
// Past the end it reads zeros and sets overrun, so that callers need only look
// now and then.
type boolDecoder struct {
	value   uint64
	span    uint64 // the RFC's range, less one
	spare   int    // bits of value below the eight being compared; negative if those are incomplete
	data    []byte
	overrun bool
}

func newBoolDecoder(data []byte) boolDecoder {
	return boolDecoder{span: 254, spare: -8, data: data}
}

func (d *boolDecoder) refill() {
	switch {
	case len(d.data) >= 8:
		d.value = d.value<<48 | binary.BigEndian.Uint64(d.data)>>16
		d.data, d.spare = d.data[6:], d.spare+48
	case len(d.data) > 0:
		d.value = d.value<<8 | uint64(d.data[0])
		d.data, d.spare = d.data[1:], d.spare+8
	default:
		d.value, d.spare, d.overrun = d.value<<8, d.spare+8, true
	}
}

// read returns a bit that is 0 with probability prob/256. It has no branch on
// the result, which by design cannot be predicted.
func (d *boolDecoder) read(prob uint8) uint {
	if d.spare < 0 {
		d.refill()
	}
	split := d.span*uint64(prob)>>8 + 1
	scaled := split << (d.spare & 63)
	var bit uint
	value, size := d.value, split
	if value >= scaled {
		bit, value, size = 1, value-scaled, d.span+1-split
	}
	shift := 8 - bits.Len64(size|1)
	d.value, d.span, d.spare = value, size<<(shift&7)-1, d.spare-shift
	return bit
}

func (d *boolDecoder) flag() bool { return d.read(128) == 1 }

func (d *boolDecoder) number(width int) (v uint8) {
	for range width {
		v = v<<1 | uint8(d.read(128))
	}
	return v
}

// skipOptional passes over count fields, each a flag and, if set, width bits.
func (d *boolDecoder) skipOptional(count, width int) {
	for range count {
		if d.flag() {
			d.number(width)
		}
	}
}
