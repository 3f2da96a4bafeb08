package pngfile_test

import (
	"bytes"
	"encoding/binary"
	"image/png"
	"slices"
	"testing"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/pngfile"
)

// withRightChecksums lets damage get past the checksums.
func withRightChecksums(data []byte) []byte {
	data = slices.Clone(data)
	for rest := data[len(pngfile.Signature):]; len(rest) >= 12 && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-12); {
		rest = rest[copy(rest, chunk(string(rest[4:8]), rest[8:][:binary.BigEndian.Uint32(rest)])):]
	}
	return data
}

func FuzzPNG(f *testing.F) {
	formattest.Fuzz(f, ".png", format.PNG, func(t *testing.T, data []byte, h format.Header) {
		data = withRightChecksums(data)
		m, err := png.Decode(bytes.NewReader(data))
		formattest.SameSize(t, h, m, err)
		walkErr := formattest.Validate(data)
		if walkErr != nil && (bytes.Contains(data, []byte("acTL")) || bytes.Contains(data, []byte("fcTL"))) {
			return // Go's decoder reads no animation.
		}
		formattest.Agree(t, walkErr, err,
			// Go's decoder passes over chunks it does not know, and late IDATs.
			"critical chunk", "where a chunk should begin", "not consecutive", "palette is repeated",
			// It refuses what libpng only warns of.
			"tRNS", "PLTE", "chunk out of order", "bad IEND length", "too much pixel data")
	})
}
