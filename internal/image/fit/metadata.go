package fit

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"

	"github.com/pannier/pannier/internal/image/exif"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// WithoutLocation returns an admitted image without the parts that say where it
// was taken, and without appended data. It returns nil if there is nothing to cut.
// It decodes no pixels.
func WithoutLocation(ctx context.Context, data []byte) ([]byte, error) {
	s, err := readSource(ctx, data)
	if err != nil || s.edits(Target{}) == nil {
		return nil, err
	}
	return s.edited(Target{}), nil
}

// metadata is what a file holds beside its picture.
type metadata struct {
	orientation raster.Orientation
	profile     []byte // an ICC profile for RGB, or nil

	// has holds the kinds of part that the file has, and located those of which
	// some part says where the picture was taken.
	has, located map[format.Kind]bool
	sizes        map[format.Kind]int64 // of all the parts of each kind, in bytes
}

func readMetadata(parts iter.Seq[format.Part]) metadata {
	m := metadata{orientation: raster.Upright, has: map[format.Kind]bool{}, located: map[format.Kind]bool{}, sizes: map[format.Kind]int64{}}
	for part := range parts {
		switch part.Kind {
		case format.EXIF:
			tags := exif.Read(bytes.TrimPrefix(part.Body, []byte(format.EXIFPrefix)))
			if !m.has[format.EXIF] {
				m.orientation = raster.Orientation(tags.Orientation)
			}
			m.located[format.EXIF] = m.located[format.EXIF] || tags.HasLocation
		case format.Text:
			// XMP has the first spelling, and drones write the second.
			if bytes.Contains(part.Body, []byte("GPSLatitude")) || bytes.Contains(part.Body, []byte("GpsLatitude")) {
				m.located[format.Text] = true
			}
		case format.Profile:
			m.profile = append(m.profile, part.Body...)
		}
		m.has[part.Kind] = true
		m.sizes[part.Kind] += int64(len(part.Raw))
	}
	m.profile = rgbProfile(m.profile)
	return m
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

// edits returns the reasons for which the file cannot be sent byte for byte,
// even if its picture fits.
func (m metadata) edits(t Target) (reasons []Reason) {
	if m.drops(format.EXIF, t) || m.drops(format.Text, t) || m.drops(format.Trailer, t) {
		reasons = append(reasons, Metadata)
	}
	if m.has[format.Damaged] || m.has[format.Missing] {
		reasons = append(reasons, Repair)
	}
	return reasons
}

// drops reports whether the parts of a kind are left out. If one part gives the
// location, all of its kind go: XMP can span several parts, and a camera's own
// notes among the EXIF tags can repeat it.
func (m metadata) drops(kind format.Kind, t Target) bool {
	switch {
	case kind == format.Damaged:
		return true
	case t.KeepMetadata:
		return false
	case kind == format.Trailer || kind == format.Index:
		return m.has[format.Trailer]
	}
	return m.located[kind]
}

// keptParts yields the parts that are not dropped. A picture whose EXIF is dropped
// keeps its orientation, or it would be shown sideways.
func (s *source) keptParts(t Target) iter.Seq[format.Part] {
	return func(yield func(format.Part) bool) {
		needsOrientation := s.orientation != raster.Upright
		for part := range s.parts {
			if s.drops(part.Kind, t) {
				if part.Kind != format.EXIF || !needsOrientation {
					continue
				}
				part, needsOrientation = format.Part{Kind: format.EXIF, Raw: s.wrapEXIF(exif.OnlyOrientation(int(s.orientation)))}, false
			}
			if !yield(part) {
				return
			}
		}
	}
}

// edited returns the file as it is sent if it need not be encoded again.
func (s *source) edited(t Target) []byte { return s.join(s.keptParts(t)) }

func (m metadata) editedLen(t Target) (n int64) {
	for kind, size := range m.sizes {
		if !m.drops(kind, t) {
			n += size
		}
	}
	return n
}
