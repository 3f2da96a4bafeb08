package webpfile

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

const (
	// vp8lMaxGroups is the most that libwebp writes and Go's decoder reads.
	vp8lMaxGroups = 2600

	// vp8lGroupMemory is more than the largest codeGroup holds.
	vp8lGroupMemory = 14 << 10
)

// A codeGroup holds the codes for one region of a picture. The green code
// also has the symbols for copies and for the colour cache.
type codeGroup struct{ green, red, blue, alpha, distance prefixCode }

// A vp8lWalker reads a lossless bitstream (RFC 9649, section 3). It decodes only
// the entropy image, which gives each tile its group of codes. No other pixel's
// value affects how the bits are parsed.
type vp8lWalker struct {
	vp8lBits
	memory  *budget.Budget
	release func() // nil until the walk takes memory

	spare      codeGroup // for a picture with one group, and groups that no tile uses
	lengthCode prefixCode
	lengths    [vp8lMaxAlphabet]uint8

	// sawUnsortedCode marks a two-symbol code that is not in ascending order.
	// Go's decoder departs from the RFC there, so the two cannot be compared.
	sawUnsortedCode bool
}

func newVP8LWalker(stream []byte, mem *budget.Budget) *vp8lWalker {
	return &vp8lWalker{vp8lBits: vp8lBits{data: stream}, memory: mem}
}

func (w *vp8lWalker) close() {
	if w.release != nil {
		w.release()
	}
}

func (w *vp8lWalker) walk(ctx context.Context, size image.Point) error {
	defer w.close()
	coded, t, err := w.readCodes(ctx, size)
	if err == nil {
		if last := len(t.groups) - 1; last >= 0 && int(slices.Min(t.index)) == last { // one group codes every tile
			w.spare, t = *t.groups[last], tiling{}
		}
		err = w.skipPixels(ctx, coded, t)
	}
	if w.overrun() { // Zeros read past the end may have caused err.
		return format.ErrShortData
	}
	return err
}

func tilesOf(size image.Point, tileBits int) image.Point {
	return image.Pt(format.CeilDiv(size.X, 1<<tileBits), format.CeilDiv(size.Y, 1<<tileBits))
}

// skipTransforms returns the coded width, which is less if a small palette
// packs several pixels into one.
func (w *vp8lWalker) skipTransforms(ctx context.Context, size image.Point) (width int, err error) {
	const predictor, crossColor, palette = 0, 1, 3
	var seen [4]bool
	for err == nil && w.read(1) == 1 {
		kind := w.read(2)
		if seen[kind] {
			return 0, errors.New("it applies one transform twice")
		}
		seen[kind] = true
		switch kind {
		case predictor, crossColor:
			err = w.walkSubimage(ctx, tilesOf(size, 2+w.read(3)), nil)
		case palette:
			colors := 1 + w.read(8)
			err = w.walkSubimage(ctx, image.Pt(colors, 1), nil)
			for _, most := range []int{16, 4, 2} {
				if colors <= most {
					size.X = format.CeilDiv(size.X, 2)
				}
			}
		}
	}
	return size.X, err
}

func (w *vp8lWalker) readCacheBits() (int, error) {
	if w.read(1) == 0 {
		return 0, nil
	}
	n := w.read(4)
	if n < 1 || n > vp8lMaxCacheBits {
		return 0, errors.New("its colour cache has an impossible size")
	}
	return n, nil
}

func (w *vp8lWalker) readGroup(g *codeGroup, cacheBits int) error {
	greens := vp8lLiterals + vp8lLengthCodes
	if cacheBits > 0 {
		greens += 1 << cacheBits
	}
	alphabets := [...]int{greens, vp8lLiterals, vp8lLiterals, vp8lLiterals, vp8lDistances}
	for i, c := range [...]*prefixCode{&g.green, &g.red, &g.blue, &g.alpha, &g.distance} {
		if err := w.readCode(c, alphabets[i]); err != nil {
			return err
		}
	}
	return nil
}

// walkSubimage reads a helper image, and decodes it if given room for its pixels.
func (w *vp8lWalker) walkSubimage(ctx context.Context, size image.Point, pixels []uint32) error {
	cacheBits, err := w.readCacheBits()
	if err == nil {
		err = w.readGroup(&w.spare, cacheBits)
	}
	switch {
	case err != nil:
		return err
	case pixels != nil:
		return w.decodePixels(ctx, size.X, cacheBits, pixels)
	}
	return w.skipPixels(ctx, size, tiling{})
}

// A tiling says which group codes each tile. The zero value has no tiles, and
// the walker's spare group codes everything.
type tiling struct {
	bits, across int
	index        []uint32
	groups       []*codeGroup
}

// readCodes reads all that comes before a picture's pixels. It returns the size at
// which they are coded, and the codes of each tile. The caller must close the walker.
func (w *vp8lWalker) readCodes(ctx context.Context, size image.Point) (coded image.Point, t tiling, err error) {
	coded = size
	if coded.X, err = w.skipTransforms(ctx, size); err != nil {
		return coded, t, err
	}
	cacheBits, err := w.readCacheBits()
	if err != nil {
		return coded, t, err
	}
	if w.read(1) == 0 {
		return coded, t, w.readGroup(&w.spare, cacheBits)
	}
	t.bits = 2 + w.read(3)
	tiles := tilesOf(coded, t.bits)
	count := tiles.X * tiles.Y
	if w.release, err = w.memory.AcquireFairly(ctx, int64(4*count+min(count, vp8lMaxGroups)*vp8lGroupMemory), raster.Area(size)); err != nil {
		return coded, t, err
	}
	t.across, t.index = tiles.X, make([]uint32, count)
	if err = w.walkSubimage(ctx, tiles, t.index); err == nil {
		t.groups, err = w.readGroups(ctx, t.index, cacheBits)
	}
	return coded, t, err
}

// readGroups turns the entropy image into indexes, and reads the groups.
func (w *vp8lWalker) readGroups(ctx context.Context, index []uint32, cacheBits int) ([]*codeGroup, error) {
	var groups []*codeGroup
	for i, pixel := range index {
		n := int(pixel >> 8 & 0xffff)
		if n >= vp8lMaxGroups {
			return nil, fmt.Errorf("it has more than %d groups of prefix codes", vp8lMaxGroups)
		}
		for len(groups) <= n {
			groups = append(groups, &w.spare)
		}
		if index[i] = uint32(n); groups[n] == &w.spare {
			groups[n] = new(codeGroup)
		}
	}
	for _, g := range groups {
		if err := w.readGroup(g, cacheBits); err != nil {
			return nil, err
		}
		if err := w.check(ctx); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func (w *vp8lWalker) check(ctx context.Context) error {
	if w.overrun() {
		return format.ErrShortData
	}
	return ctx.Err()
}
