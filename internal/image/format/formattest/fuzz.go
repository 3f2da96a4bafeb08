package formattest

import (
	"errors"
	"image"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/imagecheck"
)

// Fuzz seeds f with the samples and damaged copies of them, and gives compare
// each input that is small enough to decode.
func Fuzz(f *testing.F, suffix, mediaType string, compare func(t *testing.T, data []byte, h format.Header)) {
	files := Samples(f, suffix)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data := files[name]
		f.Add(data)
		for range 60 {
			at := random.IntN(1 + random.IntN(len(data)))
			f.Add(Patched(data, at, data[at]^1<<random.IntN(8)))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := imagecheck.ReadHeader(data)
		frames, countErr := imagecheck.CountFrames(data)
		if err != nil || h.MediaType != mediaType || frames.Pixels > 1<<20 || int64(frames.Width)*int64(frames.Height) > 1<<20 {
			return
		}
		if countErr != nil && Validate(data) == nil {
			t.Fatalf("passed, though counting its frames fails: %v", countErr)
		}
		if err := Validate(data); errors.Is(err, imagecheck.ErrPanic) {
			t.Fatal(err)
		}
		compare(t, data, h)
	})
}

// Agree fails if one of the walk and the decoder refuses a file that the other
// takes, unless the refusal contains one of the excuses.
func Agree(t *testing.T, walkErr, decodeErr error, excuses ...string) {
	t.Helper()
	if (walkErr == nil) == (decodeErr == nil) {
		return
	}
	refusal := errors.Join(walkErr, decodeErr).Error()
	if !slices.ContainsFunc(excuses, func(e string) bool { return strings.Contains(refusal, e) }) {
		t.Errorf("the walk says %v, and Go's decoder says %v", walkErr, decodeErr)
	}
}

// SameSize fails if a decoder that succeeded disagrees with the header.
func SameSize(t *testing.T, h format.Header, m image.Image, err error) {
	t.Helper()
	if err == nil && m.Bounds().Size() != image.Pt(h.Width, h.Height) {
		t.Errorf("the header says %d x %d, and Go's decoder says %v", h.Width, h.Height, m.Bounds())
	}
}
