package admission_test

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
)

// dot is a PNG of one pixel.
var dot = base64.StdEncoding.EncodeToString(testimage.PNG(1, 1, 1))

func spellingsOf(data []byte) []string {
	plain := base64.StdEncoding.EncodeToString(data)
	return []string{
		plain,
		base64.RawStdEncoding.EncodeToString(data),
		base64.URLEncoding.EncodeToString(data),
		base64.RawURLEncoding.EncodeToString(data),
		regexp.MustCompile(`.{1,76}`).ReplaceAllString(plain, "$0\r\n"),
		regexp.MustCompile(`.{1,9}`).ReplaceAllString(plain, " \t$0\n"),
		"data:;base64," + plain,
		" DATA:application/octet-stream;name=a.png;BASE64," + url.QueryEscape(plain) + "\n",
	}
}

func FuzzBase64(f *testing.F) {
	for n := range 3 {
		f.Add(append(testimage.PNG(9, 9, 1), "\xfb\xff\xfe"[:n]...))
	}
	f.Add([]byte("data:a/b;base64,%4"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The limit is exact, however much longer the text is.
		c := checker(t, admission.Limits{AllowTypes: []string{"*/*"}, MaxBytes: int64(len(data))})
		if _, err := c.Inspect([]admission.Input{{Base64: string(data)}}); err != nil && errcode.Of(err) == "" {
			t.Errorf("an error with no code: %v", err)
		}
		want, wantErr := c.Inspect(raw(data))
		for _, text := range spellingsOf(data) {
			got, err := c.Inspect([]admission.Input{{Base64: text}})
			if errcode.Of(err) != errcode.Of(wantErr) || err == nil && (got[0].Info != want[0].Info || !bytes.Equal(got[0].Data, data)) {
				t.Errorf("%q: got %v; the raw bytes get %v", text, err, wantErr)
			}
		}
	})
}

func TestDataURLDeclaresItsType(t *testing.T) {
	if _, err := admit(t, admission.Limits{}, admission.Input{Base64: "data:IMAGE/PNG;base64," + dot, MediaType: "image/png"}); err != nil {
		t.Error(err)
	}
	_, err := admit(t, admission.Limits{}, admission.Input{Base64: "data:image/jpeg;base64," + dot, MediaType: "image/png"})
	wantError(t, err, errcode.AttachmentTypeMismatch, "image/jpeg", "image/png")
	_, err = admit(t, admission.Limits{AllowTypes: []string{"text/*"}}, admission.Input{Base64: "data:text/csv;base64,YSxi", MediaType: "text/plain"})
	wantError(t, err, errcode.AttachmentTypeMismatch, "text/csv", "text/plain")
}

func TestBadBase64SaysWhy(t *testing.T) {
	for text, mention := range map[string]string{
		dot[:20] + "!" + dot[20:]:    "'!' after 20",
		"YQ==YQ==":                   "'='",
		dot[:21]:                     "middle of a byte",
		"data:image/png," + dot:      "without base64",
		"data:image/png;base64":      "without base64",
		"data:image/png;base64,a%zz": "stray %",
		"https://example.com/a.png":  "web address",
	} {
		_, err := admit(t, admission.Limits{}, admission.Input{Base64: text})
		wantError(t, err, errcode.AttachmentInvalidEncoding, "item 1", mention)
	}
	_, err := admit(t, admission.Limits{}, admission.Input{Base64: dot, Data: []byte{1}})
	wantError(t, err, errcode.AttachmentInvalidEncoding, "both")
}

func TestOversizeBase64IsNotDecoded(t *testing.T) {
	c := checker(t, admission.Limits{MaxBytes: 1 << 20})
	for _, length := range []int{2 << 20, 16 << 20} {
		inputs := []admission.Input{{Base64: strings.Repeat("A", length)}}
		var err error
		if n := allocated(func() { _, err = c.Inspect(inputs) }); n > 64<<10 {
			t.Errorf("allocated %d bytes", n)
		}
		wantError(t, err, errcode.AttachmentTooLarge, "1 MiB")
	}
}
