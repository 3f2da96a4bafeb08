// Package testimage makes small valid images for tests. The same arguments
// always give the same bytes, and different seeds give different bytes. It
// imports only the standard library, and not package testing.
package testimage

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/color/palette"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
)

// Picture returns an opaque gradient with some noise. Its first three pixels
// spell the seed.
func Picture(w, h int, seed uint64) *image.NRGBA {
	random := rand.New(rand.NewPCG(seed, 0))
	m := image.NewNRGBA(image.Rect(0, 0, w, h))
	tint := random.Uint32()
	for y := range h {
		for x := range w {
			noise := random.Uint32() & 0x0f0f0f
			m.SetNRGBA(x, y, color.NRGBA{
				R: uint8(x*255/w) + uint8(tint) + uint8(noise),
				G: uint8(y*255/h) + uint8(tint>>8) + uint8(noise>>8),
				B: uint8(tint>>16) + uint8(noise>>16),
				A: 255,
			})
		}
	}
	for x := range 3 {
		v := seed >> (24 * x)
		m.SetNRGBA(x, 0, color.NRGBA{R: uint8(v), G: uint8(v >> 8), B: uint8(v >> 16), A: 255})
	}
	return m
}

// PNG returns [Picture] as an 8-bit RGB PNG.
func PNG(w, h int, seed uint64) []byte {
	var b bytes.Buffer
	must((&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&b, Picture(w, h, seed)))
	return b.Bytes()
}

// JPEG returns [Picture] as a baseline JPEG. A comment holds the seed, which
// quantisation could otherwise lose.
func JPEG(w, h int, seed uint64) []byte {
	var b bytes.Buffer
	must(jpeg.Encode(&b, Picture(w, h, seed), &jpeg.Options{Quality: 85}))
	return slices.Insert(b.Bytes(), 2, binary.BigEndian.AppendUint64([]byte{0xff, 0xfe, 0, 10}, seed)...)
}

// Sideways returns a copy of a JPEG with an EXIF tag that says to turn it right.
func Sideways(file []byte) []byte {
	const turnRight = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	return slices.Concat(file[:2], []byte(turnRight), file[2:])
}

// GIF returns a GIF of full-size frames. Its palette holds the seed.
func GIF(w, h, frames int, seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	colors := color.Palette(slices.Clone(palette.Plan9))
	for i := range 3 {
		v := seed >> (24 * i)
		colors[i] = color.RGBA{R: uint8(v), G: uint8(v >> 8), B: uint8(v >> 16), A: 255}
	}
	g := gif.GIF{Config: image.Config{ColorModel: colors, Width: w, Height: h}, Delay: slices.Repeat([]int{10}, frames)}
	for f := range frames {
		m := image.NewPaletted(image.Rect(0, 0, w, h), colors)
		for i := range m.Pix {
			m.Pix[i] = uint8(i%w*255/w + 40*f + random.IntN(4))
		}
		g.Image = append(g.Image, m)
	}
	var b bytes.Buffer
	must(gif.EncodeAll(&b, &g))
	return b.Bytes()
}

// must panics on an encoder's error, which only an impossible size can cause.
func must(err error) {
	if err != nil {
		panic("testimage: " + err.Error())
	}
}
