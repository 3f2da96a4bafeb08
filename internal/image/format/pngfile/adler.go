package pngfile

import "encoding/binary"

const (
	adlerStart   = 1
	adlerModulus = 65521

	// adlerBlock is 16 words, few enough that no 16-bit lane overflows.
	adlerBlock = 128
	// adlerStretch keeps the 64-bit sums from overflowing between reductions.
	adlerStretch = 1 << 20
)

// updateAdler adds data to an Adler-32 checksum. It takes eight bytes at a
// step, where hash/adler32 takes one and would make a screenshot's validation
// about a fifth slower.
func updateAdler(sum uint32, data []byte) uint32 {
	a, b := uint64(sum&0xffff), uint64(sum>>16)
	for len(data) > 0 {
		stretch := data[:min(len(data), adlerStretch)]
		data = data[len(stretch):]
		for ; len(stretch) >= adlerBlock; stretch = stretch[adlerBlock:] {
			total, weighted := sumAdlerBlock((*[adlerBlock]byte)(stretch))
			a, b = a+total, b+adlerBlock*a+weighted
		}
		for _, v := range stretch {
			a += uint64(v)
			b += a
		}
		a, b = a%adlerModulus, b%adlerModulus
	}
	return uint32(b<<16 | a)
}

// sumAdlerBlock returns the sum of the bytes, and their sum with the last
// counted once, the one before it twice, and so on.
func sumAdlerBlock(block *[adlerBlock]byte) (total, weighted uint64) {
	const (
		lowBytes  = 0x00ff00ff00ff00ff
		lowHalves = 0x0000ffff0000ffff
		// The top lane of a product with these is the sum of the four lanes, and
		// their sum with the weights 0, 1, 2 and 3.
		plain, rising = 0x0001000100010001, 0x0000000100020003
	)
	// Each lane sums the bytes at one position in the words. The running sums,
	// added up, count a word once for itself and once for each that follows.
	var even, odd, evenRuns, oddRuns uint64
	for i := 0; i < adlerBlock; i += 16 {
		first, second := binary.LittleEndian.Uint64(block[i:]), binary.LittleEndian.Uint64(block[i+8:])
		even, odd = even+first&lowBytes, odd+first>>8&lowBytes
		evenRuns, oddRuns = evenRuns+even, oddRuns+odd
		even, odd = even+second&lowBytes, odd+second>>8&lowBytes
		evenRuns, oddRuns = evenRuns+even, oddRuns+odd
	}
	runs := evenRuns&lowHalves + evenRuns>>16&lowHalves + oddRuns&lowHalves + oddRuns>>16&lowHalves
	// So far each byte has the weight of its word's first, too much by its position.
	excess := 2*((even+odd)*rising>>48) + odd*plain>>48
	return (even + odd) * plain >> 48, 8*(runs&0xffffffff+runs>>32) - excess
}
