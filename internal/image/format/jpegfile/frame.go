package jpegfile

import (
	"errors"
	"fmt"
	"image"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

func startsFrame(marker byte) bool {
	return markerSOF0 <= marker && marker <= markerSOF15 && marker != markerDHT && marker != markerDAC || marker == markerSOF55
}

// A component is one colour channel of a frame.
type component struct {
	id, quantTable byte
	h, v           int // sampling factors: its blocks across and down in one unit
}

// A frame is a start-of-frame segment.
type frame struct {
	width, height int
	progressive   bool
	count         int // of components
	components    [4]component
	maxH, maxV    int
}

// ReadHeader reads as far as the frame header.
func ReadHeader(data []byte) (format.Header, error) {
	f, err := findFrame(data)
	if err != nil {
		return format.Header{}, err
	}
	return format.Header{MediaType: format.JPEG, Width: f.width, Height: f.height, Depth: 8, CMYK: f.count == 4}, nil
}

func findFrame(data []byte) (frame, error) {
	for data = data[2:]; ; {
		marker, body, rest, err := cutSegment(data)
		switch {
		case errors.Is(err, errNoEOI):
			return frame{}, format.ErrCutHeader
		case err != nil:
			return frame{}, err
		case startsFrame(marker):
			return parseFrame(marker, body)
		case marker == markerSOS || marker == markerEOI:
			return frame{}, errors.New("it has no frame header")
		}
		data = rest
	}
}

func parseFrame(marker byte, body []byte) (f frame, err error) {
	if len(body) < 9 || len(body) != 6+3*int(body[5]) {
		return f, errors.New("its frame header is malformed")
	}
	f = frame{height: be16(body[1:]), width: be16(body[3:]), progressive: marker == markerSOF2, count: int(body[5])}
	var variant string
	switch {
	case f.width == 0:
		return f, format.ErrNoPixels
	case marker == markerSOF55:
		variant = "is JPEG-LS"
	case marker&3 == 3:
		variant = "is lossless JPEG"
	case marker&8 != 0:
		variant = "uses arithmetic coding"
	case marker > markerSOF2:
		variant = "is hierarchical JPEG"
	case body[0] != 8:
		variant = fmt.Sprintf("has %d-bit samples", body[0])
	case f.height == 0:
		variant = "gives no height in its header"
	case f.count == 2 || f.count > len(f.components):
		variant = fmt.Sprintf("has %d colour components", f.count)
	}
	if variant != "" {
		return f, fmt.Errorf("it %s, and %w", variant, format.ErrUnsupported)
	}
	for i := range f.count {
		b := body[6+3*i:]
		c := component{id: b[0], h: int(b[1] >> 4), v: int(b[1] & 15), quantTable: b[2]}
		if c.h < 1 || c.h > 4 || c.v < 1 || c.v > 4 || c.quantTable > 3 {
			return f, errors.New("a colour component has impossible parameters")
		}
		f.components[i], f.maxH, f.maxV = c, max(f.maxH, c.h), max(f.maxV, c.v)
	}
	return f, nil
}

// samples returns the size of component c when each block gives side x side samples.
func (f *frame) samples(c, side int) image.Point {
	return image.Pt(format.CeilDiv(f.width*f.components[c].h*side, 8*f.maxH), format.CeilDiv(f.height*f.components[c].v*side, 8*f.maxV))
}

// blocks returns how many blocks a scan of component c alone has.
func (f *frame) blocks(c int) int { return int(raster.Area(f.samples(c, 1))) }
