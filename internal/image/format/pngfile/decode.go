package pngfile

import (
	"bufio"
	"cmp"
	"context"
	"image"
	"image/png"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// A Decoder decodes a file's default image. It reads plain RGB and RGBA a row at
// a time. Other kinds are seldom large, or take only a byte or two a pixel, and
// are left to image/png.
type Decoder struct {
	header       format.Header
	data         []byte
	palette      []byte
	transparency []byte // the body of a usable tRNS chunk
	rows         *rowReader
}

// NewDecoder finds the chunks that give a file's colours.
func NewDecoder(data []byte, h format.Header) *Decoder {
	d := &Decoder{header: h, data: data}
	for c := range chunks(data) {
		switch body, kind := c.body(), data[colorTypeAt]; {
		case c.is("PLTE") && kind == indexed:
			d.palette = body[:min(len(body), 3<<h.Depth)]
		case c.is("tRNS") && kind == indexed:
			d.transparency = body[:min(len(body), 256)]
		case c.is("tRNS") && (kind == gray && len(body) == 2 || kind == rgb && len(body) == 6):
			d.transparency = body
		}
	}
	return d
}

// HasAlpha reports whether the file's pixels can be transparent.
func (d *Decoder) HasAlpha() bool {
	kind := d.data[colorTypeAt]
	return kind == grayAlpha || kind == rgba || d.transparency != nil
}

func (d *Decoder) readsRows() bool {
	kind := d.data[colorTypeAt]
	return (kind == rgb || kind == rgba) && d.data[interlaceAt] == 0 && d.transparency == nil
}

// Memory returns the most bytes that decoding holds, other than a few rows.
func (d *Decoder) Memory() int64 {
	if d.readsRows() {
		return 0
	}
	pixelLen := int64(max(d.header.Depth, 8) / 8)
	if kind := d.data[colorTypeAt]; kind != indexed && (kind != gray || d.transparency != nil) {
		pixelLen *= 4
	}
	// Interlaced passes are decoded apart, and then merged.
	return raster.Area(d.header.Size()) * pixelLen * int64(1+d.data[interlaceAt])
}

// Decode returns the image, whose rows must be read from the top down. A fault
// in the rows shows only afterwards, in [Decoder.Err].
func (d *Decoder) Decode(ctx context.Context, backdrop *raster.Backdrop) (raster.Image, error) {
	size := d.header.Size()
	if !d.readsRows() {
		frame, err := png.Decode(d.essentialChunks(ctx))
		if err != nil {
			return raster.Image{}, err
		}
		return backdrop.FlattenFrame(frame, image.Point{}, size), nil
	}
	r := &rowReader{sampleLen: d.header.Depth / 8, samples: colorTypes[d.data[colorTypeAt]].samples}
	r.line = make([]uint8, r.samples*size.X)
	r.row, r.above = make([]uint8, 1+r.sampleLen*len(r.line)), make([]uint8, 1+r.sampleLen*len(r.line))
	r.inflated, r.err = inflate(&chunkStream{ctx: ctx, chunks: d.data[headerEnd:], name: "IDAT"})
	if d.rows = r; d.HasAlpha() {
		return backdrop.Flatten(size, r.at), nil
	}
	return raster.RGBImage(size, r.at), nil
}

// Err returns the first fault in the rows that have been read.
func (d *Decoder) Err() error {
	if d.rows == nil {
		return nil
	}
	return d.rows.err
}

// inflate passes over a zlib stream's header and ignores its checksum, both of
// which validation has checked.
func inflate(stream io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(stream, 32<<10)
	_, err := buffered.Discard(2)
	return flate.NewReader(buffered), err
}

// essentialChunks returns a file of only the chunks that hold the pixels, in their
// proper order. Package png fails on a fault in any other, where viewers skip it.
func (d *Decoder) essentialChunks(ctx context.Context) io.Reader {
	head := slices.Clone(d.data[:headerEnd])
	if d.palette != nil {
		head = appendChunk(head, "PLTE", d.palette)
	}
	if d.transparency != nil {
		head = appendChunk(head, "tRNS", d.transparency)
	}
	start, end, at := 0, 0, len(Signature) // the IDAT chunks are consecutive
	for c := range chunks(d.data) {
		if c.is("IDAT") {
			start, end = cmp.Or(start, at), at+len(c)
		}
		at += len(c)
	}
	return format.NewReader(ctx, head, d.data[start:end], appendChunk(nil, "IEND", nil))
}
