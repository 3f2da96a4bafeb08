package match

import "slices"

// maxFilters bounds the passes over a text. Beyond it, filtering gains little.
const maxFilters = 48

// A filter finds several needles in one pass, at about two cycles a byte. Each
// position of each needle is a bit, which is set while the bytes just read fit
// the needle up to that position (the shift-and method).
type filter struct {
	fits         [256]uint64 // for each byte, the positions that allow it
	firsts, ends uint64      // the first and the last position of each needle
	proofs       uint64      // the ends of the needles that are sure to be a match
}

// newFilters packs needles into as few filters as it can. It returns none if
// they rule nothing out.
func newFilters(n needles) []*filter {
	if n.main == nil || slices.ContainsFunc(n.main, func(positions needle) bool { return len(positions) == 0 }) {
		return nil
	}
	var filters []*filter
	used := 64
	for i, positions := range slices.Concat(n.main, n.rare) {
		if used+len(positions) > 64 {
			filters, used = append(filters, new(filter)), 0
		}
		f := filters[len(filters)-1]
		f.firsts |= 1 << used
		for _, set := range positions {
			for b := range f.fits {
				if set.has(byte(b)) {
					f.fits[b] |= 1 << used
				}
			}
			used++
		}
		f.ends |= 1 << (used - 1)
		if n.exact && i < len(n.main) {
			f.proofs |= 1 << (used - 1)
		}
	}
	if len(filters) > maxFilters {
		return nil
	}
	return filters
}

// find returns the position of the last byte of the first needle in text, or
// len(text), and whether that needle proves a match.
func (f *filter) find(text []byte) (at int, proof bool) {
	fits, firsts, ends := &f.fits, f.firsts, f.ends
	var state uint64
	for i, b := range text {
		// No end bit is set here, so none is shifted onto a first bit, and
		// adding does the work of a slower shift and or.
		state = (2*state + firsts) & fits[b]
		if state&ends != 0 {
			return i, state&f.proofs != 0
		}
	}
	return len(text), false
}
