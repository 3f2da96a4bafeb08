package fit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zlib"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

const (
	video      = "\x00\x00\x00\x18ftypmp42\xff\xd8\xff\xd9 and so on"
	locatedXMP = `<rdf:Description exif:GPSLatitude="51,30.1N"/>`
)

func deflated(text string) string {
	var b bytes.Buffer
	z := zlib.NewWriter(&b)
	_, _ = z.Write([]byte(text))
	z.Close()
	return b.String()
}

func TestLocationAndAppendedDataAreCutOutWithoutReencoding(t *testing.T) {
	gps := tiff(binary.BigEndian, 1, tagGPS)
	photo, drawing, still := testimage.JPEG(30, 20, 1), testimage.PNG(30, 20, 1), testimage.WebP(30, 20, 1)
	tagged, animation := withEXIF(photo, tiff(binary.BigEndian, 1)), testimage.GIF(30, 20, 1, 1)
	for name, c := range map[string]struct{ data, want []byte }{
		"JPEG with GPS tags":      {withEXIF(photo, gps), photo},
		"JPEG with XMP in pieces": {withSegment(withSegment(tagged, 0xe1, locatedXMP), 0xe1, "<x:xmpmeta>"), tagged},
		"JPEG with a video":       {slices.Concat(tagged, []byte(video)), tagged},
		"JPEG with a gain map":    {slices.Concat(withSegment(photo, 0xe2, "MPF\x00index"), photo), photo},
		"PNG with GPS tags":       {withEXIF(drawing, gps), drawing},
		"PNG with tags as text":   {withChunk(drawing, "tEXt", []byte("exif:GPSLatitude\x0051/1")), drawing},
		"PNG with compressed XMP": {withChunk(drawing, "iTXt", []byte("XML:com.adobe.xmp\x00\x01\x00en\x00\x00"+deflated(locatedXMP))), drawing},
		"PNG with hexadecimal tags": {
			withChunk(drawing, "zTXt", []byte("Raw profile type exif\x00\x00"+deflated(fmt.Sprintf("\nexif\n  %d\n%x\n%x\n", len(gps), gps[:9], gps[9:])))), drawing,
		},
		"PNG with a video":   {slices.Concat(drawing, []byte(video)), drawing},
		"WebP with GPS tags": {withEXIF(still, gps), extended(still, 0)},
		"WebP with XMP": {
			extended(still, 12, testimage.Chunk("EXIF", []byte("odd")), testimage.Chunk("XMP ", []byte(locatedXMP))), withEXIF(still, []byte("odd")),
		},
		"WebP with a video": {slices.Concat(still, []byte(video)), still},
		"GIF with XMP":      {slices.Concat(animation[:len(animation)-1], []byte("\x21\xff\x0bXMP DataXMP"+string(rune(len(locatedXMP)))+locatedXMP+"\x00;")), animation},
		"GIF with a video":  {slices.Concat(animation, []byte(video)), animation},
	} {
		formattest.Must(t, formattest.Validate(c.data))
		target := roomy()
		target.MaxBytes = int64(len(c.want)) // The limit applies to what is left.
		if r := fitTo(t, c.data, target); !bytes.Equal(r.Data, c.want) || r.Reencoded || !slices.Equal(r.Reasons, []Reason{Metadata}) {
			t.Errorf("%s: got %d bytes for %v, want %d", name, len(r.Data), r.Reasons, len(c.want))
		}
		target = roomy()
		target.KeepMetadata = true
		if r := fitTo(t, c.data, target); !r.Usable || r.Data != nil || r.Reasons != nil {
			t.Errorf("%s: changed for %v, though the target keeps metadata", name, r.Reasons)
		}
	}
}

func TestCuttingTheLocationKeepsTheOrientation(t *testing.T) {
	for _, plain := range [][]byte{testimage.JPEG(30, 20, 1), testimage.PNG(30, 20, 1), testimage.WebP(30, 20, 1)} {
		if cut, err := WithoutLocation(t.Context(), plain); cut != nil || err != nil {
			t.Errorf("an image with no location was changed: %v", err)
		}
		cut, err := WithoutLocation(t.Context(), withEXIF(plain, tiff(binary.LittleEndian, 6, tagGPS)))
		formattest.Must(t, err)
		formattest.Must(t, formattest.Validate(cut))
		s, err := readSource(t.Context(), cut)
		if err != nil || s.orientation != 6 || s.located[format.EXIF] {
			t.Errorf("got %+v, %v", s, err)
		}
	}
}

