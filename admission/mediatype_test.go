package admission_test

import (
	zipfile "archive/zip"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
)

const (
	pdf  = "%PDF-1.7\n1 0 obj"
	html = "<!DOCTYPE html><title>403 Forbidden</title>"
	wav  = "RIFF\x24\x00\x00\x00WAVEfmt \x10\x00\x00\x00"
	zip  = "PK\x03\x04\x14\x00"
	heic = "\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"
	svg  = `<svg xmlns="http://www.w3.org/2000/svg"/>`
)

func TestSpellingsOfImageTypes(t *testing.T) {
	png, jpeg := testimage.PNG(2, 2, 1), testimage.JPEG(2, 2, 1)
	for declared, data := range map[string][]byte{
		"": png, "IMAGE/PNG": png, "image/png; charset=binary": png, "image/png;": png, "image/x-png": png, "image/apng": png,
		"application/octet-stream": png, "binary/octet-stream": png, "image/*": png, "image/jpg": jpeg, "image/pjpeg": jpeg,
	} {
		items, err := admit(t, admission.Limits{}, admission.Input{Data: data, MediaType: declared, Name: "shot.gif"})
		if err != nil || items[0].Info != admission.Describe(data) || !admission.IsImage(items[0].MediaType) {
			t.Errorf("%q: %v", declared, err)
		}
	}
	if admission.IsImage("image/jpg") || admission.IsImage("image/svg+xml") {
		t.Error("IsImage takes more than the four canonical types")
	}
}

func TestMismatchNamesBothTypes(t *testing.T) {
	_, err := admit(t, admission.Limits{}, admission.Input{Data: testimage.PNG(2, 2, 1), MediaType: "image/jpeg"})
	wantError(t, err, errcode.AttachmentTypeMismatch, "image/jpeg", "image/png")
}

func TestRefusalSaysWhatTheFileIs(t *testing.T) {
	for data, mentions := range map[string][]string{
		"":           {"empty"},
		html:         {"HTML", "error"},
		zip:          {"--allow application/zip", "AllowTypes"},
		"just words": {"text", "--allow text/plain"},
		"\x01\x02":   {"no known format"},
		heic:         {"HEIC", "convert"},
		svg:          {"SVG", "convert"},
		"\ufeff<?xml version=\"1.0\"?>\n<!-- Illustrator -->\n<!DOCTYPE svg PUBLIC \"a\" \"b\">\n<svg\n>": {"SVG", "convert"},

		"\x00\x00\x00\x1cftypavif\x00\x00\x00\x00avifmif1":       {"AVIF", "convert"},
		"\x00\x00\x00\x1cftypmif1\x00\x00\x00\x00mif1avif":       {"AVIF", "convert"},
		"II*\x00\x08\x00\x00\x00":                                {"TIFF", "convert"},
		"MM\x00*\x00\x00\x00\x08":                                {"TIFF", "convert"},
		"BM\x46\x00\x00\x00\x00\x00\x00\x00\x36\x00\x00\x00\x28": {"BMP", "convert"},
	} {
		for _, declared := range []string{"", "image/png", "image/*"} {
			_, err := admit(t, admission.Limits{}, admission.Input{Data: []byte(data), MediaType: declared, Name: "a.png"})
			wantError(t, err, errcode.AttachmentUnsupportedType, append(mentions, `item 1 ("a.png")`)...)
		}
	}
}

func archive(name string) string {
	var b strings.Builder
	w := zipfile.NewWriter(&b)
	_, _ = w.Create(name)
	w.Close()
	return b.String()
}

