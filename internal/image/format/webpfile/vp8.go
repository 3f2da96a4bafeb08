package webpfile

import (
	"context"
	"errors"
	"image"

	"github.com/pannier/pannier/internal/image/format"
)

// A vp8Mode says how a subblock is predicted. The walk predicts nothing, but
// its neighbours' modes choose the probabilities that code a mode.
type vp8Mode uint8

const (
	modeDC vp8Mode = iota
	modeTrueMotion
	modeVertical
	modeHorizontal
	modeRightDown
	modeVerticalRight
	modeLeftDown
	modeVerticalLeft
	modeHorizontalDown
	modeHorizontalUp
)

// The kinds of block, as they index vp8TokenProbs.
const (
	blockLumaAC = iota
	blockLumaDCs
	blockChroma
	blockLuma
)

// A vp8Edge is what a macroblock leaves for the one below it or to its right:
// the modes along that side, and which blocks there had tokens.
type vp8Edge struct {
	modes  [4]vp8Mode
	tokens [8]uint8 // four of luma, then two each of the chroma planes
	dcs    uint8
}

// A vp8Walker reads a key frame's modes and tokens (RFC 6386, section 19).
// Every sequence of bits is a legal one, so the only fault that a walk can
// find is a partition that runs out.
type vp8Walker struct {
	modes      boolDecoder
	partitions []boolDecoder

	hasSegments  bool
	segmentProbs [3]uint8
	hasSkips     bool
	skipProb     uint8
	probs        vp8TokenProbs
}

