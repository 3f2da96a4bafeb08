package webpfile

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

const (
	vp8lLiterals     = 256
	vp8lLengthCodes  = 24
	vp8lDistances    = 40
	vp8lMaxCacheBits = 11
	vp8lMaxAlphabet  = vp8lLiterals + vp8lLengthCodes + 1<<vp8lMaxCacheBits

	vp8lFastBits = 9
	vp8lLongCode = 15 // in place of a length in prefixCode.fast
)

var errBadPrefixCode = errors.New("one of its prefix codes is malformed")

// vp8lBits reads a lossless WebP's bits, lowest first. Past the end it reads
// zeros, so that callers need only look at overrun now and then.
type vp8lBits struct {
	data []byte
	pos  uint64
}

func (b *vp8lBits) overrun() bool { return b.pos > 8*uint64(len(b.data)) }

// window returns at least 57 bits.
func (b *vp8lBits) window() uint64 {
	rest := b.data[min(b.pos>>3, uint64(len(b.data))):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return binary.LittleEndian.Uint64(rest) >> (b.pos & 7)
}

func (b *vp8lBits) read(n int) int {
	v := b.window() & (1<<(n&63) - 1)
	b.pos += uint64(n)
	return int(v)
}

// A prefixCode is a complete canonical code, so every window begins with one
// of its words. The word of a code with one symbol is empty.
type prefixCode struct {
	fast   []uint16   // symbol<<4 | length, indexed by the low bits of a window
	counts [16]uint16 // of words, by length
	sorted []uint16   // symbols in the order of their words, if any is too long for fast
}

func (b *vp8lBits) symbol(c *prefixCode) int {
	window := b.window()
	if e := c.fast[window&uint64(len(c.fast)-1)]; e&15 != vp8lLongCode {
		b.pos += uint64(e & 15)
		return int(e >> 4)
	}
	index, rank := 0, 0 // rank is among the words and prefixes of this length
	for length := 1; ; length++ {
		rank, window = rank<<1|int(window&1), window>>1
		count := int(c.counts[length])
		if rank < count {
			b.pos += uint64(length)
			return int(c.sorted[index+rank])
		}
		index, rank = index+count, rank-count
	}
}

// build makes the code in which symbol i has a word of lengths[i] bits, or
// none if that is zero. It reuses c's memory.
func (c *prefixCode) build(lengths []uint8) error {
	c.counts = [16]uint16{}
	used, longest, space := 0, 0, 0
	for _, n := range lengths {
		if n != 0 {
			c.counts[n&15]++
			used, longest, space = used+1, max(longest, int(n)), space+1<<15>>n
		}
	}
	if used == 1 {
		c.fast = append(c.fast[:0], uint16(slices.Index(lengths, uint8(longest)))<<4)
		return nil
	}
	if space != 1<<15 {
		return errBadPrefixCode
	}
	size := 1 << min(longest, vp8lFastBits)
	c.fast = slices.Grow(c.fast[:0], size)[:size]
	if longest > vp8lFastBits {
		c.sorted = slices.Grow(c.sorted[:0], used)[:used]
	}
	var nextWord, nextIndex [16]uint16
	for n := 1; n < 15; n++ {
		nextWord[n+1], nextIndex[n+1] = (nextWord[n]+c.counts[n])<<1, nextIndex[n]+c.counts[n]
	}
	for symbol, n := range lengths {
		if n == 0 {
			continue
		}
		entry := uint16(symbol)<<4 | uint16(n)
		if n > vp8lFastBits {
			entry = vp8lLongCode
		}
		for i := int(bits.Reverse16(nextWord[n])>>(16-n)) & (size - 1); i < size; i += 1 << n {
			c.fast[i] = entry
		}
		if longest > vp8lFastBits {
			c.sorted[nextIndex[n]] = uint16(symbol)
		}
		nextWord[n]++
		nextIndex[n]++
	}
	return nil
}

// readCode reads a code's definition (RFC 9649, section 3.7.2.1).
func (w *vp8lWalker) readCode(c *prefixCode, alphabet int) error {
	if w.read(1) == 1 {
		return w.readSimpleCode(c, alphabet)
	}
	order := [19]uint8{17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	var lengthLengths [len(order)]uint8
	for _, symbol := range order[:4+w.read(4)] {
		lengthLengths[symbol] = uint8(w.read(3))
	}
	if err := w.lengthCode.build(lengthLengths[:]); err != nil {
		return err
	}
	tokens := alphabet
	if w.read(1) == 1 {
		if tokens = 2 + w.read(2+2*w.read(3)); tokens > alphabet {
			return errBadPrefixCode
		}
	}
	lengths, previous := w.lengths[:0], uint8(8)
	for ; tokens > 0 && len(lengths) < alphabet; tokens-- {
		length, repeat := uint8(0), 1
		switch token := w.symbol(&w.lengthCode); token {
		case 0:
		case 16:
			length, repeat = previous, 3+w.read(2)
		case 17:
			repeat = 3 + w.read(3)
		case 18:
			repeat = 11 + w.read(7)
		default:
			length, previous = uint8(token), uint8(token)
		}
		if len(lengths)+repeat > alphabet {
			return errBadPrefixCode
		}
		for range repeat {
			lengths = append(lengths, length)
		}
	}
	return c.build(lengths)
}

func (w *vp8lWalker) readSimpleCode(c *prefixCode, alphabet int) error {
	two := w.read(1) == 1
	first := uint16(w.read(1 + 7*w.read(1)))
	second := first
	if two {
		second = uint16(w.read(8))
		w.sawUnsortedCode = w.sawUnsortedCode || second <= first
	}
	switch {
	case int(max(first, second)) >= alphabet:
		return errBadPrefixCode
	case first == second:
		c.fast = append(c.fast[:0], first<<4)
	default:
		c.fast = append(c.fast[:0], min(first, second)<<4|1, max(first, second)<<4|1)
	}
	return nil
}
