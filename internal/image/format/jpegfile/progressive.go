package jpegfile

import "context"

func (b *bitReader) walkFirstDC(ctx context.Context, s *scan, from, to int) error {
	for n := from; n < to; n++ {
		for i := range s.unit {
			u, window := &s.unit[i], b.window(b.pos)
			symbol := u.dc.step(window)
			if b.pos += symbol.bits(); symbol == stepBad {
				return b.broken()
			}
			if u.plane != nil {
				u.plane.lastDC += symbol.value(window)
				s.addDC(u, n, u.plane.lastDC)
			}
		}
		if err := b.ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

// walkRefinedDC reads one more bit for each block.
func (b *bitReader) walkRefinedDC(ctx context.Context, s *scan, from, to int) error {
	for n := from; n < to; n++ {
		for i := 0; i < len(s.unit) && s.unit[i].plane != nil; i++ {
			s.addDC(&s.unit[i], n, int16(b.window(b.pos+uint(i))>>63))
		}
		b.pos += uint(len(s.unit))
		if err := b.ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

// addDC stores this scan's bits of the DC coefficient of a block of unit n.
func (s *scan) addDC(u *unitBlock, n int, value int16) {
	if kept := u.plane.block(s.index(u, n)); kept != nil {
		kept[0] |= value << s.low
	}
}

// keepsAC reports whether any coefficient of an AC scan is wanted.
func (s *scan) keepsAC() bool {
	p := s.unit[0].plane
	return p != nil && s.first < uint(p.keep)
}

// kept returns where an AC scan stores the coefficients of its nth block, or nil
// if that block is not wanted.
func (s *scan) kept(n int) []int16 {
	p := s.unit[0].plane
	return p.block(n - p.firstRow*p.blocks.X)
}

// endRun returns how many blocks have no more coefficients in this scan, the
// current one included, after an end-of-band symbol s whose bits end at pos.
func (b *bitReader) endRun(s step, pos uint) int {
	n := s.valueBits() & 15
	return 1<<n | int(b.window(pos-n)>>48>>(16-n))
}

// walkFirstAC sets a bit in nonzero for each coefficient it meets, since the
// length of a later refinement depends on them.
func (b *bitReader) walkFirstAC(ctx context.Context, s *scan, from int, nonzero []uint64) error {
	var kept []int16
	for n, keeps := from, s.keepsAC(); n < len(nonzero); {
		if keeps {
			kept = s.kept(n)
		}
		found, blocks, ok := b.firstACBlock(s, kept)
		if !ok {
			return b.broken()
		}
		nonzero[n] |= found
		n += blocks
		if err := b.ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

// firstACBlock returns the coefficients it found, and how many blocks it finished.
func (b *bitReader) firstACBlock(scan *scan, kept []int16) (found uint64, blocks int, ok bool) {
	t, pos, k, last := scan.unit[0].ac, b.pos, scan.first, scan.last
	var s step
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
		return 0, 0, false
	}
	if s.advance() >= advanceEnd {
		return found, b.endRun(s, pos), true
	}
	return found, 1, true
}
