package webpfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"sync"

	"golang.org/x/image/webp"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// Open finds a file's first frame, its metadata and its end. The frame is decoded
// by golang.org/x/image/webp, which knows no animation and cannot decode at a
// smaller size. Working out what that takes needs some memory, which comes from mem.
func Open(ctx context.Context, data []byte, h format.Header, mem *budget.Budget) (format.File, error) {
	var first frame
	err := eachFrame(data, func(f frame) error {
		if first.stream == nil {
			first = f
		}
		return nil
	})
	end, colors := 8+int(binary.LittleEndian.Uint32(data[4:])), raster.RGB
	if !first.lossless && first.alpha == nil && first.bounds.Size() == h.Size() {
		colors = raster.YCbCr // no pixel can be transparent
	}
	// This decodes part of a lossless file, so it waits until a conversion needs it.
	memory := sync.OnceValue(func() int64 { return first.decoderMemory(ctx, colors, mem) })
	return format.File{
		Parts: func(visit func(format.Part)) { eachPart(data[:end], visit) }, End: end,
		WrapEXIF: func(tiff []byte) []byte { return appendChunk(nil, "EXIF", tiff) }, Mend: mend,
		Colors: colors, Lossy: !first.lossless, HasAlpha: colors == raster.RGB,
		Memory: func(raster.View) (int64, int64) { return memory(), 0 },
		Render: func(ctx context.Context, v raster.View, backdrop *raster.Backdrop) (raster.Image, error) {
			decoded, err := webp.Decode(format.WithContext(ctx, bytes.NewReader(first.still())))
			if err != nil {
				return raster.Image{}, err
			}
			switch m := decoded.(type) {
			case *image.NYCbCrA:
				widenVideoRange(&m.YCbCr)
			case *image.YCbCr:
				if widenVideoRange(m); colors == raster.YCbCr {
					return raster.HalfChromaImage(m).Render(ctx, v)
				}
			}
			return backdrop.FlattenFrame(decoded, first.bounds.Min, h.Size()).Render(ctx, v)
		},
	}, err
}

// decoderMemory returns the most bytes that x/image holds while it decodes f.
func (f frame) decoderMemory(ctx context.Context, colors raster.Colors, mem *budget.Budget) int64 {
	const perGroup = 56 << 10 // the trees of the five largest codes
	size := f.bounds.Size()
	pixels, file := raster.Area(size), int64(len(f.stream)+len(f.alpha))
	if colors == raster.YCbCr {
		return pixels*3/2 + 2*file
	}
	w := newVP8LWalker(f.losslessStream(), mem)
	defer w.close()
	coded, tiles, _ := w.readCodes(ctx, size) // if the stream is broken, decoding fails too
	trees := perGroup * int64(len(tiles.groups))
	if !f.lossless {
		return pixels*8 + 2*file + trees
	}
	// Beside the pixels there are three helper images, each of at most a sixteenth
	// as many. Pixels that a small palette packs are unpacked into a second buffer.
	total := 4*(pixels+3*pixels/16) + file + trees
	if coded != size {
		total += 4 * raster.Area(coded)
	}
	return total
}

// widenVideoRange corrects a lossy frame. Its samples span 16 to 235 or 240,
// where JPEG and package image take them to span 0 to 255, which would turn
// black and white to greys.
func widenVideoRange(m *image.YCbCr) {
	var luma, chroma [256]uint8
	for v := range int32(256) {
		luma[v] = raster.Clamp(((v-16)*255 + 219/2) / 219)
		chroma[v] = raster.Clamp(((v-128)*255 + 128*224 + 224/2) / 224)
	}
	widen := func(samples []uint8, table *[256]uint8) {
		for i, v := range samples {
			samples[i] = table[v]
		}
	}
	widen(m.Y, &luma)
	widen(m.Cb, &chroma)
	widen(m.Cr, &chroma)
}

// still returns the frame as a file of its own, with no metadata.
func (f frame) still() []byte {
	out := append(make([]byte, 0, 48+len(f.alpha)+len(f.stream)), "RIFF....WEBP"...)
	if f.alpha != nil {
		w, h := f.bounds.Dx()-1, f.bounds.Dy()-1
		out = appendChunk(out, "VP8X", []byte{flagAlpha, 0, 0, 0, byte(w), byte(w >> 8), 0, byte(h), byte(h >> 8), 0})
		out = appendChunk(out, "ALPH", f.alpha)
	}
	if f.lossless {
		out = appendChunk(out, "VP8L", f.stream)
	} else {
		out = appendChunk(out, "VP8 ", f.stream)
	}
	mend(out)
	return out
}
