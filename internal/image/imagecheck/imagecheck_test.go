package imagecheck_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/imagecheck"
)

func TestSamplesPassWithTheirHeaders(t *testing.T) {
	types := map[string]string{".png": format.PNG, ".jpg": format.JPEG, ".gif": format.GIF, ".webp": format.WebP}
	depths := map[string]int{"deep.png": 16, "interlaced.png": 2}
	for name, data := range formattest.Samples(t, "") {
		want := format.Header{MediaType: types[filepath.Ext(name)], Width: 61, Height: 45, Depth: 8, CMYK: name == "cmyk.jpg"}
		if depth, ok := depths[name]; ok {
			want.Depth = depth
		}
		if h, err := imagecheck.ReadHeader(data); h != want || err != nil {
			t.Errorf("%s: header %v, %v; want %v", name, h, err, want)
		}
		count := 1
		if strings.Contains(name, "animated") {
			count = 3
		}
		if f, err := imagecheck.CountFrames(data); f.Count != count || err != nil {
			t.Errorf("%s: frames %v, %v; want %d", name, f, err, count)
		}
		if err := formattest.Validate(data); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if err := formattest.Validate(append(data, "\x00\x00\x00\x18ftypmp42\xff\xd8\xff"...)); err != nil {
			t.Errorf("%s with a video appended: %v", name, err)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	for name, data := range formattest.Samples(t, "") {
		if strings.HasSuffix(name, ".jpg") {
			data = data[:len(data)-2] // A JPEG may lack its end marker.
		}
		for n := len(data) - 1; n >= 0; n -= 1 + min(n, len(data)-n)/50 {
			if formattest.Validate(data[:n:n]) == nil {
				t.Errorf("%s passes when cut at %d of %d bytes", name, n, len(data))
			}
		}
	}
}