func TestTextIsConvertedFromItsDeclaredCharset(t *testing.T) {
	for _, c := range []struct{ declared, data, want string }{
		{"text/csv; charset=Shift_JIS", "\x93\x8c\x8b\x9e,1", "東京,1"},
		{"text/csv; charset=Shift_JIS", "東京,1", "東京,1"},
		{`text/plain; charset="UTF-16LE"`, "h\x00i\x00", "hi"},
		{"text/plain; charset=utf-8", "caf\xe9", "caf\xe9"},
		{"text/plain", "caf\xe9", "caf\xe9"},
		{"application/pdf; charset=binary", pdf + "\xe9", pdf + "\xe9"},
	} {
		for _, in := range []admission.Input{
			{Data: []byte(c.data), MediaType: c.declared}, {Base64: "data:" + c.declared + ";base64," + base64.StdEncoding.EncodeToString([]byte(c.data))},
			{Base64: "data:;base64," + base64.StdEncoding.EncodeToString([]byte(c.data)), MediaType: c.declared},
			{Base64: "data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString([]byte(c.data)), MediaType: c.declared},
		} {
			if items, err := admit(t, admission.Limits{}, in); err != nil || string(items[0].Data) != c.want {
				t.Errorf("%q: got %v, %v", c, items, err)
			}
		}
	}
	_, err := admit(t, admission.Limits{}, admission.Input{Data: []byte("caf\xe9"), MediaType: "text/plain; charset=klingon"})
	wantError(t, err, errcode.CharsetUnknown, "klingon")
	_, err = admit(t, admission.Limits{MaxBytes: 4}, admission.Input{Data: []byte("caf\xe9"), MediaType: "text/plain; charset=latin1"})
	wantError(t, err, errcode.AttachmentTooLarge)
}

func TestAnInputMayAllowMoreTypes(t *testing.T) {
	allowed, plain := admission.Input{Data: []byte(heic), AllowTypes: []string{"image/heic"}}, admission.Input{Data: []byte(heic)}
	_, err := admit(t, admission.Limits{}, allowed, plain)
	wantError(t, err, errcode.AttachmentUnsupportedType, "item 2")
}

func TestOtherFiles(t *testing.T) {
	const docx = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	for _, c := range []struct{ allow, declared, data, want string }{
		{"application/pdf", "", pdf, "application/pdf"},
		{"application/pdf", "", "\ufeff\n" + pdf, "application/pdf"},
		{"Application/PDF", "application/x-pdf", pdf, "application/pdf"},
		{"text/plain", "", "notes", "text/plain"},
		{"text/plain", "", "\ufeffnotes", "text/plain"},
		{"text/plain", "", "\xff\xfen\x00o\x00", "text/plain"},
		{"text/plain", "", "caf\xe9\r\n", "text/plain"},
		{"text/plain", "", "BMW service notes", "text/plain"},
		{"text/plain", "", "Cafe tickets, and how I can get HELP", "text/plain"},
		{"text/plain", "", "ID3 tags to fix", "text/plain"},
		{"text/plain", "", "<!-- draft -->\n# Notes", "text/plain"},
		{"text/plain; charset=utf-8", "text/plain", "a\x00b", "text/plain"},
		{"text/csv", "", "a,b\n", "text/csv"},
		{"application/json", "", `{"a":1}`, "application/json"},
		{"text/*", "text/markdown", "# Notes", "text/markdown"},
		{"audio/mpeg", "", "ID3\x04\x00\x00", "audio/mpeg"},
		{"audio/mp3", "", "\xff\xfb\x90\x00", "audio/mpeg"},
		{"audio/wav", "", wav, "audio/wav"},
		{"audio/x-wav", "audio/wave", wav, "audio/wav"},
		{"audio/*", "", "OggS\x00\x02", "audio/ogg"},
		{"image/*", "", heic, "image/heic"},
		{docx, docx, zip, docx},
		{"*/*", "", "\x01\x02", "application/octet-stream"},

		{"", "", pdf, "application/pdf"},
		{"", "", wav, "audio/wav"},
		{"", "video/*", wav, "audio/wav"},
		{"", "video/mp4", "\x01\x02", "video/mp4"},
		{"", "text/csv", "a,b\n", "text/csv"},
		{"", "application/json", "{}", "application/json"},
		{"", docx, zip, docx},
		{"", "", archive("word/document.xml"), docx},

		{"", "", archive("unpacked/word/document.xml"), "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"", "", "Not Found", "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"", "image/heic", heic, "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"", "image/svg+xml", svg, "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"", "image/*", pdf, "ATTACHMENT_TYPE_MISMATCH"},
		{"text/plain", "", "\x01\x02", "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"text/plain", "", "", "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"text/plain", "text/plain", wav, "ATTACHMENT_TYPE_MISMATCH"},
		{"text/csv text/markdown", "", "a,b\n", "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"image/svg+xml", "", "words", "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"application/pdf", "application/pdf", html, "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"audio/mpeg", "audio/mpeg", html, "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"*/*", "text/plain\r\nX: y", "notes", "ATTACHMENT_UNSUPPORTED_TYPE"},
		{"application/pdf", "image/png", pdf, "ATTACHMENT_TYPE_MISMATCH"},
		{"*/*", "text/plain", pdf, "ATTACHMENT_TYPE_MISMATCH"},
	} {
		allow := strings.Fields(strings.ReplaceAll(c.allow, "; ", ";"))
		items, err := admit(t, admission.Limits{AllowTypes: allow}, admission.Input{Data: []byte(c.data), MediaType: c.declared})
		got := admission.Info{MediaType: string(errcode.Of(err))}
		if err == nil {
			got = items[0].Info
		}
		if got != (admission.Info{MediaType: c.want}) {
			t.Errorf("%q: got %v, %v", c, got, err)
		}
	}
	_, err := admit(t, admission.Limits{AllowTypes: []string{"*/*"}, MaxBytes: 5}, raw([]byte(pdf))...)
	wantError(t, err, errcode.AttachmentTooLarge)
}

func TestAllowedTypesAreNoWayAroundValidation(t *testing.T) {
	broken := claiming(testimage.PNG(2, 2, 1), 2, 3)
	limits := admission.Limits{AllowTypes: []string{"*/*", "image/*", "IMAGE/PNG", "image/x-png", "text/plain", "application/octet-stream"}}
	for declared, code := range map[string]errcode.Code{
		"":                         errcode.AttachmentInvalidImage,
		"image/*":                  errcode.AttachmentInvalidImage,
		"image/X-PNG":              errcode.AttachmentInvalidImage,
		"application/octet-stream": errcode.AttachmentInvalidImage,
		"text/plain":               errcode.AttachmentTypeMismatch,
		"image/png2":               errcode.AttachmentTypeMismatch,
	} {
		_, err := admit(t, limits, admission.Input{Data: broken, MediaType: declared})
		wantError(t, err, code)
	}
	_, err := admit(t, limits, admission.Input{Data: []byte("\x01\x02"), MediaType: "image/JPG"})
	wantError(t, err, errcode.AttachmentTypeMismatch)
}

func TestDescribeOtherFiles(t *testing.T) {
	for data, want := range map[string]string{
		pdf: "application/pdf", wav: "audio/wav", "notes": "text/plain", html: "text/plain", svg: "text/plain",
		"": "application/octet-stream", "\x01": "application/octet-stream", "GIF89a": "application/octet-stream",
	} {
		if got := admission.Describe([]byte(data)); got != (admission.Info{MediaType: want}) {
			t.Errorf("%q: got %v, want %s", data, got, want)
		}
	}
}

// Whatever is admitted, a later read must agree on whether it is an image.
func FuzzAdmittedTypeAgreesWithDescribe(f *testing.F) {
	for _, declared := range []string{"", "image/png", "text/plain", "image/*"} {
		for _, data := range []string{string(testimage.PNG(1, 1, 1)), string(testimage.WebP(1, 1, 1)), "GIF89a", "RIFF....WEBPVP8 ", pdf, svg, heic} {
			f.Add([]byte(data), declared)
		}
	}
	limits := admission.Limits{AllowTypes: []string{"*/*"}, MaxPixels: 1 << 20, MaxAnimationPixels: 1 << 20}
	f.Fuzz(func(t *testing.T, data []byte, declared string) {
		items, err := admit(t, limits, admission.Input{Data: data, MediaType: declared})
		if err != nil {
			if errcode.Of(err) == "" || strings.ContainsAny(err.Error(), "\n\r\x00\x1b") {
				t.Errorf("refused with %q", err)
			}
			return
		}
		got, later := items[0].Info, admission.Describe(data)
		if (admission.IsImage(got.MediaType) || admission.IsImage(later.MediaType)) && got != later {
			t.Errorf("admitted as %v, described as %v", got, later)
		}
	})
}
