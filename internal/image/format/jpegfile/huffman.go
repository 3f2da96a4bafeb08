package jpegfile

import "errors"

// standardHuffmanTables is a DHT segment of the tables in annex K.3 of T.81.
// Webcams' Motion-JPEG frames leave them out, and libjpeg assumes them.
const standardHuffmanTables = "" +
	"\x00\x00\x01\x05\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x01\x02\x03\x04\x05\x06\x07\x08" +
	"\x09\x0a\x0b\x10\x00\x02\x01\x03\x03\x02\x04\x03\x05\x05\x04\x04\x00\x00\x01\x7d\x01\x02\x03\x00\x04\x11" +
	"\x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\x81\x91\xa1\x08\x23\x42\xb1\xc1\x15\x52\xd1\xf0" +
	"\x24\x33\x62\x72\x82\x09\x0a\x16\x17\x18\x19\x1a\x25\x26\x27\x28\x29\x2a\x34\x35\x36\x37\x38\x39\x3a\x43" +
	"\x44\x45\x46\x47\x48\x49\x4a\x53\x54\x55\x56\x57\x58\x59\x5a\x63\x64\x65\x66\x67\x68\x69\x6a\x73\x74\x75" +
	"\x76\x77\x78\x79\x7a\x83\x84\x85\x86\x87\x88\x89\x8a\x92\x93\x94\x95\x96\x97\x98\x99\x9a\xa2\xa3\xa4\xa5" +
	"\xa6\xa7\xa8\xa9\xaa\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xd2\xd3\xd4" +
	"\xd5\xd6\xd7\xd8\xd9\xda\xe1\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xea\xf1\xf2\xf3\xf4\xf5\xf6\xf7\xf8\xf9\xfa" +
	"\x01\x00\x03\x01\x01\x01\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00\x00\x01\x02\x03\x04\x05\x06\x07\x08" +
	"\x09\x0a\x0b\x11\x00\x02\x01\x02\x04\x04\x03\x04\x07\x05\x04\x04\x00\x01\x02\x77\x00\x01\x02\x03\x11\x04" +
	"\x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\x08\x14\x42\x91\xa1\xb1\xc1\x09\x23\x33\x52\xf0" +
	"\x15\x62\x72\xd1\x0a\x16\x24\x34\xe1\x25\xf1\x17\x18\x19\x1a\x26\x27\x28\x29\x2a\x35\x36\x37\x38\x39\x3a" +
	"\x43\x44\x45\x46\x47\x48\x49\x4a\x53\x54\x55\x56\x57\x58\x59\x5a\x63\x64\x65\x66\x67\x68\x69\x6a\x73\x74" +
	"\x75\x76\x77\x78\x79\x7a\x82\x83\x84\x85\x86\x87\x88\x89\x8a\x92\x93\x94\x95\x96\x97\x98\x99\x9a\xa2\xa3" +
	"\xa4\xa5\xa6\xa7\xa8\xa9\xaa\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xd2" +
	"\xd3\xd4\xd5\xd6\xd7\xd8\xd9\xda\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xea\xf2\xf3\xf4\xf5\xf6\xf7\xf8\xf9\xfa"

// A step is all that a walk needs to know of one Huffman symbol. No step is zero.
//
//	bits 0-5    the length of its code plus that of the value that follows
//	bit 7       stepCoefficient
//	bits 8-15   how many coefficients it advances in the block
//	bits 16-19  the length of the value alone
type step uint32

const (
	stepCoefficient step = 1 << 7 // it codes a coefficient, not only zeros

	// These advances are large enough to leave any block, and say why it ended.
	advanceEnd = 128 // the end of the block; plus n, a run of 2^n or more ends
	advanceBad = 255 // no such code

	stepBad step = advanceBad<<8 | 16
)

func (s step) bits() uint      { return uint(s & 63) }
func (s step) advance() uint   { return uint(uint8(s >> 8)) }
func (s step) valueBits() uint { return uint(s >> 16) }

// mark returns bit k if s codes a coefficient, and otherwise 0.
func (s step) mark(k uint) uint64 { return uint64(s&stepCoefficient>>7) << (k & 63) }

