package raster

import (
	"encoding/binary"
	"image"
)

// resample returns a layer whose rows must be read from the top down. It
// scales each input row across, and holds only the few that one filter spans.
func resample(in Layer, x, y axis) Layer {
	size, n := image.Pt(x.count, y.count), in.Channels
	offset := image.Pt(int(x.start>>positionBits), int(y.start>>positionBits))
	if x.copies() && y.copies() && (image.Rectangle{Max: size}).Add(offset).In(in.Bounds) {
		return NewLayer(size, n, func(y int) []uint8 { return in.Row(offset.Y + y)[n*offset.X:][:n*size.X] })
	}
	across, down := x.filters(0, in.Bounds.Max.X), y.filters(in.Bounds.Min.Y, in.Bounds.Max.Y)
	scaleRow := across.scaleGray
	if n == 3 {
		packed := make([]uint64, in.Bounds.Max.X)
		scaleRow = func(out, row []uint8) { across.scaleRGB(out, row, packed) }
	}
	stride := (n*size.X + 7) &^ 7 // whole words, for blend
	ring, next := make([]uint8, down.taps*stride), 0
	spanned, line := make([][]uint8, down.taps), make([]uint8, stride)

	return NewLayer(size, n, func(y int) []uint8 {
		first := int(down.first[y])
		for i := range spanned {
			spanned[i] = ring[(first+i)%down.taps*stride:][:stride]
			if first+i >= next {
				scaleRow(spanned[i], in.Row(first+i))
			}
		}
		next = first + down.taps
		blend(line, spanned, down.weights[y*down.taps:][:down.taps])
		return line[:n*size.X]
	})
}

func (f filters) scaleGray(out, row []uint8) {
	const half = 1 << (weightBits - 1)
	out = out[:len(f.first)]
	if f.taps == 4 { // the usual case, since a JPEG is decoded at nearly the right size
		for x, first := range f.first {
			w, s := (*[4]int32)(f.weights[4*x:4*x+4]), (*[4]uint8)(row[first:first+4])
			out[x] = Clamp((half + w[0]*int32(s[0]) + w[1]*int32(s[1]) + w[2]*int32(s[2]) + w[3]*int32(s[3])) >> weightBits)
		}
		return
	}
	for x, first := range f.first {
		out[x] = Clamp((half + dot(f.weights[x*f.taps:][:f.taps], row[first:])) >> weightBits)
	}
}

func dot(weights []int32, samples []uint8) (sum int32) {
	samples = samples[:len(weights)]
	for i, w := range weights {
		sum += w * int32(samples[i])
	}
	return sum
}

// The functions below filter several samples with one multiplication, by giving
// each its own lane of a 64-bit word. Every lane begins at laneStart, which
// holds a bias of 128 so that a sum never goes negative and borrows from the
// next lane, and a half for rounding.
const (
	laneBias  = 128
	laneStart = laneBias<<weightBits + 1<<(weightBits-1)
)

// clampLanes turns lanes of nine bits, which still hold the bias, into samples.
// The parameter ones has the lowest bit of each lane set.
func clampLanes(biased, ones uint64) uint64 {
	// With 512 - laneBias added, bit 9 is set unless a sample is below 0, and
	// then bit 8 is set if it is above 255.
	v := biased + ones*(512-laneBias)
	positive, over := v>>9&ones, v>>8&ones
	return (v | (over<<8 - over)) & (positive<<8 - positive)
}

// scaleRGB uses packed as scratch space for the row's pixels.
func (f filters) scaleRGB(out, row []uint8, packed []uint64) {
	const ones = 1 | 1<<21 | 1<<42
	for x := int(f.first[0]); x < int(f.first[len(f.first)-1])+f.taps; x++ {
		p := (*[3]uint8)(row[3*x : 3*x+3])
		packed[x] = uint64(p[0]) | uint64(p[1])<<21 | uint64(p[2])<<42
	}
	for x, first := range f.first {
		weights, pixels := f.weights[x*f.taps:][:f.taps], packed[first:][:f.taps]
		sums := uint64(ones * laneStart)
		for i, w := range weights {
			sums += uint64(w) * pixels[i]
		}
		v, p := clampLanes(sums>>weightBits&(ones*0x1ff), ones), (*[3]uint8)(out[3*x:3*x+3])
		p[0], p[1], p[2] = uint8(v), uint8(v>>21), uint8(v>>42)
	}
}

// blend sets out to the weighted sum of rows, eight samples at a time.
func blend(out []uint8, rows [][]uint8, weights []int32) {
	const ones, lanes = 1 | 1<<32, 0xff | 0xff<<32
	weights = weights[:len(rows)]
	for x := 0; x+8 <= len(out); x += 8 {
		var a, b, c, d uint64 = ones * laneStart, ones * laneStart, ones * laneStart, ones * laneStart
		for i, row := range rows {
			v, w := binary.LittleEndian.Uint64(row[x:x+8]), uint64(weights[i])
			a, b, c, d = a+v&lanes*w, b+v>>8&lanes*w, c+v>>16&lanes*w, d+v>>24&lanes*w
		}
		// Nine bits of each sum are left, so four fit in a word.
		const nine, fourOnes = 0x1ff | 0x1ff<<32, ones | ones<<16
		even := clampLanes(a>>weightBits&nine|c>>weightBits&nine<<16, fourOnes)
		odd := clampLanes(b>>weightBits&nine|d>>weightBits&nine<<16, fourOnes)
		binary.LittleEndian.PutUint64(out[x:x+8], even|odd<<8)
	}
}
