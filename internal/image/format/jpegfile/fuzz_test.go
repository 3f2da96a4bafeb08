package jpegfile_test

import (
	"bytes"
	"errors"
	"image/jpeg"
	"slices"
	"testing"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
)

// Go's JPEG decoder searches on after damage, refuses several legal layouts and
// reads odd tables in its own way. So the two are compared where both follow
// the standard: on one scan with no restarts, under an encoder's own headers.
func FuzzJPEG(f *testing.F) {
	var headers [][]byte
	for _, data := range formattest.Samples(f, ".jpg") {
		if _, err := jpeg.Decode(bytes.NewReader(data)); err == nil && len(markers(data, markerSOS)) == 1 && len(markers(data, markerDRI)) == 0 {
			sos := markers(data, markerSOS)[0]
			headers = append(headers, data[:sos+2+be16(data[sos+2:])])
		}
	}
	if len(headers) == 0 {
		f.Fatal("no sample can be compared")
	}
	formattest.Fuzz(f, ".jpg", format.JPEG, func(t *testing.T, data []byte, h format.Header) {
		m, err := jpeg.Decode(bytes.NewReader(data))
		formattest.SameSize(t, h, m, err)
		walkErr := formattest.Validate(data)
		i := slices.IndexFunc(headers, func(header []byte) bool { return bytes.HasPrefix(data, header) })
		if i < 0 {
			return
		}
		scan, ended := bytes.CutSuffix(data[len(headers[i]):], []byte{0xff, markerEOI})
		if !ended || bytes.Count(scan, []byte{0xff}) != bytes.Count(scan, []byte{0xff, 0}) {
			return
		}
		// Go's decoder drops a coefficient that lies past its block, even one
		// whose value the file is too short to hold.
		if errors.Is(walkErr, format.ErrShortData) && err == nil {
			walkErr = formattest.Validate(inserted(data, len(data)-2, "\x00\x00"))
			if walkErr == nil {
				t.Fatal("the walk ran out of data that Go's decoder found")
			}
		}
		formattest.Agree(t, walkErr, err, "impossible code", "does not end where")
	})
}
