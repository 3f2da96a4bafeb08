package admission_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/testing/testimage"
)

func checker(t testing.TB, limits admission.Limits) *admission.Checker {
	t.Helper()
	c, err := admission.NewChecker(limits, 0)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func admit(t testing.TB, limits admission.Limits, inputs ...admission.Input) ([]admission.Item, error) {
	t.Helper()
	c := checker(t, limits)
	items, err := c.Inspect(inputs)
	if err != nil {
		return nil, err
	}
	return items, c.Validate(t.Context(), items)
}

func raw(files ...[]byte) (inputs []admission.Input) {
	for _, data := range files {
		inputs = append(inputs, admission.Input{Data: data})
	}
	return inputs
}

func wantError(t *testing.T, err error, code errcode.Code, mentions ...string) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Errorf("got %v, want %v", err, code)
		return
	}
	for _, m := range mentions {
		if !strings.Contains(err.Error(), m) {
			t.Errorf("%v\ndoes not mention %q", err, m)
		}
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// claiming returns a PNG with sound chunks whose header gives another size.
func claiming(png []byte, w, h uint32) []byte {
	png = slices.Clone(png)
	binary.BigEndian.PutUint32(png[16:], w)
	binary.BigEndian.PutUint32(png[20:], h)
	binary.BigEndian.PutUint32(png[29:], crc32.ChecksumIEEE(png[12:29]))
	return png
}

func TestEachTypeIsAdmittedAndDescribedAlike(t *testing.T) {
	files := [][]byte{
		testimage.PNG(7, 5, 1), testimage.JPEG(7, 5, 1), testimage.GIF(7, 5, 3, 1), testimage.WebP(7, 5, 1), testimage.AnimatedWebP(7, 5, 3, 1),
		append(testimage.JPEG(7, 5, 1), "\x00\x00\x00\x18ftypmp42 a motion photo's video"...),
	}
	items, err := admit(t, admission.Limits{}, raw(files...)...)
	if err != nil {
		t.Fatal(err)
	}
	for i, mediaType := range []string{admission.PNG, admission.JPEG, admission.GIF, admission.WebP, admission.WebP, admission.JPEG} {
		want := admission.Info{MediaType: mediaType, Width: 7, Height: 5}
		if items[i].Info != want || admission.Describe(files[i]) != want || !bytes.Equal(items[i].Data, files[i]) {
			t.Errorf("file %d: admitted as %v and described as %v, want %v", i, items[i].Info, admission.Describe(files[i]), want)
		}
	}
	if items, err := admit(t, admission.Limits{}); len(items) != 0 || err != nil {
		t.Errorf("an empty batch: %v, %v", items, err)
	}
}

func TestBrokenImagesAreRefused(t *testing.T) {
	png, jpeg, webp := testimage.PNG(100, 100, 1), testimage.JPEG(100, 100, 1), testimage.WebP(9, 9, 1)
	oneFrame := testimage.GIF(9, 9, 1, 1)
	for name, data := range map[string][]byte{
		"PNG with 2 KB missing":         slices.Concat(png[:4000], png[6048:]),
		"PNG with too few rows":         claiming(png, 100, 101),
		"PNG of only a signature":       png[:8],
		"JPEG cut and given an end":     slices.Concat(jpeg[:len(jpeg)/2], []byte{0xff, 0xd9}),
		"GIF cut after its first frame": oneFrame[:len(oneFrame)-1],
		"WebP short of its RIFF length": webp[:len(webp)-1],
	} {
		t.Run(name, func(t *testing.T) {
			_, err := admit(t, admission.Limits{}, admission.Input{Data: png}, admission.Input{Data: data, Name: "/home/ada/shot"})
			wantError(t, err, errcode.AttachmentInvalidImage, `item 2 ("shot")`, "truncated or broken "+strings.Fields(name)[0])
		})
	}
}

func TestLegalButUnreadableVariantsSayToConvert(t *testing.T) {
	arithmetic := bytes.Replace(testimage.JPEG(8, 8, 1), []byte{0xff, 0xc0}, []byte{0xff, 0xc9}, 1)
	_, err := admit(t, admission.Limits{}, raw(arithmetic)...)
	wantError(t, err, errcode.AttachmentUnsupportedType, "arithmetic", "convert")
}

func TestEachLimitIsExactAndCheckedByInspect(t *testing.T) {
	png := testimage.PNG(30, 20, 1)
	size := int64(len(png))
	for name, c := range map[string]struct {
		limit  func(n int64) admission.Limits
		at     int64
		files  [][]byte
		code   errcode.Code
		naming string
	}{
		"items":       {func(n int64) admission.Limits { return admission.Limits{MaxItems: int(n)} }, 3, [][]byte{png, png, png}, errcode.AttachmentTooMany, "3 items"},
		"bytes":       {func(n int64) admission.Limits { return admission.Limits{MaxBytes: n} }, size, [][]byte{png}, errcode.AttachmentTooLarge, "item 1"},
		"batch bytes": {func(n int64) admission.Limits { return admission.Limits{MaxBatchBytes: n} }, 2 * size, [][]byte{png, png}, errcode.AttachmentBatchTooLarge, "item 2"},
		"side":        {func(n int64) admission.Limits { return admission.Limits{MaxSide: int(n)} }, 30, [][]byte{png}, errcode.AttachmentTooManyPixels, "30 x 20"},
		"pixels":      {func(n int64) admission.Limits { return admission.Limits{MaxPixels: n} }, 600, [][]byte{png}, errcode.AttachmentTooManyPixels, "30 x 20"},
		"GIF frames":  {func(n int64) admission.Limits { return admission.Limits{MaxFrames: int(n)} }, 4, [][]byte{testimage.GIF(3, 3, 4, 1)}, errcode.AttachmentTooManyPixels, "4 frames"},
		"WebP frames": {func(n int64) admission.Limits { return admission.Limits{MaxFrames: int(n)} }, 4, [][]byte{testimage.AnimatedWebP(3, 3, 4, 1)}, errcode.AttachmentTooManyPixels, "4 frames"},
		"animation":   {func(n int64) admission.Limits { return admission.Limits{MaxAnimationPixels: n} }, 36, [][]byte{png, testimage.GIF(3, 3, 4, 1)}, errcode.AttachmentTooManyPixels, "item 2"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := admit(t, c.limit(c.at), raw(c.files...)...); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			_, err := checker(t, c.limit(c.at-1)).Inspect(raw(c.files...))
			wantError(t, err, c.code, c.naming, fmt.Sprint(c.at), fmt.Sprint("limit is ", c.at-1))
		})
	}
}

