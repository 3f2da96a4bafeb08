package jpegfile

import "github.com/pannier/pannier/internal/image/raster"

// The discrete cosine transforms in this file work in fixed point, so they give
// the same results on every processor. Each is done along one axis and then the
// other. Those of eight points use the method of Arai, Agui and Nakajima, which
// needs only five multiplications because it leaves each frequency scaled by
// dctScale. That scale is folded into the quantisation.

// zigzag gives, by vertical and then horizontal frequency, a coefficient's place
// in the order in which a file holds them.
var zigzag = [8][8]uint8{
	{0, 1, 5, 6, 14, 15, 27, 28},
	{2, 4, 7, 13, 16, 26, 29, 42},
	{3, 8, 12, 17, 25, 30, 41, 43},
	{9, 11, 18, 24, 31, 40, 44, 53},
	{10, 19, 23, 32, 39, 45, 52, 54},
	{20, 22, 33, 38, 46, 51, 55, 60},
	{21, 34, 37, 47, 50, 56, 59, 61},
	{35, 36, 48, 49, 57, 58, 62, 63},
}

// Constants in fixed point. The name cosN means the cosine of Nπ/16.
const (
	fixedBits = 16

	cos2, cos4, cos6     = 60547, 46341, 25080
	root2Cos2, root2Cos6 = 85627, 35468
)

// dctScale is 1 for frequency 0, and √2 times cosN for each other frequency N.
var dctScale = [8]int64{65536, 90901, root2Cos2, 77062, 65536, 51491, root2Cos6, 18081}

func times(v, constant int64) int64 { return v * constant >> fixedBits }

// toSample takes the result of an inverse transform, which is eight times too
// large and centred on zero.
func toSample(v int64) uint8 {
	const shift = fixedBits + 3
	return raster.Clamp(int32((v + 128<<shift + 1<<(shift-1)) >> shift))
}

func inverse2x2(out []uint8, stride int, c []int16, factors *[64]int64) {
	at := func(k int) int64 { return int64(c[k]) * factors[k] }
	top, topSlope, bottom, bottomSlope := at(0)+at(2), at(1)+at(4), at(0)-at(2), at(1)-at(4)
	out[0], out[1] = toSample(top+topSlope), toSample(top-topSlope)
	out[stride], out[stride+1] = toSample(bottom+bottomSlope), toSample(bottom-bottomSlope)
}

func inverse4(f0, f1, f2, f3 int64) (_, _, _, _ int64) {
	outer, inner := (f1*root2Cos2+f3*root2Cos6)>>fixedBits, (f1*root2Cos6-f3*root2Cos2)>>fixedBits
	return f0 + f2 + outer, f0 - f2 + inner, f0 - f2 - inner, f0 + f2 - outer
}

func inverse4x4(out []uint8, stride int, coefficients []int16, factors *[64]int64) {
	c := (*[25]int16)(coefficients)
	at := func(k int) int64 { return int64(c[k]) * factors[k] }
	var w [4][4]int64
	// These are the first four columns of zigzag.
	w[0][0], w[1][0], w[2][0], w[3][0] = inverse4(at(0), at(2), at(3), at(9))
	w[0][1], w[1][1], w[2][1], w[3][1] = inverse4(at(1), at(4), at(8), at(11))
	w[0][2], w[1][2], w[2][2], w[3][2] = inverse4(at(5), at(7), at(12), at(18))
	w[0][3], w[1][3], w[2][3], w[3][3] = inverse4(at(6), at(13), at(17), at(24))
	for y := range w {
		s0, s1, s2, s3 := inverse4(w[y][0], w[y][1], w[y][2], w[y][3])
		row := out[y*stride:][:4]
		row[0], row[1], row[2], row[3] = toSample(s0), toSample(s1), toSample(s2), toSample(s3)
	}
}

func inverse8(f0, f1, f2, f3, f4, f5, f6, f7 int64) (_, _, _, _, _, _, _, _ int64) {
	outer, inner := f2+f6, times(f2-f6, 2*cos4)-f2-f6
	even0, even1, even2, even3 := f0+f4+outer, f0-f4+inner, f0-f4-inner, f0+f4-outer

	shared := times(f5-f3+f1-f7, 2*cos2)
	odd0 := f1 + f7 + f5 + f3
	odd1 := shared - times(f5-f3, 2*root2Cos2) - odd0
	odd2 := times(f1+f7-f5-f3, 2*cos4) - odd1
	odd3 := shared - times(f1-f7, 2*root2Cos6) - odd2
	return even0 + odd0, even1 + odd1, even2 + odd2, even3 + odd3, even3 - odd3, even2 - odd2, even1 - odd1, even0 - odd0
}

func inverse8x8(out []uint8, stride int, c *[64]int16, factors *[64]int64) {
	var w [8][8]int64
	for x := range 8 {
		at := func(y int) int64 { k := zigzag[y][x] & 63; return int64(c[k]) * factors[k] }
		w[0][x], w[1][x], w[2][x], w[3][x], w[4][x], w[5][x], w[6][x], w[7][x] = inverse8(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7))
	}
	for y := range w {
		f, row := &w[y], out[y*stride:][:8]
		s0, s1, s2, s3, s4, s5, s6, s7 := inverse8(f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7])
		row[0], row[1], row[2], row[3] = toSample(s0), toSample(s1), toSample(s2), toSample(s3)
		row[4], row[5], row[6], row[7] = toSample(s4), toSample(s5), toSample(s6), toSample(s7)
	}
}

func forward8(s0, s1, s2, s3, s4, s5, s6, s7 int64) (f0, f1, f2, f3, f4, f5, f6, f7 int64) {
	even0, even1, even2, even3 := s0+s7, s1+s6, s2+s5, s3+s4
	odd0, odd1, odd2, odd3 := s0-s7, s1-s6, s2-s5, s3-s4

	turned := times(even0-even3+even1-even2, cos4)
	f0, f4 = even0+even3+even1+even2, even0+even3-even1-even2
	f2, f6 = even0-even3+turned, even0-even3-turned

	shared, middle := times(odd3+odd2-odd1-odd0, cos6), times(odd2+odd1, cos4)
	inner, outer := times(odd3+odd2, root2Cos6)+shared, times(odd1+odd0, root2Cos2)+shared
	return f0, odd0 + middle + outer, f2, odd0 - middle - inner, f4, odd0 - middle + inner, f6, odd0 + middle - outer
}

// forwardBits is the number of fractional bits in the results of forward8x8.
const forwardBits = 8

// forward8x8 transforms the block that begins at column x of rows. It stores the
// frequencies in zigzag order. They are eight times too large, and scaled.
func forward8x8(out *[64]int64, rows *[8][]uint8, x int) {
	var w [8][8]int64
	for y, row := range rows {
		s := (*[8]uint8)(row[x : x+8])
		at := func(i int) int64 { return int64(s[i]) << forwardBits }
		w[0][y], w[1][y], w[2][y], w[3][y], w[4][y], w[5][y], w[6][y], w[7][y] = forward8(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7))
	}
	for u := range w {
		s := &w[u]
		to := func(v int) *int64 { return &out[zigzag[v][u]&63] }
		*to(0), *to(1), *to(2), *to(3), *to(4), *to(5), *to(6), *to(7) = forward8(s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7])
	}
	out[0] -= 64 * 128 << forwardBits // centres the samples on zero
}