func TestSmallFaultsAreRepairedWithoutReencoding(t *testing.T) {
	photo, drawing := formattest.Sample(t, "progressive.jpg"), withChunk(testimage.PNG(30, 20, 1), "tEXt", []byte("good\x00text"))
	open, baseline := photo[:len(photo)-2], formattest.Sample(t, "baseline.jpg")
	stray := bytes.ReplaceAll(testtext.Noise(3000, 1), []byte{0xff}, []byte{0xff, 0})
	for name, c := range map[string]struct {
		data, want []byte
		keep       bool
		reasons    []Reason
	}{
		"a bad checksum":     {formattest.Patched(withChunk(drawing, "tEXt", []byte("a\x00b")), 33+8, 'z'), drawing, true, []Reason{Repair}},
		"text that explodes": {withChunk(drawing, "zTXt", []byte("a\x00\x00"+deflated(strings.Repeat("a", 5<<20)))), drawing, false, []Reason{Repair}},
		"stray bytes":        {slices.Concat(open, stray, photo[len(open):]), photo, false, []Reason{Repair}},
		"in a baseline file": {slices.Concat(baseline[:len(baseline)-2], stray, photo[len(open):], []byte(video)), baseline, false, []Reason{Metadata, Repair}},
		"no end marker":      {open, photo, false, []Reason{Repair}},
		"and a trailer":      {slices.Concat(open, []byte(video)), photo, false, []Reason{Metadata, Repair}},
		"that is kept":       {slices.Concat(open, []byte(video)), slices.Concat(photo, []byte(video)), true, []Reason{Repair}},
	} {
		formattest.Must(t, formattest.Validate(c.data))
		target := roomy()
		target.KeepMetadata = c.keep
		if r := fitTo(t, c.data, target); !bytes.Equal(r.Data, c.want) || !slices.Equal(r.Reasons, c.reasons) {
			t.Errorf("%s: got %d bytes for %v, want %d", name, len(r.Data), r.Reasons, len(c.want))
		}
		target.MaxSide = 9
		converted(t, c.data, target)
	}
}

func iccProfile(space string, size int) string {
	p := slices.Concat(testimage.BigEndian(size), testtext.Noise(size-4, 1))
	copy(p[16:], space)
	copy(p[36:], "acsp")
	return string(p)
}

func TestAConversionKeepsAnRGBProfile(t *testing.T) {
	photo, p3, long := testimage.JPEG(30, 20, 1), iccProfile("RGB ", 536), iccProfile("RGB ", 100_000)
	inJPEG := func(data []byte, piece string) []byte {
		return withSegment(data, 0xe2, "ICC_PROFILE\x00\x01\x01"+piece)
	}
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"JPEG":           {inJPEG(photo, p3), p3},
		"JPEG in pieces": {inJPEG(inJPEG(photo, long[60_000:]), long[:60_000]), long},
		"PNG":            {withChunk(testimage.PNG(30, 20, 1), "iCCP", []byte("P3\x00\x00"+deflated(p3))), p3},
		"WebP":           {extended(testimage.WebP(30, 20, 1), 32, testimage.Chunk("ICCP", []byte(p3))), p3},
		"CMYK":           {inJPEG(formattest.Sample(t, "cmyk.jpg"), iccProfile("CMYK", 536)), ""},
		"cut short":      {inJPEG(photo, p3[:300]), ""},
	} {
		for _, target := range []Target{roomy(format.JPEG), roomy(format.PNG)} {
			target.MaxSide = 20
			converted(t, c.data, target)
			s, err := readSource(t.Context(), fitTo(t, c.data, target).Data)
			formattest.Must(t, err)
			if string(s.profile) != c.want || s.has[format.Profile] != (c.want != "") {
				t.Errorf("%s as %v: got a profile of %d bytes, want %d", name, target.Types, len(s.profile), len(c.want))
			}
		}
	}
}
