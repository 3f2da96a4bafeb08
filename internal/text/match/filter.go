package match

import (
	"math/bits"
	"slices"
)

const (
	// maxFilters bounds the passes over a text. Beyond it, filtering gains little.
	maxFilters = 48

	filterNeedles = 8 // one for each bit of a byte
	window        = 5 // the positions of a needle that are looked for at first
	stride        = 4 // the bytes that one step takes
)

// A filter finds several needles in one pass, by the shift-or method. It looks for a
// short window of each needle, and compares the whole needle only where that is found.
//
// The state is eight bytes. Byte p has a bit for each needle, which is clear while the
// text just read fits that needle's window up to position p. The three bytes above the
// window keep a result for three more shifts, so the state need be tested only once
// for every four bytes of text.
type filter struct {
	// misfits has, for each byte, the positions that do not allow it. There is a copy for
	// each place in a step, already shifted by the places after it.
	misfits [stride][256]uint64
	needles []target
}

// A target is a needle in a filter.
type target struct {
	needle
	lead  int  // the positions before the last one of its window
	proof bool // finding it proves a match
}

// newFilters returns filters for all the needles, or none if they rule nothing out.
func newFilters(n needles) []*filter {
	all := slices.Concat(n.main, n.rare)
	if n.main == nil || len(all) > maxFilters*filterNeedles || slices.ContainsFunc(n.main, func(positions needle) bool { return len(positions) == 0 }) {
		return nil
	}
	var filters []*filter
	for i, positions := range all {
		if i%filterNeedles == 0 {
			filters = append(filters, new(filter))
		}
		filters[len(filters)-1].add(target{positions, rarestWindow(positions) - 1, n.exact && i < len(n.main)})
	}
	return filters
}

// rarestWindow returns the end of the part of a needle that rules out the most.
func rarestWindow(n needle) int {
	best := min(window, len(n))
	for end := best + 1; end <= len(n); end++ {
		if n[end-window:end].odds() < n[best-window:best].odds() {
			best = end
		}
	}
	return best
}

func (f *filter) add(t target) {
	for back := range min(window, t.lead+1) {
		bit := uint64(1) << (8*(window-1-back) + len(f.needles))
		for b := range 256 {
			for place := 0; place < stride && !t.needle[t.lead-back].has(byte(b)); place++ {
				f.misfits[place][b] |= bit << (8 * (stride - 1 - place))
			}
		}
	}
	f.needles = append(f.needles, t)
}

// A hit is where a filter found a needle.
type hit struct {
	at    int  // inside the needle, or the text's length if there is none
	proof bool // the line is sure to match
}

// find returns the first needle in text from a position on.
func (f *filter) find(text []byte, from int) hit {
	text = text[from:]
	wanted := uint32(1<<len(f.needles)-1) * 0x01010101
	var state uint64
	for at := 0; at < len(text); at += stride {
		candidates := wanted
		if at, state = f.skip(text, at, state, wanted); at+stride <= len(text) {
			candidates &^= uint32(state >> 32)
		}
		// The highest byte is for the step's first place.
		for candidates = bits.ReverseBytes32(candidates); candidates != 0; candidates &= candidates - 1 {
			bit := bits.TrailingZeros32(candidates)
			if t := &f.needles[bit%8]; t.isAt(text, at+bit/8-t.lead) {
				return hit{from + at + bit/8, t.proof}
			}
		}
	}
	return hit{at: from + len(text)}
}

// skip returns the first step from at on in which a window ends, and the state after it.
// If there is none, it returns the end of the last whole step. It is not inlined, so that
// its loop keeps everything in registers.
//
//go:noinline
func (f *filter) skip(text []byte, at int, state uint64, wanted uint32) (int, uint64) {
	m, mask := &f.misfits, uint64(wanted)<<32
	for ; at >= 0 && at < len(text)-3; at += stride {
		state = state<<32 | (m[0][text[at]] | m[1][text[at+1]] | m[2][text[at+2]] | m[3][text[at+3]])
		if state&mask != mask {
			break
		}
	}
	return at, state
}

func (n needle) isAt(text []byte, start int) bool {
	if start < 0 || start+len(n) > len(text) {
		return false
	}
	for i := range n {
		if !n[i].has(text[start+i]) {
			return false
		}
	}
	return true
}
