package fit

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/exif"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
	"github.com/pannier/pannier/internal/testing/testimage"
)

func TestAnImageThatFitsIsNotDecoded(t *testing.T) {
	mem := budget.New(1)
	release, err := mem.Acquire(t.Context(), 1)
	formattest.Must(t, err)
	defer release()
	target := roomy()
	target.Animation = true
	for _, data := range [][]byte{
		testimage.PNG(30, 20, 1), testimage.WebP(30, 20, 1), testimage.GIF(30, 20, 3, 1), testimage.AnimatedWebP(30, 20, 3, 1),
		withEXIF(testimage.JPEG(30, 20, 1), tiff(binary.BigEndian, 1)), withEXIF(testimage.JPEG(30, 20, 1), tiff(binary.BigEndian, 9)),
		formattest.Sample(t, "sampling.jpg"), formattest.Sample(t, "progressive-restarts.jpg"), formattest.Sample(t, "lossy-alpha.webp"),
	} {
		target.MaxBytes = int64(len(data))
		// With no memory to be had, a decode would wait out the deadline.
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 1)
			defer cancel()
			if r, err := Image(ctx, data, target, mem); err != nil || !r.Usable || r.Data != nil || r.Reasons != nil {
				t.Errorf("%s: %v, %v", r.MediaType, r.Reasons, err)
			}
		})
	}
}

func TestAConversionWaitsForMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := budget.New(1000)
		release, err := mem.Acquire(t.Context(), 1)
		formattest.Must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 1)
		defer cancel()
		if _, err := Image(ctx, testimage.PNG(30, 20, 1), roomy(format.JPEG), mem); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		release()
		for range 2 {
			if r, err := Image(t.Context(), testimage.PNG(30, 20, 1), roomy(format.JPEG), mem); err != nil || r.Data == nil {
				t.Fatal(err)
			}
		}
	})
}

func TestAHugeFrameOnASmallCanvasQueuesWithTheLargeConversions(t *testing.T) {
	huge := formattest.Patched(testimage.GIF(300, 300, 1, 1), 6, 30, 0, 20, 0)
	synctest.Test(t, func(t *testing.T) {
		const total = 400 << 20
		mem := budget.New(total)
		release, err := mem.AcquireFairly(t.Context(), total*3/4, 300*300)
		formattest.Must(t, err)
		done := make(chan Result, 1)
		go func() {
			r, _ := Image(t.Context(), huge, roomy(format.PNG), mem)
			done <- r
		}()
		synctest.Wait()
		if r, err := Image(t.Context(), testimage.GIF(30, 20, 1, 1), roomy(format.PNG), mem); err != nil || !r.Reencoded || len(done) > 0 {
			t.Errorf("the small one got %+v, %v, after %d large ones", r, err, len(done))
		}
		release()
		if r := <-done; !r.Reencoded || r.Width != 30 {
			t.Errorf("the large one got %+v", r)
		}
	})
}

func TestEveryOrientationComesOutUpright(t *testing.T) {
	const w, h = 48, 32
	// Where each stored pixel is shown, from the EXIF standard's table.
	shownAt := map[int]func(x, y int) (int, int){
		2: func(x, y int) (int, int) { return w - 1 - x, y },
		3: func(x, y int) (int, int) { return w - 1 - x, h - 1 - y },
		4: func(x, y int) (int, int) { return x, h - 1 - y },
		5: func(x, y int) (int, int) { return y, x },
		6: func(x, y int) (int, int) { return h - 1 - y, x },
		7: func(x, y int) (int, int) { return h - 1 - y, w - 1 - x },
		8: func(x, y int) (int, int) { return y, w - 1 - x },
	}
	for _, plain := range [][]byte{testimage.JPEG(w, h, 1), testimage.PNG(w, h, 1), testimage.WebP(w, h, 1)} {
		stored, format, err := image.Decode(bytes.NewReader(plain))
		formattest.Must(t, err)
		for value, place := range shownAt {
			want := image.NewRGBA(image.Rect(0, 0, w, h))
			if value >= 5 {
				want = image.NewRGBA(image.Rect(0, 0, h, w))
			}
			for i := range w * h {
				x, y := place(i%w, i/w)
				want.Set(x, y, stored.At(i%w, i/w))
			}
			tolerance := map[string]float64{"jpeg": 3}[format]
			for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
				if d := formattest.Distance(t, converted(t, withEXIF(plain, tiff(order, value)), roomy(), Orientation), want); d > tolerance {
					t.Errorf("%s with orientation %d is off by %.1f", format, value, d)
				}
			}
		}
	}
	small := roomy()
	small.MaxSide = 24
	if size := converted(t, withEXIF(testimage.JPEG(w, h, 1), tiff(binary.BigEndian, 6)), small, Side, Orientation).Bounds().Size(); size != image.Pt(16, 24) {
		t.Errorf("turned and shrunk, it is %v", size)
	}
}