func TestHugeClaimsAreRefusedInLittleMemory(t *testing.T) {
	const sixtyThousand = "\xea\x60"
	jpeg := bytes.Replace(testimage.JPEG(1, 1, 1), []byte("\x08\x00\x01\x00\x01"), []byte("\x08"+sixtyThousand+sixtyThousand), 1)
	webp := testimage.AnimatedWebP(1, 1, 1, 1)
	copy(webp[24:], "\x5f\xea\x00\x5f\xea\x00")
	gifFrame := "GIF89a\x01\x00\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x60\xea\x60\xea\x00\x02\x01\x00\x00;"
	c := checker(t, admission.Limits{})
	for _, data := range [][]byte{claiming(testimage.PNG(1, 1, 1), 60000, 60000), jpeg, webp, []byte("GIF89a\x60\xea\x60\xea\x00\x00\x00"), []byte(gifFrame)} {
		var err error
		if n := allocated(func() { _, err = c.Inspect(raw(data)) }); n > 64<<10 {
			t.Errorf("allocated %d bytes", n)
		}
		wantError(t, err, errcode.AttachmentTooManyPixels, "60000 x 60000", "32768")
	}
}

func TestLimitsDefaultsAndMistakes(t *testing.T) {
	allow := []string{"application/pdf"}
	c := checker(t, admission.Limits{AllowTypes: allow})
	allow[0], c.Limits().AllowTypes[0] = "changed", "changed"
	want := admission.Limits{
		MaxBytes: 32 << 20, MaxItems: 100, MaxBatchBytes: 256 << 20, MaxSide: 32768, MaxPixels: 128e6,
		MaxFrames: 5000, MaxAnimationPixels: 2e9, AllowTypes: []string{"application/pdf"},
	}
	if !reflect.DeepEqual(c.Limits(), want) {
		t.Errorf("got %+v", c.Limits())
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[admission.Limits]()) {
		var limits admission.Limits
		if v := reflect.ValueOf(&limits).Elem().FieldByName(field.Name); v.CanInt() {
			v.SetInt(-1)
			_, err := admission.NewChecker(limits, 0)
			wantError(t, err, errcode.StoreMisconfigured, field.Name)
		}
	}
	for _, entry := range []string{"", "pdf", ".pdf", "*", "*/pdf", "text/pl*", "text/plain,text/csv"} {
		_, err := admission.NewChecker(admission.Limits{AllowTypes: []string{entry}}, 0)
		wantError(t, err, errcode.StoreMisconfigured, "application/zip")
	}
	_, err := admission.NewChecker(admission.Limits{}, -1)
	wantError(t, err, errcode.StoreMisconfigured)

	unlimited := admission.Limits{MaxBytes: math.MaxInt64, MaxBatchBytes: math.MaxInt64}
	if _, err := admit(t, unlimited, admission.Input{Base64: dot}); err != nil {
		t.Error(err)
	}
}

