package jpegfile

import (
	"context"
	"image"
	"math"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// A decoder decodes any file that passes [Validate]. Where a view allows, it
// decodes at a half, a quarter or an eighth of the size, which saves most of the
// time and memory.
type decoder struct {
	data   []byte
	frame  frame
	colors raster.Colors
}

// Open finds a file's frame, its metadata and its end. If the file has no end
// marker, finding its end takes a walk, with memory from mem.
func Open(ctx context.Context, data []byte, mem *budget.Budget) (format.File, error) {
	f, err := findFrame(data)
	if err != nil {
		return format.File{}, err
	}
	var missing []byte
	end, marked := markedEnd(data)
	if !marked {
		w := walker{memory: mem}
		if err := w.walk(ctx, data); err != nil {
			return format.File{}, err
		}
		_, rest := w.afterLastBlock()
		end, missing = len(data)-len(rest), []byte{0xff, markerEOI}
	}
	d := &decoder{data, f, readColors(data, f)}
	return format.File{
		Parts: func(visit func(format.Part)) { eachPart(data[:end], visit) }, End: end, Missing: missing,
		WrapEXIF: func(tiff []byte) []byte { return appendSegment(nil, markerAPP1, []byte(format.EXIFPrefix), tiff) },
		Colors:   d.colors, Lossy: true, Memory: d.memory, Render: d.render,
	}, nil
}

// readColors follows libjpeg, since T.81 does not say what the components mean.
func readColors(data []byte, f frame) raster.Colors {
	var jfif, adobe, transformed bool
	for s := range segments(data) {
		if s.marker == markerSOS {
			break
		}
		jfif = jfif || s.marker == markerAPP0 && format.HasAt(s.body, 0, "JFIF\x00")
		if s.marker == markerAPP14 && format.HasAt(s.body, 0, "Adobe") && len(s.body) >= 12 {
			adobe, transformed = true, s.body[11] != 0
		}
	}
	namedRGB := f.components[0].id == 'R' && f.components[1].id == 'G' && f.components[2].id == 'B'
	switch {
	case f.count == 1:
		return raster.Gray
	case f.count == 4 && transformed:
		return raster.YCCK
	case f.count == 4:
		return raster.CMYK
	case !jfif && !transformed && (adobe || namedRGB):
		return raster.PlanarRGB
	}
	return raster.YCbCr
}

// planes lays out, without memory, the smallest planes that are enough for v.
func (d *decoder) planes(v raster.View) []*plane {
	f := &d.frame
	planes := make([]*plane, f.count)
	for i, c := range f.components[:f.count] {
		side, wanted := 1, v.LayerSize(d.colors, i)
		// The samples of a region, rounded up, must be as many as are wanted.
		for side < 8 && (format.CeilDiv(v.Region.Dx()*c.h*side, 8*f.maxH) < wanted.X || format.CeilDiv(v.Region.Dy()*c.v*side, 8*f.maxV) < wanted.Y) {
			side *= 2
		}
		// One more row of blocks at each end is for the scaling filter to reach into.
		blocks := f.samples(i, 1)
		first := max(v.Region.Min.Y*c.v/(8*f.maxV)-1, 0)
		end := min(format.CeilDiv(v.Region.Max.Y*c.v, 8*f.maxV)+1, blocks.Y)
		planes[i] = &plane{side: side, keep: int(zigzag[side-1][side-1]) + 1, firstRow: first, blocks: image.Pt(blocks.X, end-first)}
	}
	return planes
}

func (d *decoder) memory(v raster.View) (decoded, working int64) {
	for i, p := range d.planes(v) {
		decoded += raster.Area(p.blocks.Mul(p.side))
		if d.frame.progressive {
			working += 2*int64(p.keep)*raster.Area(p.blocks) + 8*int64(d.frame.blocks(i))
		}
	}
	return decoded, working
}

// render decodes only the rows and the detail that v needs.
func (d *decoder) render(ctx context.Context, v raster.View, _ *raster.Backdrop) (raster.Image, error) {
	f, planes := &d.frame, d.planes(v)
	w := walker{memory: budget.New(math.MaxInt64)} // the caller has reserved what d.memory says
	for i, p := range planes {
		w.planes[i], p.samples = p, make([]uint8, raster.Area(p.blocks.Mul(p.side)))
		if f.progressive {
			p.coefficients = make([]int16, int64(p.keep)*raster.Area(p.blocks))
		}
	}
	if err := w.walk(ctx, d.data); err != nil {
		return raster.Image{}, err
	}
	m := raster.Image{Size: image.Pt(f.width, f.height), Colors: d.colors}
	for i, p := range planes {
		for n := range len(p.coefficients) / p.keep {
			p.transform(n, p.block(n))
		}
		p.coefficients = nil
		size, top, stride := f.samples(i, p.side), p.firstRow*p.side, p.blocks.X*p.side
		m.Layers = append(m.Layers, raster.Layer{
			Bounds:   image.Rect(0, top, size.X, min(size.Y, top+p.blocks.Y*p.side)),
			Channels: 1,
			Samples:  image.Pt(f.components[i].h, f.components[i].v).Mul(p.side),
			Pixels:   image.Pt(f.maxH, f.maxV).Mul(8),
			Row:      func(y int) []uint8 { return p.samples[(y-top)*stride:][:size.X] },
		})
	}
	return m.Render(ctx, v)
}