func TestAnAnimationGivesItsFirstFrame(t *testing.T) {
	animation := testimage.GIF(30, 20, 3, 1)
	first, err := gif.Decode(bytes.NewReader(animation))
	formattest.Must(t, err)
	for name, c := range map[string]struct {
		data []byte
		want image.Image
	}{
		"GIF":               {animation, first},
		"APNG":              {testimage.AnimatedPNG(30, 20, 2, 1), testimage.Picture(30, 20, 1)},
		"WebP":              {testimage.AnimatedWebP(30, 20, 3, 1), testimage.Picture(30, 20, 1)},
		"WebP of one frame": {testimage.AnimatedWebP(30, 20, 1, 1), testimage.Picture(30, 20, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			if d := formattest.Distance(t, converted(t, c.data, roomy(), Animation), c.want); d != 0 {
				t.Errorf("it is off by %.2f", d)
			}
		})
	}
}

func TestAGIFFrameKeepsItsPlaceOnTheCanvas(t *testing.T) {
	var out bytes.Buffer
	frame := image.NewPaletted(image.Rect(10, 10, 30, 30), color.Palette{color.Black})
	formattest.Must(t, gif.EncodeAll(&out, &gif.GIF{Image: []*image.Paletted{frame}, Delay: []int{0}, Config: image.Config{Width: 30, Height: 30}}))
	data := out.Bytes()
	data[6], data[8] = 20, 20 // the frame now reaches outside
	want := formattest.Page(20, 20, color.White, color.White)
	draw.Draw(want, frame.Rect, image.Black, image.Point{}, draw.Src)
	if d := formattest.Distance(t, converted(t, data, roomy(format.PNG), Type), want); d != 0 {
		t.Errorf("it is off by %.2f", d)
	}
}

func TestDeepAndCMYKImagesBecomeEightBitRGB(t *testing.T) {
	for name, reason := range map[string]Reason{"deep.png": Depth, "cmyk.jpg": CMYK} {
		original, _, err := image.Decode(bytes.NewReader(formattest.Sample(t, name)))
		formattest.Must(t, err)
		if d := formattest.Distance(t, converted(t, formattest.Sample(t, name), roomy(format.PNG, format.JPEG), reason), original); d > 12 {
			t.Errorf("%s is off by %.1f", name, d)
		}
	}
}

func TestTextOnTransparencyStaysVisible(t *testing.T) {
	for _, c := range []struct{ ink, paper color.Color }{{color.Black, color.White}, {color.White, color.Black}} {
		// A solid panel in the other colour, larger than the text, must not decide.
		lettering, want := formattest.Page(200, 200, c.ink, color.Transparent), formattest.Page(200, 200, c.ink, c.paper)
		for _, picture := range []*image.NRGBA{lettering, want} {
			draw.Draw(picture, image.Rect(0, 0, 200, 120), image.NewUniform(c.paper), image.Point{}, draw.Src)
		}
		if d := formattest.Distance(t, converted(t, encodePNG(t, lettering), roomy(format.JPEG), Type), want); d > 2 {
			t.Errorf("ink of %v is off by %.1f", c.ink, d)
		}
	}
}

func TestQualityIsGivenUpBeforeSize(t *testing.T) {
	original := testimage.Picture(300, 200, 1)
	data := encodePNG(t, original)
	var least bytes.Buffer
	formattest.Must(t, jpegfile.Encode(&least, formattest.Raster(original).ForJPEG(), leastQuality, nil))

	target := roomy()
	target.MaxBytes = int64(least.Len())
	if size := converted(t, data, target, Bytes).Bounds().Size(); size != image.Pt(300, 200) {
		t.Errorf("it was shrunk to %v", size)
	}
	for _, types := range [][]string{{format.JPEG, format.PNG}, {format.PNG}} {
		target.Types, target.MaxBytes = types, int64(least.Len()-1)
		converted(t, data, target, Bytes)
		if r := fitTo(t, data, target); r.Width >= 300 || int64(len(r.Data)) < target.MaxBytes/2 {
			t.Errorf("as %v it is %d wide, in %d of %d bytes", types, r.Width, len(r.Data), target.MaxBytes)
		}
	}
	target.MaxBytes = 50
	if r := fitTo(t, data, target); r.Usable || r.Problem != string(ErrNoRoom) {
		t.Errorf("in 50 bytes: %+v", r)
	}
}

