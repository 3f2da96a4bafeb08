package jpegfile

import "math/bits"

// refineAC reads one more bit of a band of one block's coefficients. Its symbols place
// the coefficients that become nonzero, and count only zeros. After each symbol comes
// a correction bit for each nonzero coefficient that the symbol passes over.
func (b *bitReader) refineAC(s *scan, kept []int16, nonzero *uint64) bool {
	band := ^uint64(0) >> (63 - s.last) >> s.first << s.first
	r, known := refinement{kept: kept}, *nonzero
	if s.ended > 0 { // the block has only correction bits
		if kept != nil {
			r.corrections = b.word(b.pos)
		}
		b.pos += uint(bits.OnesCount64(known & band))
		s.ended--
	} else if *nonzero, s.ended = b.refineBlock(&r, s.unit[0].ac, known, band, s.first); s.ended < 0 {
		return false
	}
	if kept != nil {
		r.apply(known&band, *nonzero&^known, 1<<(s.low&15))
	}
	return true
}

// A refinement gathers what a refining scan says of a block's kept coefficients.
// Applying it once for the block is faster than doing so after every symbol.
type refinement struct {
	kept        []int16
	positive    uint64 // a bit for each coefficient that becomes nonzero and positive
	corrections uint64 // for the coefficients that were nonzero, in order from the top bit
	gathered    uint   // how many bits of corrections are filled
}

// apply corrects the coefficients that were nonzero, and sets those that are added.
func (r *refinement) apply(known, added uint64, bit int16) {
	kept, wanted := r.kept, ^uint64(0)>>(64-len(r.kept))
	for left, corrections := known&wanted, r.corrections; left != 0; left, corrections = left&(left-1), corrections<<1 {
		c := &kept[bits.TrailingZeros64(left)]
		*c += (*c>>15 | 1) * (bit & int16(int64(corrections)>>63)) // away from zero
	}
	for left := added & wanted; left != 0; left &= left - 1 {
		k := bits.TrailingZeros64(left)
		kept[k] = (int16(r.positive>>(k&63)&1)*2 - 1) * bit
	}
}

// refineBlock reads a block's symbols from coefficient k on. It returns the
// coefficients that are then nonzero, and how many of the following blocks have
// only correction bits, or -1 after an impossible code.
func (b *bitReader) refineBlock(r *refinement, t *huffmanTable, known, band uint64, k uint) (nonzero uint64, ended int) {
	pos, zeros := b.pos, ^known&band
	window := b.window(pos)
	for {
		s := t.step(window)
		// Drop the zeros that s skips. A short run, the usual kind, takes no branch.
		run := uint64(s.advance())
		zeros &= zeros - (1-run)>>63
		zeros &= zeros - (2-run)>>63
		if run > 3 {
			if run >= advanceEnd {
				zeros, run = 0, 0
			}
			for ; run > 3; run-- {
				zeros &= zeros - 1
			}
		}
		if zeros == 0 { // s ends the block, or needs more zeros than are left
			if b.pos = pos + s.bits(); s == stepBad || s&stepCoefficient != 0 {
				return 0, -1
			}
			ended = b.endedBy(s)
			if k < uint(len(r.kept)) {
				r.corrections |= b.word(b.pos) >> (r.gathered & 63)
			}
			b.pos += uint(bits.OnesCount64(known & band >> (k & 63)))
			return known, ended
		}
		at := uint(bits.TrailingZeros64(zeros))
		// The next symbol waits for this sum, so at, which is known last, is added last.
		used := s.bits() + 1 - k - s.advance() + at
		if k < uint(len(r.kept)) {
			passed := used - s.bits() // nonzero coefficients
			signAndCorrections := b.word(pos + s.bits() - 1)
			r.positive |= signAndCorrections >> 63 << (at & 63)
			r.corrections |= signAndCorrections << 1 &^ (^uint64(0) >> (passed & 63)) >> (r.gathered & 63)
			r.gathered += passed
		}
		window = b.window(pos) << (used & 63)
		if pos += used; used > 57-16 { // too few bits are left for the longest code
			window = b.window(pos)
		}
		known |= s.mark(at)
		if k, zeros = at+1, zeros&(zeros-1); band>>(at&63) == 1 {
			b.pos = pos
			return known, 0
		}
	}
}