func TestValidateReportsTheFirstFailureWhicheverEndsFirst(t *testing.T) {
	good, large := testimage.PNG(20, 20, 1), testimage.PNG(200, 200, 1)
	slow, quick := claiming(large, 200, 201), claiming(good, 20, 21)
	for range 30 {
		_, err := admit(t, admission.Limits{}, raw(good, slow, quick, large, quick)...)
		wantError(t, err, errcode.AttachmentInvalidImage, "item 2 ")
		_, err = admit(t, admission.Limits{}, raw(good, large, quick, slow, slow)...)
		wantError(t, err, errcode.AttachmentInvalidImage, "item 3 ")
	}
}

func TestValidateKeepsAnItemsPlaceInItsBatch(t *testing.T) {
	c, good := checker(t, admission.Limits{}), testimage.PNG(2, 2, 1)
	items, err := c.Inspect(raw(good, good, claiming(good, 2, 3)))
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, c.Validate(t.Context(), items[2:]), errcode.AttachmentInvalidImage, "item 3 ")
}

func TestValidateDoesNotTrustItemsMadeByHand(t *testing.T) {
	c, png := checker(t, admission.Limits{}), testimage.PNG(2, 2, 1)
	validate := func(mediaType string, data []byte) error {
		return c.Validate(t.Context(), []admission.Item{{Info: admission.Info{MediaType: mediaType}, Data: data}})
	}
	wantError(t, validate("text/plain", png[:40]), errcode.AttachmentTypeMismatch, "item 1 ")
	wantError(t, validate(admission.PNG, []byte("text")), errcode.AttachmentTypeMismatch)
	wantError(t, validate(admission.PNG, claiming(png, 60000, 60000)), errcode.AttachmentTooManyPixels)
}

func TestCancellationHasNoCode(t *testing.T) {
	c := checker(t, admission.Limits{})
	items, err := c.Inspect(slices.Repeat(raw(testimage.PNG(50, 50, 1)), 10))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Validate(ctx, items); !errors.Is(err, context.Canceled) || errcode.Of(err) != "" {
		t.Errorf("got %v", err)
	}
}

func TestAHundredBatchesShareATinyBudget(t *testing.T) {
	c, err := admission.NewChecker(admission.Limits{}, 1)
	if err != nil {
		t.Fatal(err)
	}
	inputs := raw(formattest.Sample(t, "progressive.jpg"), testimage.PNG(20, 20, 1), formattest.Sample(t, "progressive.jpg"))
	var batches sync.WaitGroup
	for range 100 {
		batches.Go(func() {
			items, err := c.Inspect(inputs)
			if err == nil {
				err = c.Validate(t.Context(), items)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	batches.Wait()
}