func TestScreenshotsStayPNGAndPhotographsDoNot(t *testing.T) {
	target := roomy()
	target.MaxSide = 600
	for want, picture := range map[string]image.Image{format.PNG: formattest.Page(640, 640, color.Black, color.White), format.JPEG: testimage.Picture(640, 640, 1)} {
		if r := fitTo(t, encodePNG(t, picture), target); r.MediaType != want || r.Width != 600 {
			t.Errorf("got %s, %d wide, want %s", r.MediaType, r.Width, want)
		}
	}
}

func TestWhatCannotBeDecodedIsSentIfItCanBe(t *testing.T) {
	broken := testimage.JPEG(64, 64, 1)
	broken = slices.Delete(broken, len(broken)-100, len(broken)-2)
	if r := fitTo(t, withEXIF(broken, tiff(binary.BigEndian, 6)), roomy()); !r.Usable || r.Data != nil || r.Problem != string(errUndecodable) {
		t.Errorf("sideways: %+v", r)
	}
	if r := fitTo(t, withEXIF(broken, tiff(binary.BigEndian, 6, tagGPS)), roomy()); !r.Usable || !bytes.Equal(r.Data, withEXIF(broken, exif.OnlyOrientation(6))) {
		t.Errorf("sideways, it keeps its location: %v", r.Reasons)
	}
	if r := fitTo(t, broken, roomy(format.PNG)); r.Usable || r.Problem != string(errUndecodable) {
		t.Errorf("of the wrong type: %+v", r)
	}
}

// faulty is a context that makes whichever parser or decoder asks it panic.
type faulty struct{ context.Context }

func (faulty) Err() error { panic("a bug") }

func TestAPanicCostsOneImageAndNoMemory(t *testing.T) {
	mem := budget.New(1)
	for name, data := range formattest.Samples(t, "") {
		target := roomy()
		target.MaxSide = 9
		if r, err := Image(faulty{t.Context()}, data, target, mem); err != nil || r.Usable || r.Problem != string(errUndecodable) {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
}

func TestEverySampleConverts(t *testing.T) {
	for _, data := range formattest.Samples(t, "") {
		for _, target := range []Target{roomy(format.PNG), roomy(format.JPEG)} {
			target.MaxSide = 40
			converted(t, data, target)
		}
	}
}

func TestCorpusConverts(t *testing.T) {
	for name, data := range formattest.Corpus(t, "") {
		header, _ := imagecheck.ReadHeader(data)
		for _, side := range []int{0, min(300, max(header.Width, header.Height)-1)} {
			target := roomy()
			target.MaxSide = side
			switch r := fitTo(t, data, target); {
			case r.Problem != "" && header.MediaType == format.GIF:
				t.Logf("%s has an LZW code size that compress/lzw refuses", name)
			case r.Problem != "" || side > 0 && !r.Reencoded || r.Data != nil && formattest.Validate(r.Data) != nil:
				t.Errorf("%s does not convert for %v: %s", name, r.Reasons, r.Problem)
			case r.Data != nil && !r.Reencoded:
				t.Logf("%s is edited for %v", name, r.Reasons)
			}
		}
	}
}

func FuzzImage(f *testing.F) {
	tags := tiff(binary.LittleEndian, 6)
	for _, data := range [][]byte{
		withEXIF(testimage.JPEG(9, 7, 1), tags), withEXIF(testimage.PNG(9, 7, 1), tags), withEXIF(testimage.WebP(9, 7, 1), tags),
		testimage.GIF(9, 7, 2, 1), testimage.AnimatedWebP(9, 7, 2, 1), formattest.Sample(f, "lossy-alpha.webp"), formattest.Sample(f, "interlaced.png"), formattest.Sample(f, "progressive.jpg"),
	} {
		f.Add(data, uint8(4))
	}
	f.Fuzz(func(t *testing.T, data []byte, side uint8) {
		// Admission limits the size, and the bytes are otherwise left unchecked.
		if frames, _ := imagecheck.CountFrames(data); raster.Area(image.Pt(frames.Width, frames.Height)) > 1<<16 {
			return
		}
		target := roomy(format.PNG, format.JPEG)
		target.MaxSide = 1 + int(side)
		switch r := fitTo(t, data, target); {
		case !r.Usable && r.Problem == "":
			t.Fatal("it was refused without a reason")
		case r.Reencoded:
			converted(t, data, target)
		case formattest.Validate(data) != nil:
		case r.Data != nil:
			formattest.Must(t, formattest.Validate(r.Data))
		case r.Problem != "" && r.MediaType == format.JPEG:
			t.Fatalf("it is admitted, but %s", r.Problem)
		}
	})
}
