package fit

import (
	"bytes"
	"context"
	"encoding/binary"
	"maps"

	"github.com/pannier/pannier/internal/image/exif"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// WithoutLocation returns an admitted image without the parts that say where it
// was taken, and without appended data. It returns nil if there is nothing to cut.
// It decodes no pixels.
func WithoutLocation(ctx context.Context, data []byte) ([]byte, error) {
	s, err := readSource(ctx, data)
	if err != nil {
		return nil, err
	}
	edited, _ := s.edit(false)
	return edited, nil
}

func (s *source) readMetadata() {
	s.orientation, s.has, s.located = raster.Upright, map[format.Kind]bool{}, map[format.Kind]bool{}
	s.Parts(func(part format.Part) {
		switch part.Kind {
		case format.EXIF:
			tags := exif.Read(bytes.TrimPrefix(part.Body, []byte(format.EXIFPrefix)))
			if !s.has[format.EXIF] {
				s.orientation = raster.Orientation(tags.Orientation)
			}
			if tags.HasLocation {
				s.located[format.EXIF] = true
			}
		case format.Text:
			// XMP has the first spelling, and drones write the second.
			if bytes.Contains(part.Body, []byte("GPSLatitude")) || bytes.Contains(part.Body, []byte("GpsLatitude")) {
				s.located[format.Text] = true
			}
		case format.Profile:
			s.profile = append(s.profile, part.Body...)
		}
		s.has[part.Kind] = true
	})
	s.profile = rgbProfile(s.profile)
}

// rgbProfile returns the ICC profile that p begins with. It returns nil if that is
// cut short, or is for grey or CMYK, and so cannot describe a converted image.
func rgbProfile(p []byte) []byte {
	const colorSpaceAt, signatureAt, maxLen = 16, 36, 1 << 20
	if !format.HasAt(p, colorSpaceAt, "RGB ") || !format.HasAt(p, signatureAt, "acsp") {
		return nil
	}
	if size := binary.BigEndian.Uint32(p); size <= uint32(min(len(p), maxLen)) {
		return p[:size]
	}
	return nil
}

// edit returns the file as it is sent if it need not be encoded again, and the
// reasons why that differs from the original. It returns nil if it does not.
func (s *source) edit(keepMetadata bool) (edited []byte, reasons []Reason) {
	// If one part gives the location, all of its kind go: XMP can span several parts,
	// and a camera's own notes among the EXIF tags can repeat it.
	drops := map[format.Kind]bool{format.Damaged: true}
	trailer := s.data[s.End:]
	if !keepMetadata && (len(s.located) > 0 || len(trailer) > 0) {
		maps.Copy(drops, s.located)
		drops[format.Index], trailer = len(trailer) > 0, nil
		reasons = append(reasons, Metadata)
	}
	if s.has[format.Damaged] || s.Missing != nil {
		reasons = append(reasons, Repair)
	}
	if reasons == nil {
		return nil, nil
	}

	edited = make([]byte, 0, s.End+len(s.Missing)+len(trailer))
	done, needsOrientation := 0, s.orientation != raster.Upright
	s.Parts(func(part format.Part) {
		if !drops[part.Kind] {
			return
		}
		edited, done = append(edited, s.data[done:part.From]...), part.To
		if part.Kind == format.EXIF && needsOrientation { // or the picture would be shown sideways
			edited, needsOrientation = append(edited, s.WrapEXIF(exif.OnlyOrientation(int(s.orientation)))...), false
		}
	})
	edited = append(append(edited, s.data[done:s.End]...), s.Missing...)
	if s.Mend != nil {
		s.Mend(edited)
	}
	return append(edited, trailer...), reasons
}
