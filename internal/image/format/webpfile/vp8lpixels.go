package webpfile

import (
	"context"
	"errors"
	"image"

	"github.com/pannier/pannier/internal/image/format"
)

var errBadCopy = errors.New("its image data copies pixels from or to outside the picture")

// skipPixels passes over the pixels of an image of the given size.
func (w *vp8lWalker) skipPixels(ctx context.Context, size image.Point, t tiling) error {
	total := size.X * size.Y
	for at, rowStart, y := 0, 0, 0; at < total; {
		if at-rowStart >= size.X {
			y = at / size.X
			rowStart = y * size.X
			if err := w.check(ctx); err != nil {
				return err
			}
		}
		// The group g codes every step that starts before groupEnd.
		g, groupEnd := &w.spare, total
		if t.index != nil {
			column := (at - rowStart) >> t.bits
			g = t.groups[t.index[y>>t.bits*t.across+column]]
			groupEnd = rowStart + min((column+1)<<t.bits, size.X)
		}
		for stop := min(groupEnd, rowStart+size.X); at < stop; {
			before, length := w.pos, 1
			switch green := w.symbol(&g.green); {
			case green < vp8lLiterals:
				w.symbol(&g.red)
				w.symbol(&g.blue)
				w.symbol(&g.alpha)
			case green < vp8lLiterals+vp8lLengthCodes:
				var distance int
				if length, distance = w.readCopy(g, green, size.X); distance > at {
					return errBadCopy
				}
			}
			// A step of no bits can only repeat. Taking all its repeats at once
			// keeps a few bytes from costing a step for every pixel.
			if w.pos == before && length < groupEnd-at {
				length *= format.CeilDiv(groupEnd-at, length)
			}
			if at += length; at > total {
				return errBadCopy
			}
		}
	}
	return w.check(ctx)
}

// decodePixels fills pixels with ARGB values coded by the spare group.
func (w *vp8lWalker) decodePixels(ctx context.Context, width, cacheBits int, pixels []uint32) error {
	const cacheHash = 0x1e35a7bd
	var cache [1 << vp8lMaxCacheBits]uint32
	g := &w.spare
	for at, nextCheck := 0, 0; at < len(pixels); {
		if at >= nextCheck {
			if err := w.check(ctx); err != nil {
				return err
			}
			nextCheck = at + width
		}
		length := 1
		switch green := w.symbol(&g.green); {
		case green < vp8lLiterals:
			red, blue, alpha := w.symbol(&g.red), w.symbol(&g.blue), w.symbol(&g.alpha)
			pixels[at] = uint32(alpha)<<24 | uint32(red<<16|green<<8|blue)
		case green < vp8lLiterals+vp8lLengthCodes:
			var distance int
			if length, distance = w.readCopy(g, green, width); distance > at || length > len(pixels)-at {
				return errBadCopy
			}
			for i := at; i < at+length; i++ {
				pixels[i] = pixels[i-distance]
			}
		default:
			pixels[at] = cache[green-vp8lLiterals-vp8lLengthCodes]
		}
		for _, pixel := range pixels[at : at+length] {
			cache[pixel*cacheHash>>(32-cacheBits)] = pixel
		}
		at += length
	}
	return nil
}

// readCopy reads the rest of a copy that began with the symbol green.
func (w *vp8lWalker) readCopy(g *codeGroup, green, width int) (length, distance int) {
	length = w.readMagnitude(green - vp8lLiterals)
	code := w.readMagnitude(w.symbol(&g.distance))
	if code > len(vp8lNeighbours) {
		return length, code - len(vp8lNeighbours)
	}
	near := vp8lNeighbours[code-1]
	return length, max(int(near.left)+int(near.up)*width, 1)
}

func (w *vp8lWalker) readMagnitude(symbol int) int {
	if symbol < 4 {
		return symbol + 1
	}
	extra := symbol/2 - 1
	return (2+symbol&1)<<extra + w.read(extra) + 1
}

// vp8lNeighbours gives the pixels that the shortest distance codes stand for
// (RFC 9649, section 3.6.2.2.1).
var vp8lNeighbours = [120]struct{ left, up int8 }{
	{0, 1}, {1, 0}, {1, 1}, {-1, 1}, {0, 2}, {2, 0}, {1, 2}, {-1, 2}, {2, 1}, {-2, 1}, {2, 2}, {-2, 2},
	{0, 3}, {3, 0}, {1, 3}, {-1, 3}, {3, 1}, {-3, 1}, {2, 3}, {-2, 3}, {3, 2}, {-3, 2}, {0, 4}, {4, 0},
	{1, 4}, {-1, 4}, {4, 1}, {-4, 1}, {3, 3}, {-3, 3}, {2, 4}, {-2, 4}, {4, 2}, {-4, 2}, {0, 5}, {3, 4},
	{-3, 4}, {4, 3}, {-4, 3}, {5, 0}, {1, 5}, {-1, 5}, {5, 1}, {-5, 1}, {2, 5}, {-2, 5}, {5, 2}, {-5, 2},
	{4, 4}, {-4, 4}, {3, 5}, {-3, 5}, {5, 3}, {-5, 3}, {0, 6}, {6, 0}, {1, 6}, {-1, 6}, {6, 1}, {-6, 1},
	{2, 6}, {-2, 6}, {6, 2}, {-6, 2}, {4, 5}, {-4, 5}, {5, 4}, {-5, 4}, {3, 6}, {-3, 6}, {6, 3}, {-6, 3},
	{0, 7}, {7, 0}, {1, 7}, {-1, 7}, {5, 5}, {-5, 5}, {7, 1}, {-7, 1}, {4, 6}, {-4, 6}, {6, 4}, {-6, 4},
	{2, 7}, {-2, 7}, {7, 2}, {-7, 2}, {3, 7}, {-3, 7}, {7, 3}, {-7, 3}, {5, 6}, {-5, 6}, {6, 5}, {-6, 5},
	{8, 0}, {4, 7}, {-4, 7}, {7, 4}, {-7, 4}, {8, 1}, {8, 2}, {6, 6}, {-6, 6}, {8, 3}, {5, 7}, {-5, 7},
	{7, 5}, {-7, 5}, {8, 4}, {6, 7}, {-6, 7}, {7, 6}, {-7, 6}, {8, 5}, {7, 7}, {-7, 7}, {8, 6}, {8, 7},
}
