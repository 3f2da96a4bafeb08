package jpegfile

// The readers in this file, progressive.go and refine.go each read one unit of one
// kind of scan, after annexes F.2 and G.2 of T.81, and report whether its codes were
// legal. Coefficients come in zigzag order, coarsest first. A reader stores as many
// of each block's first coefficients as its plane keeps, and passes over the rest.
//
// Each symbol's position depends on the one before, and that wait sets the
// speed. So a loop loads its next window from the position before the symbol,
// which it can do while the symbol is looked up, and then shifts the symbol out.

// decodeUnit reads unit n of a sequential scan.
func (b *bitReader) decodeUnit(s *scan, n int) bool {
	for i := range s.unit {
		if u := &s.unit[i]; !b.decodeBlock(u, s.index(u, n)) {
			return false
		}
	}
	return true
}

// skipUnit is decodeUnit for validation, which keeps nothing.
func (b *bitReader) skipUnit(unit []unitBlock) bool {
	for i := range unit {
		window := b.window(b.pos)
		if s := unit[i].dc.step(window); !b.finishBlock(unit[i].ac, s, window<<s.bits(), b.pos+s.bits(), s.advance()) {
			return false
		}
	}
	return true
}

// decodeBlock reads one block, and stores its samples at an index in its plane.
func (b *bitReader) decodeBlock(u *unitBlock, index int) bool {
	var buffer [64]int16
	p, ac, kept := u.plane, u.ac, buffer[:u.plane.keep]
	window := b.window(b.pos)
	s := u.dc.step(window)
	p.lastDC += s.value(window)
	kept[0] = p.lastDC
	window <<= s.bits()
	pos, k := b.pos+s.bits(), s.advance()
	for k < uint(len(kept)) {
		s = ac.step(window)
		window = b.window(pos)
		if k += s.advance(); k-1 < uint(len(kept)) {
			kept[k-1] = s.value(window)
		}
		window, pos = window<<s.bits(), pos+s.bits()
	}
	ok := b.finishBlock(ac, s, window, pos, k)
	p.transform(index, kept)
	return ok
}

// finishBlock passes over a block's coefficients from k on, and reports whether
// its codes were legal. The last symbol was s, and window holds the bits from pos.
func (b *bitReader) finishBlock(ac *huffmanTable, s step, window uint64, pos, k uint) bool {
	for k < 64-strideLead {
		if s = step(ac.strides[window>>(64-strideBits)]); s == 0 {
			s = ac.longStep(window)
		}
		window = b.window(pos) << s.bits()
		pos, k = pos+s.bits(), k+s.advance()
	}
	for k < 64 {
		s = ac.step(window)
		window = b.window(pos) << s.bits()
		pos, k = pos+s.bits(), k+s.advance()
	}
	b.pos = pos
	// Zeros may run past the block's end, but a coefficient may not lie there.
	return s != stepBad && (k == 64 || s&stepCoefficient == 0)
}
