package raster

import "image"

// An Orientation says how a stored picture must be turned or mirrored to be
// upright. It is the value of the EXIF tag, from 1 to 8. Zero means upright too.
type Orientation int

// Upright is the orientation of a picture that is stored as it is shown.
const Upright Orientation = 1

// To be upright, a picture is first mirrored along neither, one or both of its
// stored axes, and then perhaps has its axes swapped.
func (o Orientation) mirrorsX() bool { return o == 2 || o == 3 || o == 7 || o == 8 }
func (o Orientation) mirrorsY() bool { return o == 3 || o == 4 || o == 6 || o == 7 }
func (o Orientation) swaps() bool    { return o >= 5 }

// Turn returns the upright size for a stored one, and the reverse.
func (o Orientation) Turn(size image.Point) image.Point {
	if o.swaps() {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// Stored returns where an upright region lies in a picture stored at size.
func (o Orientation) Stored(region image.Rectangle, size image.Point) image.Rectangle {
	r := image.Rectangle{Min: o.Turn(region.Min), Max: o.Turn(region.Max)}
	if o.mirrorsX() {
		r.Min.X, r.Max.X = size.X-r.Max.X, size.X-r.Min.X
	}
	if o.mirrorsY() {
		r.Min.Y, r.Max.Y = size.Y-r.Max.Y, size.Y-r.Min.Y
	}
	return r
}

// place says where the stored pixel (x, y) goes among the upright pixels,
// counted row by row: to origin + x*right + y*down.
func (o Orientation) place(stored image.Point) (origin, right, down int) {
	right, down = 1, stored.X
	if o.swaps() {
		right, down = stored.Y, 1
	}
	if o.mirrorsX() {
		origin, right = origin+(stored.X-1)*right, -right
	}
	if o.mirrorsY() {
		origin, down = origin+(stored.Y-1)*down, -down
	}
	return origin, right, down
}
