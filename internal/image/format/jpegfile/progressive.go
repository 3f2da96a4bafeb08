package jpegfile

// firstDC reads the high bits of the DC coefficients of unit n.
func (b *bitReader) firstDC(s *scan, n int) bool {
	for i := range s.unit {
		u, window := &s.unit[i], b.window(b.pos)
		symbol := u.dc.step(window)
		if b.pos += symbol.bits(); symbol == stepBad {
			return false
		}
		if u.plane != nil {
			u.plane.lastDC += symbol.value(window)
			s.addDC(u, n, u.plane.lastDC)
		}
	}
	return true
}

// refineDC reads one more bit of each DC coefficient of unit n.
func (b *bitReader) refineDC(s *scan, n int) {
	for i := 0; i < len(s.unit) && s.unit[i].plane != nil; i++ {
		s.addDC(&s.unit[i], n, int16(b.window(b.pos+uint(i))>>63))
	}
	b.pos += uint(len(s.unit))
}

// addDC stores this scan's bits of the DC coefficient of a block of unit n.
func (s *scan) addDC(u *unitBlock, n int, value int16) {
	if kept := u.plane.block(s.index(u, n)); kept != nil {
		kept[0] |= value << s.low
	}
}

// kept returns where an AC scan stores the coefficients of its nth block, or nil
// if none of them is wanted.
func (s *scan) kept(n int) []int16 {
	p := s.unit[0].plane
	if p == nil || s.first >= uint(p.keep) {
		return nil
	}
	return p.block(n - p.firstRow*p.blocks.X)
}

// endedBy returns how many blocks after the current one are ended by the symbol s,
// whose bits end at b.pos.
func (b *bitReader) endedBy(s step) int {
	if s.advance() < advanceEnd {
		return 0
	}
	n := s.valueBits() & 15
	return 1<<n + int(b.window(b.pos-n)>>48>>(16-n)) - 1
}

// firstAC reads the high bits of a band of one block's coefficients. It sets a bit
// in nonzero for each that it meets, since the length of a later refinement
// depends on them.
func (b *bitReader) firstAC(scan *scan, kept []int16, nonzero *uint64) bool {
	t, pos, k, last := scan.unit[0].ac, b.pos, scan.first, scan.last
	var s step
	var found uint64
	window := b.window(pos)
	for k <= last && k < uint(len(kept)) {
		s, window = t.step(window), b.window(pos)
		if k += s.advance(); k-1 < uint(len(kept)) && s&stepCoefficient != 0 {
			kept[k-1] = s.value(window) << (scan.low & 15)
		}
		window, pos = window<<s.bits(), pos+s.bits()
		found |= s.mark(k - 1)
	}
	for k <= last {
		s = t.step(window)
		window = b.window(pos) << s.bits()
		pos, k = pos+s.bits(), k+s.advance()
		found |= s.mark(k - 1)
	}
	if b.pos = pos; s == stepBad || s&stepCoefficient != 0 && k > last+1 {
		return false
	}
	*nonzero, scan.ended = *nonzero|found, b.endedBy(s)
	return true
}
