package testimage_test

import (
	"bytes"
	"image"
	"testing"

	_ "golang.org/x/image/webp"

	"github.com/pannier/pannier/internal/testing/testimage"
)

func TestImagesDecodeRepeatAndDifferBySeed(t *testing.T) {
	for format, generate := range map[string]func(w, h int, seed uint64) []byte{
		"png":  testimage.PNG,
		"jpeg": testimage.JPEG,
		"gif":  func(w, h int, seed uint64) []byte { return testimage.GIF(w, h, 2, seed) },
		"webp": testimage.WebP,
	} {
		m, got, err := image.Decode(bytes.NewReader(generate(9, 5, 1)))
		if err != nil || got != format || m.Bounds() != image.Rect(0, 0, 9, 5) {
			t.Errorf("%s: decoded as %q, %v", format, got, err)
		}
		if !bytes.Equal(generate(9, 5, 1), generate(9, 5, 1)) {
			t.Errorf("%s: one seed gave two files", format)
		}
		seen := map[string]bool{}
		for seed := range uint64(300) {
			seen[string(generate(1, 1, seed))] = true
		}
		if len(seen) != 300 {
			t.Errorf("%s: 300 seeds gave %d files", format, len(seen))
		}
	}
}
