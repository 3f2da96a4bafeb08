// Package webpfile checks, splits and decodes WebP files: lossy (VP8), lossless
// (VP8L) and animated. Of Pannier's packages it imports only format, raster and budget.
//
// It validates with walks of its own, which are four to eight times as fast as
// decoding with x/image, and do not hold the picture in memory.
//
// Its functions take only data that begins with WebP's signature.
package webpfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"

	"github.com/pannier/pannier/internal/image/format"
)

// Flags of the VP8X chunk.
const (
	flagAnimated = 1 << 1
	flagXMP      = 1 << 2
	flagEXIF     = 1 << 3
	flagAlpha    = 1 << 4
)

const (
	firstChunk    = 12
	flagsAt       = firstChunk + 8 // in a file that begins with a VP8X chunk
	vp8HeaderLen  = 10
	vp8lHeaderLen = 5
)

func le16(b []byte) int { return int(binary.LittleEndian.Uint16(b)) }
func le24(b []byte) int { return le16(b) | int(b[2])<<16 }

// ReadHeader reads the size of the canvas.
func ReadHeader(data []byte) (format.Header, error) {
	if len(data) < firstChunk+8 {
		return format.Header{}, format.ErrCutHeader
	}
	var size image.Point
	var err error
	switch body := data[firstChunk+8:]; string(data[firstChunk:][:4]) {
	case "VP8X":
		if len(body) < 10 {
			return format.Header{}, format.ErrCutHeader
		}
		size = image.Pt(le24(body[4:])+1, le24(body[7:])+1)
	case "VP8 ":
		size, err = vp8Size(body)
	case "VP8L":
		size, err = vp8lSize(body)
	default:
		err = errors.New("it does not begin with a VP8, VP8L or VP8X chunk")
	}
	if err != nil {
		return format.Header{}, err
	}
	return format.Header{MediaType: format.WebP, Width: size.X, Height: size.Y, Depth: 8}, nil
}

// IsAnimation reports whether a file whose header has been read is laid out as an
// animation. Decoders of stills refuse that even if it has only one frame.
func IsAnimation(data []byte) bool { return isExtended(data) && data[flagsAt]&flagAnimated != 0 }

func isExtended(data []byte) bool { return format.HasAt(data, firstChunk, "VP8X") }

// CountFrames adds a file's frames to f.
func CountFrames(data []byte, f *format.Frames) error {
	return eachFrame(data, func(next frame) error {
		f.Add(next.bounds.Dx(), next.bounds.Dy())
		return nil
	})
}

func vp8Size(stream []byte) (image.Point, error) {
	if len(stream) < vp8HeaderLen {
		return image.Point{}, format.ErrCutHeader
	}
	interframe, version, shown := stream[0]&1 != 0, stream[0]>>1&7, stream[0]&16 != 0
	if interframe || version > 3 || !shown || !format.HasAt(stream, 3, "\x9d\x01\x2a") {
		return image.Point{}, errors.New("its VP8 data is not a visible key frame")
	}
	size := image.Pt(le16(stream[6:])&0x3fff, le16(stream[8:])&0x3fff)
	if size.X == 0 || size.Y == 0 {
		return size, format.ErrNoPixels
	}
	return size, nil
}

func vp8lSize(stream []byte) (image.Point, error) {
	if len(stream) < vp8lHeaderLen {
		return image.Point{}, format.ErrCutHeader
	}
	v := binary.LittleEndian.Uint32(stream[1:])
	if stream[0] != 0x2f || v>>29 != 0 {
		return image.Point{}, errors.New("its VP8L data has a wrong signature or version")
	}
	return image.Pt(int(v&0x3fff)+1, int(v>>14&0x3fff)+1), nil
}

// A frame is a still or one frame of an animation. Its bitstream is known
// to be of the size of bounds.
type frame struct {
	bounds   image.Rectangle // on the canvas
	lossless bool
	stream   []byte
	alpha    []byte // the ALPH chunk of a lossy frame, or nil
}

func cutChunk(data []byte) (name string, body, rest []byte, err error) {
	if len(data) < 8 || int64(binary.LittleEndian.Uint32(data[4:])) > int64(len(data)-8) {
		return "", nil, nil, errors.New("a chunk is longer than what holds it")
	}
	end := 8 + int(binary.LittleEndian.Uint32(data[4:]))
	return string(data[:4]), data[8:end], data[min(end+end&1, len(data)):], nil
}

// eachFrame checks every length in the container. Bytes after the RIFF
// length are not part of the image.
func eachFrame(data []byte, visit func(frame) error) error {
	h, err := ReadHeader(data)
	if err != nil {
		return err
	}
	length := 8 + int64(binary.LittleEndian.Uint32(data[4:]))
	if length > int64(len(data)) {
		return fmt.Errorf("it ends after %d of the %d bytes its header promises", len(data), length)
	}
	chunks := data[firstChunk:max(length, firstChunk)]
	canvas := image.Rect(0, 0, h.Width, h.Height)
	name, body, _, err := cutChunk(chunks)
	switch {
	case err != nil:
		return err
	case name == "VP8X" && len(body) != 10:
		return errors.New("its VP8X chunk is malformed")
	case IsAnimation(data):
		return eachAnimationFrame(chunks, canvas, visit)
	}
	f, err := readFrame(chunks, canvas)
	if err != nil {
		return err
	}
	return visit(f)
}

func eachAnimationFrame(chunks []byte, canvas image.Rectangle, visit func(frame) error) error {
	var announced, seen bool
	for len(chunks) > 0 {
		name, body, rest, err := cutChunk(chunks)
		if err != nil {
			return err
		}
		chunks = rest
		switch name {
		case "ANIM":
			announced = len(body) >= 6
		case "VP8 ", "VP8L", "ALPH":
			return errors.New("it is an animation with image data outside its frames")
		case "ANMF":
			if !announced || len(body) < 16 {
				return errors.New("its ANIM or ANMF chunk is missing or malformed")
			}
			bounds := image.Rect(0, 0, le24(body[6:])+1, le24(body[9:])+1).Add(image.Pt(2*le24(body), 2*le24(body[3:])))
			if !bounds.In(canvas) {
				return errors.New("a frame lies outside the canvas")
			}
			f, err := readFrame(body[16:], bounds)
			if err == nil {
				err = visit(f)
			}
			if err != nil {
				return err
			}
			seen = true
		}
	}
	if !seen {
		return format.ErrNoImage
	}
	return nil
}

func readFrame(chunks []byte, bounds image.Rectangle) (frame, error) {
	f := frame{bounds: bounds}
	for len(chunks) > 0 {
		name, body, rest, err := cutChunk(chunks)
		if err != nil {
			return f, err
		}
		chunks = rest
		switch name {
		case "ALPH":
			if f.stream == nil {
				f.alpha = body
			}
		case "VP8 ", "VP8L":
			if f.stream != nil {
				return f, errors.New("a frame has two bitstreams")
			}
			f.stream, f.lossless = body, name == "VP8L"
		case "ANMF":
			return f, errors.New("it has an animation frame inside a still")
		}
	}
	if f.stream == nil {
		return f, format.ErrNoImage
	}
	readSize := vp8Size
	if f.lossless {
		readSize, f.alpha = vp8lSize, nil
	}
	size, err := readSize(f.stream)
	if err == nil && size != bounds.Size() {
		err = fmt.Errorf("its bitstream is %d x %d but its container says %d x %d", size.X, size.Y, bounds.Dx(), bounds.Dy())
	}
	return f, err
}
