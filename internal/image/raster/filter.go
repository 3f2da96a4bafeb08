package raster

const (
	// positionBits is the precision of a position along an axis.
	positionBits = 32
	wholeSample  = 1 << positionBits

	// weightBits is the precision of a filter's weights. It lets a weighted sum
	// of samples, with its overshoot, fit in a third of a 64-bit word.
	weightBits = 12
)

// An axis lays count output samples side by side over the input. The first
// begins at start, and each is step wide.
type axis struct {
	start, step int64
	count       int
}

// newAxis spreads size output pixels over length input pixels from start, with
// one sample for each span of them. A sample that is not filled overhangs the
// edge that will be the right or bottom one when the picture is upright.
func newAxis(start, length, size, span int, mirrored bool) axis {
	pixel := int64(length) << positionBits / int64(size)
	a := axis{start: int64(start) << positionBits, step: pixel * int64(span), count: (size + span - 1) / span}
	if mirrored {
		a.start -= pixel * int64(a.count*span-size)
	}
	return a
}

// inSamples converts from the input's pixels to the samples of one of its layers.
func (a axis) inSamples(samples, pixels int) axis {
	a.start, a.step = a.start*int64(samples)/int64(pixels), a.step*int64(samples)/int64(pixels)
	return a
}

// copies reports whether each output sample is exactly one input sample.
func (a axis) copies() bool { return a.step == wholeSample && a.start%wholeSample == 0 }

// filters holds, for each output sample, the weights of taps input samples.
type filters struct {
	taps    int
	first   []int32 // the input sample that each filter begins at; it never decreases
	weights []int32
}

// filters returns Catmull-Rom filters over the input samples from low up to
// high. Each spans all the input that its output covers, so thin strokes fade
// instead of vanishing, and the negative lobes keep the edges of text sharp.
func (a axis) filters(low, high int) filters {
	width := max(a.step, wholeSample) // a filter reaches twice this to each side
	taps := min(int((4*width+wholeSample*7/8)>>positionBits), high-low)
	f := filters{taps: taps, first: make([]int32, a.count), weights: make([]int32, a.count*taps)}
	raw := make([]int64, taps)
	for i := range a.count {
		center := a.start + int64(i)*a.step + a.step/2
		center = min(max(center, int64(low)<<positionBits), int64(high)<<positionBits)
		first := int((center - int64(taps-1)<<positionBits/2) >> positionBits)
		first = min(max(first, low), high-taps)
		var total int64
		for j := range raw {
			distance := int64(first+j)<<positionBits + wholeSample/2 - center
			raw[j] = catmullRom(max(distance, -distance), width)
			total += raw[j]
		}
		// Rounding the running sum makes the weights add up to exactly one.
		var sum, given int64
		for j, w := range raw {
			sum += w
			due := (sum<<weightBits + total/2) / total
			f.weights[i*taps+j], given = int32(due-given), due
		}
		f.first[i] = int32(first)
	}
	return f
}

// catmullRom returns the kernel's value at distance/width, in no particular unit.
func catmullRom(distance, width int64) int64 {
	const one = 1 << 10
	switch x := distance / (width / one); {
	case x <= one:
		return (3*x*x*x - 5*x*x*one + 2*one*one*one) / one
	case x < 2*one:
		return (-x*x*x + 5*x*x*one - 8*x*one*one + 4*one*one*one) / one
	}
	return 0
}