func walkVP8(ctx context.Context, stream []byte, size image.Point) error {
	var w vp8Walker
	if err := w.readHeader(stream); err != nil {
		return err
	}
	above := make([]vp8Edge, format.CeilDiv(size.X, 16))
	for row := range format.CeilDiv(size.Y, 16) {
		tokens := &w.partitions[row%len(w.partitions)]
		var left vp8Edge
		for i := range above {
			w.macroblock(tokens, &above[i], &left)
		}
		if w.modes.overrun || tokens.overrun {
			return format.ErrShortData
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// cutPartition takes size bytes from data. No encoder can begin a partition
// with 0xff, which lies outside the coder's range.
func cutPartition(data []byte, size int) (d boolDecoder, rest []byte, err error) {
	switch {
	case size > len(data):
		return d, nil, format.ErrShortData
	case size > 0 && data[0] == 0xff:
		return d, nil, format.ErrBadCode
	}
	return newBoolDecoder(data[:size]), data[size:], nil
}

func (w *vp8Walker) readHeader(stream []byte) (err error) {
	if w.modes, stream, err = cutPartition(stream[vp8HeaderLen:], le24(stream)>>5); err != nil {
		return err
	}
	d := &w.modes
	d.number(2) // colour space and clamping
	if d.flag() {
		w.readSegmentation()
	}
	d.number(1) // the loop filter's type, level and sharpness
	d.number(6)
	d.number(3)
	if adjusted := d.flag(); adjusted && d.flag() {
		d.skipOptional(8, 7)
	}
	if err := w.cutTokenPartitions(stream, 1<<d.number(2)); err != nil {
		return err
	}
	d.number(7) // quantisers
	d.skipOptional(5, 5)
	d.flag() // whether later frames keep the probabilities

	w.probs = vp8DefaultProbs
	for kind := range w.probs {
		for band := range w.probs[kind] {
			for neighbours := range w.probs[kind][band] {
				for node, prob := range vp8UpdateProbs[kind][band][neighbours] {
					if d.read(prob) == 1 {
						w.probs[kind][band][neighbours][node] = d.number(8)
					}
				}
			}
		}
	}
	if w.hasSkips = d.flag(); w.hasSkips {
		w.skipProb = d.number(8)
	}
	return nil
}

func (w *vp8Walker) readSegmentation() {
	d := &w.modes
	w.hasSegments = d.flag()
	if d.flag() {
		d.flag()             // absolute or relative
		d.skipOptional(4, 8) // quantisers
		d.skipOptional(4, 7) // filter levels
	}
	for i := range w.segmentProbs {
		if w.segmentProbs[i] = 255; w.hasSegments && d.flag() {
			w.segmentProbs[i] = d.number(8)
		}
	}
}

func (w *vp8Walker) cutTokenPartitions(data []byte, count int) (err error) {
	if len(data) < 3*(count-1) {
		return format.ErrShortData
	}
	sizes, data := data[:3*(count-1)], data[3*(count-1):]
	w.partitions = make([]boolDecoder, count)
	for i := range w.partitions {
		size := len(data)
		if i < count-1 {
			size = le24(sizes[3*i:])
		} else if size == 0 { // libwebp refuses this even if no row needs it
			return errors.New("its last partition is empty")
		}
		if w.partitions[i], data, err = cutPartition(data, size); err != nil {
			return err
		}
	}
	return nil
}

func (w *vp8Walker) macroblock(d *boolDecoder, above, left *vp8Edge) {
	if w.hasSegments {
		w.modes.read(w.segmentProbs[1+w.modes.read(w.segmentProbs[0])])
	}
	skipped := w.hasSkips && w.modes.read(w.skipProb) == 1
	whole := w.readModes(above, left)
	if skipped {
		above.tokens, left.tokens = [8]uint8{}, [8]uint8{}
		if whole {
			above.dcs, left.dcs = 0, 0
		}
		return
	}
	luma, first := &w.probs[blockLuma], 0
	if whole {
		above.dcs = d.block(&w.probs[blockLumaDCs], 0, above.dcs+left.dcs)
		left.dcs = above.dcs
		luma, first = &w.probs[blockLumaAC], 1
	}
	d.plane(luma, first, above.tokens[:4], left.tokens[:4])
	d.plane(&w.probs[blockChroma], 0, above.tokens[4:6], left.tokens[4:6])
	d.plane(&w.probs[blockChroma], 0, above.tokens[6:], left.tokens[6:])
}

// readModes reports whether luma is predicted as a whole, in which case the
// DC coefficients of its blocks are coded in a block of their own.
func (w *vp8Walker) readModes(above, left *vp8Edge) (whole bool) {
	d := &w.modes
	if whole = d.read(145) == 1; whole {
		var m vp8Mode
		if d.read(156) == 0 {
			m = [2]vp8Mode{modeDC, modeVertical}[d.read(163)]
		} else {
			m = [2]vp8Mode{modeHorizontal, modeTrueMotion}[d.read(128)]
		}
		above.modes, left.modes = [4]vp8Mode{m, m, m, m}, [4]vp8Mode{m, m, m, m}
	} else {
		for y := range left.modes {
			for x := range above.modes {
				m := d.subblockMode(&vp8SubblockProbs[above.modes[x]][left.modes[y]])
				above.modes[x], left.modes[y] = m, m
			}
		}
	}
	if d.read(142) == 1 && d.read(114) == 1 { // the chroma mode
		d.read(183)
	}
	return whole
}

func (d *boolDecoder) subblockMode(p *[9]uint8) vp8Mode {
	switch {
	case d.read(p[0]) == 0:
		return modeDC
	case d.read(p[1]) == 0:
		return modeTrueMotion
	case d.read(p[2]) == 0:
		return modeVertical
	case d.read(p[3]) == 0:
		if d.read(p[4]) == 0 {
			return modeHorizontal
		}
		return modeRightDown + vp8Mode(d.read(p[5]))
	case d.read(p[6]) == 0:
		return modeLeftDown
	case d.read(p[7]) == 0:
		return modeVerticalLeft
	}
	return modeHorizontalDown + vp8Mode(d.read(p[8]))
}

func (d *boolDecoder) plane(probs *[8][3][11]uint8, first int, above, left []uint8) {
	for y := range left {
		for x := range above {
			had := d.block(probs, first, above[x]+left[y])
			above[x], left[y] = had, had
		}
	}
}

// vp8Bands gives each coefficient's band, and one more so that the walk may look ahead.
var vp8Bands = [17]uint8{0, 1, 2, 3, 6, 4, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7, 0}

// block passes over a block's tokens, and returns 1 if it had any.
func (d *boolDecoder) block(probs *[8][3][11]uint8, i int, neighbours uint8) uint8 {
	p := &probs[vp8Bands[i]][neighbours]
	if d.read(p[0]) == 0 {
		return 0
	}
	for i < 16 {
		i++
		next := &probs[vp8Bands[i]&7]
		if d.read(p[1]) == 0 { // a zero, which the end cannot follow
			p = &next[0]
			continue
		}
		if d.read(p[2]) == 0 {
			p = &next[1]
		} else {
			d.skipLargeValue(p)
			p = &next[2]
		}
		d.read(128) // the sign
		if i == 16 || d.read(p[0]) == 0 {
			break
		}
	}
	return 1
}

// vp8ExtraBits holds the probabilities of the bits after each category's token.
var vp8ExtraBits = [6][]uint8{
	{159},
	{165, 145},
	{173, 148, 140},
	{176, 155, 140, 135},
	{180, 157, 141, 134, 130},
	{254, 254, 243, 230, 196, 177, 153, 140, 133, 130, 129},
}

func (d *boolDecoder) skipLargeValue(p *[11]uint8) {
	var category uint
	switch {
	case d.read(p[3]) == 0: // 2, 3 or 4
		if d.read(p[4]) == 1 {
			d.read(p[5])
		}
		return
	case d.read(p[6]) == 0:
		category = d.read(p[7])
	default:
		high := d.read(p[8])
		category = 2 + 2*high + d.read(p[9+high])
	}
	for _, prob := range vp8ExtraBits[category] {
		d.read(prob)
	}
}
