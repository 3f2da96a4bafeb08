package testimage

import (
	"encoding/binary"
	"image"
	"math/bits"
	"slices"
)

// WebP returns [Picture] as a lossless WebP.
func WebP(w, h int, seed uint64) []byte {
	return RIFF(Chunk("VP8L", lossless(Picture(w, h, seed))))
}

// AnimatedWebP returns an animation whose frame i is Picture(w, h, seed+i).
func AnimatedWebP(w, h, frames int, seed uint64) []byte {
	const animation = 2
	size := slices.Concat(uint24(w-1), uint24(h-1))
	chunks := [][]byte{Chunk("VP8X", []byte{animation, 0, 0, 0}, size), Chunk("ANIM", make([]byte, 6))}
	for i := range frames {
		pixels := Chunk("VP8L", lossless(Picture(w, h, seed+uint64(i))))
		chunks = append(chunks, Chunk("ANMF", uint24(0), uint24(0), size, uint24(100), []byte{0}, pixels))
	}
	return RIFF(chunks...)
}

// RIFF returns a WebP file made of the given chunks.
func RIFF(chunks ...[]byte) []byte {
	return Chunk("RIFF", []byte("WEBP"), slices.Concat(chunks...))
}

// Chunk returns a padded RIFF chunk whose body is the parts, joined.
func Chunk(name string, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return slices.Concat(binary.LittleEndian.AppendUint32([]byte(name), uint32(len(body))), body, make([]byte, len(body)&1))
}

func uint24(v int) []byte { return []byte{byte(v), byte(v >> 8), byte(v >> 16)} }

// Bits gathers a stream whose bytes fill from the lowest bit, as those of
// lossless WebP and GIF do.
type Bits struct {
	Bytes []byte
	count int
}

// Put appends the low n bits of v.
func (b *Bits) Put(v, n int) {
	for i := range n {
		if b.count%8 == 0 {
			b.Bytes = append(b.Bytes, 0)
		}
		b.Bytes[b.count/8] |= byte(v>>i&1) << (b.count % 8)
		b.count++
	}
}

// lossless codes an opaque picture with eight bits for each colour sample.
func lossless(m *image.NRGBA) []byte {
	var b Bits
	b.Put(0x2f, 8)
	b.Put(m.Rect.Dx()-1, 14)
	b.Put(m.Rect.Dy()-1, 14)
	b.Put(0, 7) // no alpha, version 0, no transform, cache or entropy image
	for range 3 {
		b.Put(0, 1)    // a normal code
		b.Put(12-4, 4) // twelve code lengths, of which only the last, for 8, is used
		b.Put(0, 33)
		b.Put(1, 3)
		b.Put(1, 1) // the count of symbols follows, in eight bits
		b.Put(3, 3)
		b.Put(256-2, 8)
	}
	b.Put(0b101|255<<3, 11) // alpha is always 255
	b.Put(0b0001, 4)        // one distance, never used
	for p := range slices.Chunk(m.Pix, 4) {
		for _, sample := range []byte{p[1], p[0], p[2]} {
			b.Put(int(bits.Reverse8(sample)), 8)
		}
	}
	return b.Bytes
}
