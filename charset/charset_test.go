package charset_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
)

func ExampleNewReader() {
	text, err := charset.NewReader(strings.NewReader("Caf\xe9 M\xfcller"), "windows-1252")
	if err != nil {
		log.Fatal(err)
	}
	// Pass text to Offload, Spill or Save, or to an admission.Batch with a size of -1.
	converted, _ := io.ReadAll(text)
	fmt.Println(string(converted))
	// Output: Café Müller
}

func convert(t *testing.T, text, name string) string {
	t.Helper()
	r, err := charset.NewReader(iotest.OneByteReader(strings.NewReader(text)), name)
	if err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(got)
}

func TestTextBecomesUTF8(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"Shift_JIS", strings.Repeat("\x93\x8c\x8b\x9e,1\r\n", 500), strings.Repeat("東京,1\r\n", 500)},
		{"gbk", "\xb4\xed\xce\xf3", "错误"},
		{"cp1252", "BMW,\x805", "BMW,€5"},
		{"cp1252", "Caf\xe9 tickets, and how I can get HELP with them", "Café tickets, and how I can get HELP with them"},
		{"cp1252", "ttcf,\x805", "ttcf,€5"},
		{"utf-16", "\xff\xfeo\x00k\x00", "ok"},
		{"utf-16", "\xfe\xff\x00o\x00k", "ok"},
		{"utf-16le", "o\x00k\x00", "ok"},
		{"latin1", "\xef\xbb\xbfé", "é"},
		{"utf-8", "a\xff", "a\uFFFD"},
		{"gbk", "", ""},
		{"", "\xff\xfe\x00", "\xff\xfe\x00"},
	} {
		if got := convert(t, c.text, c.name); got != c.want {
			t.Errorf("%s: got %.40q, want %.40q", c.name, got, c.want)
		}
	}
}

func TestBinaryFilesPassUnchanged(t *testing.T) {
	longHeader := "\xff\xd8\xff\xe1\x10\x02" + strings.Repeat("\xe9", 0x1000)
	for _, file := range []string{string(testimage.PNG(40, 40, 1)), longHeader, "%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "PK\x03\x04\xe9"} {
		if convert(t, file, "shift_jis") != file {
			t.Errorf("%.8q was changed", file)
		}
	}
}

func TestUnknownNameIsRefused(t *testing.T) {
	for _, name := range []string{"klingon", "iso-2022-kr"} {
		if _, err := charset.NewReader(nil, name); !errors.Is(err, errcode.CharsetUnknown) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCutSourceIsNotTakenForTheEnd(t *testing.T) {
	for _, size := range []int{10, 5000} {
		r, _ := charset.NewReader(io.MultiReader(strings.NewReader(strings.Repeat("a", size)), iotest.ErrReader(io.ErrUnexpectedEOF)), "gbk")
		if _, err := io.ReadAll(r); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes: got %v", size, err)
		}
	}
}