// value returns the number that follows s's code, which is at the top of window.
// A first bit of 0 means that the number is negative, and its bits are inverted.
func (s step) value(window uint64) int16 {
	window <<= (s.bits() - s.valueBits()) & 63
	negative := ^(int64(window) >> 63)
	magnitude := int64((window ^ uint64(negative)) >> 1 >> (^s.valueBits() & 63))
	return int16(magnitude ^ negative - negative)
}

// withValue returns the part of a step that says that a value of size bits follows.
func withValue(size step) step { return size<<16 | size }

// A symbolMeaning gives the step for a symbol, without its code's length.
type symbolMeaning func(symbol step) step

func meaningDC(size step) step { return 1<<8 | withValue(size) }

func meaningSequentialAC(symbol step) step {
	switch zeros, size := symbol>>4, symbol&15; {
	case size != 0:
		return (zeros+1)<<8 | stepCoefficient | withValue(size)
	case zeros == 15:
		return 16 << 8
	}
	return advanceEnd << 8
}

func meaningFirstAC(symbol step) step {
	if n := symbol >> 4; symbol&15 == 0 && n < 15 {
		return (advanceEnd+n)<<8 | withValue(n)
	}
	return meaningSequentialAC(symbol)
}

func meaningRefinedAC(symbol step) step {
	if symbol&15 > 1 {
		return stepBad
	}
	return meaningFirstAC(symbol)
}

const (
	fastBits   = 11
	strideBits = 12
	strideLead = 20 // the most that a stride advances before its last step
)

// A huffmanTable finds the step at the top of a 64-bit window.
type huffmanTable struct {
	fast [1 << fastBits]step // zero for a longer code

	// A stride is the sum of all the steps whose codes lie in a window's top bits,
	// and passes over several coefficients at once without their values. It may be
	// used only so far from a block's end that no step but its last can reach it.
	strides [1 << strideBits]uint16

	// For each code length, limit is the first 16-bit window past the codes of
	// that length, and offset turns such a code into an index in steps.
	limit, offset [17]int32
	steps         [256]step
}

// build takes a table as DHT holds it: 16 counts, then the symbols.
func (t *huffmanTable) build(spec []byte, meaning symbolMeaning) error {
	if spec == nil {
		return errors.New("a scan uses a Huffman table that is not defined")
	}
	clear(t.fast[:])
	var code, index int32
	for length := 1; length <= 16; length++ {
		count := int32(spec[length-1])
		if code+count >= 1<<length { // the code of all ones is reserved
			return errors.New("a Huffman table has more codes than fit")
		}
		t.offset[length] = index - code
		for range count {
			s := meaning(step(spec[16+index]))
			if s != stepBad {
				s += step(length)
			}
			t.steps[index] = s
			if spare := fastBits - length; spare >= 0 {
				for i := code << spare; i < (code+1)<<spare; i++ {
					t.fast[i] = s
				}
			}
			code, index = code+1, index+1
		}
		t.limit[length] = code << (16 - length)
		code <<= 1
	}
	return nil
}

func (t *huffmanTable) buildStrides() {
	for top := range t.strides {
		window := uint64(top) << (64 - strideBits)
		stride := t.fast[window>>(64-fastBits)]
		for stride != 0 && stride.bits() < strideBits && stride.advance() <= strideLead {
			next := t.fast[window<<stride.bits()>>(64-fastBits)]
			if next == 0 || next == stepBad || stride.bits()+next.bits()-next.valueBits() > strideBits {
				break
			}
			stride = stride&^stepCoefficient + next
		}
		t.strides[top] = uint16(stride)
	}
}

func (t *huffmanTable) step(window uint64) step {
	if s := t.fast[window>>(64-fastBits)]; s != 0 {
		return s
	}
	return t.longStep(window)
}

// longStep is kept out of line so that step is small enough to be inlined.
//
//go:noinline
func (t *huffmanTable) longStep(window uint64) step {
	top := int32(window >> 48)
	for length := fastBits + 1; length <= 16; length++ {
		if top < t.limit[length] {
			return t.steps[uint8(top>>(16-length)+t.offset[length])]
		}
	}
	return stepBad
}
