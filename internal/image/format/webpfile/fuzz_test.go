package webpfile_test

import (
	"bytes"
	"errors"
	"testing"

	"golang.org/x/image/webp"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/webpfile"
)

func FuzzWebP(f *testing.F) {
	formattest.Fuzz(f, ".webp", format.WebP, func(t *testing.T, data []byte, _ format.Header) {
		var firstErr error
		frames, containerErr := webpfile.Frames(data)
		for _, frame := range frames {
			still := frame.Still(frame.StreamLen())
			walkErr := formattest.Validate(still)
			firstErr = errors.Join(firstErr, walkErr)
			if !frame.HasUnsortedCode(t) {
				_, err := webp.Decode(bytes.NewReader(still))
				// These follow libwebp, which is the stricter.
				formattest.Agree(t, walkErr, err, "prefix codes", "ALPH", "impossible code", "last partition is empty")
			}
		}
		if err := formattest.Validate(data); (err == nil) != (firstErr == nil && containerErr == nil) {
			t.Errorf("the file gets %v, but its frames %v and its container %v", err, firstErr, containerErr)
		}
	})
}
