// Package raster holds decoded pictures, and crops, scales, turns and recolours
// them. It knows no file format, and imports no other package of Pannier.
//
// Its scaler stands in for that of x/image, which takes about three times as long or
// more, and holds 32 bytes for most of the input's pixels. Its arithmetic is in
// integers, so it gives the same pixels on every processor.
package raster

import "image"

// Colors says what the layers of an [Image] mean.
type Colors int

// The colour models. RGB has one layer of three channels. The others have one
// layer for each component, as a JPEG stores them.
const (
	RGB Colors = iota
	Gray
	YCbCr
	PlanarRGB
	CMYK // inverted, as Adobe writes it: 255 is no ink
	YCCK // CMYK whose first three components are coded as YCbCr
)

// An Image is an opaque picture of 8-bit samples.
type Image struct {
	Size   image.Point // in pixels
	Colors Colors
	Layers []Layer
}

// A Layer is a grid of samples that is read one row at a time, so that a
// decoder need not hold all of a large picture.
type Layer struct {
	// Bounds encloses the samples that the layer has. It begins at the left
	// edge, but may leave out rows that the view does not need.
	Bounds   image.Rectangle
	Channels int // 1 or 3

	// Along each axis, the layer has Samples samples for every Pixels pixels.
	Samples, Pixels image.Point

	// Row returns a row, which is valid until the next call. Rows are cheapest
	// to read from the top down.
	Row func(y int) []uint8
}

// NewLayer returns a layer with one sample for each pixel.
func NewLayer(size image.Point, channels int, row func(y int) []uint8) Layer {
	one := image.Pt(1, 1)
	return Layer{Bounds: image.Rectangle{Max: size}, Channels: channels, Samples: one, Pixels: one, Row: row}
}

// StoredLayer returns a layer whose rows begin stride bytes apart in pix.
func StoredLayer(size image.Point, channels int, pix []uint8, stride int) Layer {
	return NewLayer(size, channels, func(y int) []uint8 { return pix[y*stride:][:size.X*channels] })
}

// RGBImage returns the picture whose rows of RGB come from row.
func RGBImage(size image.Point, row func(y int) []uint8) Image {
	return Image{Size: size, Colors: RGB, Layers: []Layer{NewLayer(size, 3, row)}}
}

// Area returns the number of pixels in a size.
func Area(size image.Point) int64 { return int64(size.X) * int64(size.Y) }

// Half returns the size of a chroma layer with one sample for 2 x 2 pixels.
func Half(size image.Point) image.Point { return size.Add(image.Pt(1, 1)).Div(2) }

// Clamp returns the sample nearest to v.
func Clamp(v int32) uint8 {
	if uint32(v) > 255 {
		return uint8(^(v >> 31))
	}
	return uint8(v)
}
