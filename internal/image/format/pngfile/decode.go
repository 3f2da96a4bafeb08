package pngfile

import (
	"bytes"
	"cmp"
	"context"
	"image"
	"image/png"
	"io"
	"slices"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// A decoder decodes a file's default image. It reads plain RGB and RGBA a row at
// a time. Other kinds are seldom large, or take only a byte or two a pixel, and
// are left to image/png.
type decoder struct {
	format.Header
	colorType  byte
	interlaced bool

	head         []byte // the signature and the IHDR chunk
	palette      []byte // the body of a usable PLTE chunk
	transparency []byte // the body of a usable tRNS chunk
	pixels       []byte // the IDAT chunks, which are consecutive
}

// Open finds a file's pixels, its metadata and its end.
func Open(data []byte, h format.Header) format.File {
	d := &decoder{Header: h, colorType: data[colorTypeAt], interlaced: data[interlaceAt] == 1, head: data[:headerEnd]}
	var firstPixels, end int
	for at, c := range chunks(data) {
		end = at + len(c)
		switch body := c.body(); {
		case c.is("IDAT"):
			firstPixels = cmp.Or(firstPixels, at)
			d.pixels = data[firstPixels:end]
		case c.is("PLTE") && d.colorType == indexed:
			d.palette = body[:min(len(body), 3<<h.Depth)]
		case c.is("tRNS") && d.colorType == indexed:
			d.transparency = body[:min(len(body), 256)]
		case c.is("tRNS") && (d.colorType == gray && len(body) == 2 || d.colorType == rgb && len(body) == 6):
			d.transparency = body
		}
	}
	return format.File{
		Parts: func(visit func(format.Part)) { eachPart(data, visit) }, End: end,
		WrapEXIF: func(tiff []byte) []byte { return appendChunk(nil, "eXIf", tiff) },
		HasAlpha: d.colorType == grayAlpha || d.colorType == rgba || d.transparency != nil,
		Memory:   d.memory, Render: d.render,
	}
}

func (d *decoder) readsRows() bool {
	return (d.colorType == rgb || d.colorType == rgba) && !d.interlaced && d.transparency == nil
}

// memory does not count the few rows that every conversion holds.
func (d *decoder) memory(raster.View) (decoded, working int64) {
	if d.readsRows() {
		return 0, 0
	}
	decoded = raster.Area(d.Size()) * int64(max(d.Depth, 8)/8)
	if d.colorType != indexed && (d.colorType != gray || d.transparency != nil) {
		decoded *= 4
	}
	if d.interlaced { // the passes are decoded apart, and then merged
		decoded *= 2
	}
	return decoded, 0
}

func (d *decoder) render(ctx context.Context, v raster.View, backdrop *raster.Backdrop) (raster.Image, error) {
	if !d.readsRows() {
		frame, err := png.Decode(format.WithContext(ctx, d.essentialChunks()))
		if err != nil {
			return raster.Image{}, err
		}
		return backdrop.FlattenFrame(frame, image.Point{}, d.Size()).Render(ctx, v)
	}
	rows := newRowReader(&chunkStream{ctx: ctx, chunks: d.pixels, name: "IDAT"}, d.Width, d.Depth/8, colorTypes[d.colorType].samples)
	m := raster.RGBImage(d.Size(), rows.at)
	if d.colorType == rgba {
		m = backdrop.Flatten(d.Size(), rows.at)
	}
	m, err := m.Render(ctx, v)
	return m, cmp.Or(err, rows.err)
}

// essentialChunks returns a file of only the chunks that hold the pixels, in their
// proper order. Package png fails on a fault in any other, where viewers skip it.
func (d *decoder) essentialChunks() io.Reader {
	head := slices.Clone(d.head)
	if d.palette != nil {
		head = appendChunk(head, "PLTE", d.palette)
	}
	if d.transparency != nil {
		head = appendChunk(head, "tRNS", d.transparency)
	}
	return io.MultiReader(bytes.NewReader(head), bytes.NewReader(d.pixels), bytes.NewReader(appendChunk(nil, "IEND", nil)))
}
