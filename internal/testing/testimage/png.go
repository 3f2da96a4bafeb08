package testimage

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// PNGChunk returns a PNG chunk whose body is the parts given.
func PNGChunk(name string, parts ...[]byte) []byte {
	named := append([]byte(name), slices.Concat(parts...)...)
	return slices.Concat(BigEndian(len(named)-4), named, binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(named)))
}

// BigEndian returns each value in four bytes, as PNG writes numbers.
func BigEndian(values ...int) (b []byte) {
	for _, v := range values {
		b = binary.BigEndian.AppendUint32(b, uint32(v))
	}
	return b
}

// AnimatedPNG returns an APNG whose frames all show [Picture].
func AnimatedPNG(w, h, frames int, seed uint64) []byte {
	const headerEnd, endLen = 33, 12
	still := PNG(w, h, seed)
	var compressed []byte
	for rest := still[headerEnd : len(still)-endLen]; len(rest) > 0; {
		n := binary.BigEndian.Uint32(rest)
		compressed, rest = append(compressed, rest[8:8+n]...), rest[12+n:]
	}
	control := func(sequence int) []byte { return PNGChunk("fcTL", BigEndian(sequence, w, h, 0, 0, 1), []byte{0, 0}) }
	out := slices.Concat(still[:headerEnd], PNGChunk("acTL", BigEndian(frames, 0)), control(0), PNGChunk("IDAT", compressed))
	for i := 1; i < frames; i++ {
		out = slices.Concat(out, control(2*i-1), PNGChunk("fdAT", BigEndian(2*i), compressed))
	}
	return append(out, PNGChunk("IEND")...)
}
