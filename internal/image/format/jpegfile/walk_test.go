package jpegfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

type verdict = formattest.Verdict

const (
	markerSOF0, markerSOF2, markerSOF55, markerDHT, markerDQT, markerDRI = 0xc0, 0xc2, 0xf7, 0xc4, 0xdb, 0xdd
	markerSOI, markerEOI, markerSOS, markerRST0, markerAPP0              = 0xd8, 0xd9, 0xda, 0xd0, 0xe0

	maxScans = 256
)

func be16(b []byte) int { return int(binary.BigEndian.Uint16(b)) }

func segment(marker byte, body ...byte) []byte {
	return append([]byte{0xff, marker, byte((len(body) + 2) >> 8), byte(len(body) + 2)}, body...)
}

// greyJPEG has a DC table in which 0 codes no difference, and an AC table in
// which 0, 10, 110 and so on code the given symbols.
func greyJPEG(sof byte, w, h int, symbols []byte, scans ...[]byte) []byte {
	counts := make([]byte, 16)
	for i := range symbols {
		counts[i] = 1
	}
	return slices.Concat([]byte{0xff, markerSOI},
		segment(markerDQT, append([]byte{0}, bytes.Repeat([]byte{1}, 64)...)...),
		segment(sof, 8, byte(h>>8), byte(h), byte(w>>8), byte(w), 1, 1, 0x11, 0),
		segment(markerDHT, append([]byte{0, 1}, make([]byte, 16)...)...),
		segment(markerDHT, slices.Concat([]byte{0x10}, counts, symbols)...),
		slices.Concat(scans...), []byte{0xff, markerEOI})
}

// greyScan pads and stuffs digits, which are binary and may hold spaces.
func greyScan(first, last, highLow byte, digits string) []byte {
	out := segment(markerSOS, 1, 1, 0, first, last, highLow)
	digits = strings.ReplaceAll(digits, " ", "") + "1111111"
	for ; len(digits) >= 8; digits = digits[8:] {
		var b byte
		for i := range 8 {
			b = b<<1 | digits[i]&1
		}
		if out = append(out, b); b == 0xff {
			out = append(out, 0)
		}
	}
	return out
}

// flatJPEG is a baseline file of two bits a block.
func flatJPEG(w, h int) []byte {
	return greyJPEG(markerSOF0, w, h, []byte{0}, greyScan(0, 63, 0, ""), make([]byte, format.CeilDiv(w, 8)*format.CeilDiv(h, 8)/4+1))
}

// markers returns the offset of each occurrence of a marker.
func markers(data []byte, marker byte) (offsets []int) {
	for i := range len(data) - 1 {
		if data[i] == 0xff && data[i+1] == marker {
			offsets = append(offsets, i)
		}
	}
	return offsets
}

func withoutSegments(data []byte, marker byte) []byte {
	for _, at := range slices.Backward(markers(data, marker)) {
		data = slices.Concat(data[:at], data[at+2+be16(data[at+2:]):])
	}
	return data
}

func inserted(data []byte, at int, extra string) []byte {
	return slices.Concat(data[:at], []byte(extra), data[at:])
}

func TestJPEGSegments(t *testing.T) {
	plain, restarts, three := formattest.Sample(t, "baseline.jpg"), formattest.Sample(t, "restarts.jpg"), formattest.Sample(t, "three-scans.jpg")
	sof, sos, dht, end := markers(plain, markerSOF0)[0], markers(plain, markerSOS)[0], markers(plain, markerDHT)[0], len(plain)-2
	rst1, rst2 := markers(restarts, markerRST0+1)[0], markers(restarts, markerRST0+2)[0]
	formattest.CheckVerdicts(t, []verdict{
		{"Motion-JPEG frame with no DHT", withoutSegments(plain, markerDHT), ""},
		{"fill bytes before markers", inserted(inserted(plain, end, "\xff\xff"), sof, "\xff\xff\xff"), ""},
		{"fill bytes before a restart", inserted(restarts, rst1, "\xff\xff"), ""},
		{"stray bytes between segments", inserted(plain, sof, "abc"), ""},
		{"stray bytes before a restart", inserted(restarts, rst1, "ab"), ""},
		{"padding before the end", inserted(plain, end, strings.Repeat("\x00", 100_000)), ""},
		{"restart after the last block", inserted(restarts, len(restarts)-2, "\xff\xd3"), ""},
		{"thumbnail inside EXIF", inserted(plain, 2, string(segment(markerAPP0+1, testimage.JPEG(8, 8, 1)...))), ""},
		{"zeros for a sequential band", formattest.Patched(plain, sos+11, 0, 0, 0), ""},
		{"one id for all components", formattest.Patched(formattest.Patched(plain, sos+5, 1, 0, 1, 0x11, 1), sof+10, 1, 0x22, 0, 1, 0x11, 1, 1), ""},
		{"no scan", slices.Concat(plain[:sos], plain[end:]), "no image data"},
		{"no frame header", withoutSegments(plain, markerSOF0), "no frame header"},
		{"two frame headers", inserted(plain, sos, string(plain[sof:sof+19])), "FFC0"},
		{"no quantisation table", withoutSegments(plain, markerDQT), "table is missing"},
		{"short quantisation table", inserted(plain, sof, string(segment(markerDQT, 0, 1))), "malformed"},
		{"undefined Huffman table", formattest.Patched(plain, sos+6, 0x33), "not defined"},
		{"overfull Huffman table", formattest.Patched(plain, dht+5, 3, 0, 3), "more codes than fit"},
		{"Huffman table longer than its segment", formattest.Patched(plain, dht+5, 9), "malformed"},
		{"unused DC symbol over 15", formattest.Patched(plain, dht+32, 16), "impossible symbol"},
		{"unknown component", formattest.Patched(plain, sos+5, 9), "lacks"},
		{"sampling factor 0", formattest.Patched(plain, sof+11, 0x20), "impossible parameters"},
		{"eighteen blocks in a unit", formattest.Patched(plain, sof+11, 0x44), "ten blocks"},
		{"height doubled", formattest.Patched(plain, sof+6, 90), "less image data"},
		{"height halved", formattest.Patched(plain, sof+6, 22), "does not end"},
		{"restart interval lost", slices.Concat(restarts[:rst1], restarts[rst2:]), "restart marker"},
		{"last component lost", slices.Concat(three[:markers(three, markerSOS)[2]], plain[end:]), "components has no image data"},
	})
}

func TestJPEGVariantsThatFewDecodersRead(t *testing.T) {
	plain := formattest.Sample(t, "baseline.jpg")
	sof := markers(plain, markerSOF0)[0]
	for want, data := range map[string][]byte{
		"arithmetic":   formattest.Patched(plain, sof+1, 0xc9),
		"lossless":     formattest.Patched(plain, sof+1, 0xc3),
		"hierarchical": formattest.Patched(plain, sof+1, 0xc5),
		"JPEG-LS":      formattest.Patched(plain, sof+1, markerSOF55),
		"12-bit":       formattest.Patched(plain, sof+4, 12),
		"no height":    formattest.Patched(plain, sof+5, 0, 0),
	} {
		if _, err := imagecheck.ReadHeader(data); !errors.Is(err, format.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestJPEGBlocks(t *testing.T) {
	// 0 ends a block, 10 is a coefficient, 110 sixteen zeros, 1110 fifteen zeros
	// and a coefficient, and 11110 ends two or three blocks of a progressive scan.
	symbols := []byte{0x00, 0x01, 0xf0, 0xf1, 0x10}
	sequential := func(digits string) []byte { return greyJPEG(markerSOF0, 8, 8, symbols, greyScan(0, 63, 0, digits)) }
	dc := greyScan(0, 0, 0, "000")
	progressive := func(scans ...[]byte) []byte { return greyJPEG(markerSOF2, 24, 8, symbols, scans...) }
	coarse := greyScan(1, 3, 0x01, "101 101 0  101 0  0")
	formattest.CheckVerdicts(t, []verdict{
		{"full block with no end code", sequential("0" + strings.Repeat("101", 63)), ""},
		{"zeros past the block", sequential("0 110 110 110 110"), ""},
		{"coefficient past the block", sequential("0 110 110 110 11101"), "impossible code"},
		{"undefined AC code", sequential("0 111110 0000000000 000000"), "impossible code"},
		{"undefined DC code", sequential("1 0000000000 0000000000"), "impossible code"},
		{"DC scan alone", progressive(dc), ""},
		{"refinement", progressive(dc, coarse, greyScan(1, 3, 0x10, "101 00  11110 0 0")), ""},
		{"refinement with no room for its coefficient", progressive(dc, coarse, greyScan(1, 3, 0x10, "11101 0000000")), "impossible code"},
		{"refinement short of correction bits", progressive(dc, greyScan(1, 3, 0x01, strings.Repeat("101", 9)), greyScan(1, 3, 0x10, "11110 1")), "less image data"},
		{"coefficient past the band", progressive(dc, greyScan(1, 3, 0, "11101 0 0")), "impossible code"},
		{"AC before DC", progressive(coarse, dc), "out of order"},
		{"refinement of nothing", progressive(dc, greyScan(1, 3, 0x10, "000")), "out of order"},
		{"repeated scan", progressive(dc, dc), "repeated"},
		{"DC and AC together", progressive(greyScan(0, 5, 0, "000")), "scan header"},
		{"band past 63", progressive(dc, greyScan(1, 64, 0, "000")), "scan header"},
	})
}

func TestJPEGScanFloodIsRefused(t *testing.T) {
	// Each scan is a legal step, and ends all 16,384 blocks in 15 bits.
	scans := [][]byte{greyScan(0, 0, 0, strings.Repeat("0", 1<<14))}
	for k := byte(1); k < 64; k++ {
		for low := 13; low >= 0; low-- {
			scans = append(scans, greyScan(k, k, byte((low+1)%14<<4|low), strings.Repeat("0", 15)))
		}
	}
	formattest.CheckVerdicts(t, []verdict{
		{"at the limit", greyJPEG(markerSOF2, 1024, 1024, []byte{0xe0}, scans[:maxScans]...), ""},
		{"over it", greyJPEG(markerSOF2, 1024, 1024, []byte{0xe0}, scans[:maxScans+1]...), "more than 256 scans"},
	})
}

func TestJPEGClaimingAHugePictureAllocatesNothingForIt(t *testing.T) {
	data := greyJPEG(markerSOF2, 11000, 11000, []byte{0xe0}, greyScan(0, 0, 0, "0000"), greyScan(1, 63, 0, "0"))
	var err error
	if n := formattest.Allocated(func() { err = formattest.Validate(data) }); err == nil || n > 256<<10 {
		t.Errorf("got %v after %d bytes", err, n)
	}
}

// Taking a single byte from a scan leaves it short, or out of step.
func TestJPEGScansCutShortAreRefusedThoughTheFileGoesOn(t *testing.T) {
	for name, data := range formattest.Samples(t, ".jpg") {
		for i, sos := range markers(data, markerSOS) {
			end := sos + 2 + be16(data[sos+2:])
			for data[end] != 0xff || data[end+1] == 0 || data[end+1]&^7 == markerRST0 {
				end++
			}
			last := 1
			if data[end-2] == 0xff {
				last = 2 // with its stuffing
			}
			if formattest.Validate(slices.Concat(data[:end-last], data[end:])) == nil {
				t.Errorf("%s passes with the last byte of scan %d gone", name, i)
			}
		}
	}
}

func TestJPEGLongerThanTheBuffer(t *testing.T) {
	// Nearly every byte of this scan is stuffed, wherever the buffer ends.
	block := "0" + strings.Repeat("0"+strings.Repeat("1", 15), 63)
	formattest.CheckVerdicts(t, []verdict{
		{"stuffed", greyJPEG(markerSOF0, 800, 80, []byte{0x0f}, greyScan(0, 63, 0, strings.Repeat(block, 1000))), ""},
		{"a block short", greyJPEG(markerSOF0, 800, 80, []byte{0x0f}, greyScan(0, 63, 0, strings.Repeat(block, 999))), "less image data"},
		{"photograph", testimage.JPEG(900, 700, 1), ""},
	})
}

func TestAFileWithEveryBlockNeedsNoEndMarker(t *testing.T) {
	trailers := []string{"", "\xff", "\x00\x00\x01\x0aImage_UTC_Data1700000000000SEFH\x00\x00SEFT", "\x00\x00\x00\x18ftypmp42\xff\x12\xff\xd9", string(testimage.JPEG(8, 8, 1))}
	files := formattest.Samples(t, ".jpg")
	files["longer than the buffer"] = testimage.JPEG(700, 500, 1)
	for name, data := range files {
		for _, trailer := range trailers {
			open := slices.Concat(data[:len(data)-2], []byte(trailer))
			if err := formattest.Validate(open); err != nil {
				t.Fatalf("%s with %.9q: %v", name, trailer, err)
			}
			file, err := jpegfile.Open(t.Context(), open, budget.New(1<<20))
			formattest.Must(t, err)
			if !bytes.Equal(slices.Concat(open[:file.End], file.Missing, open[file.End:]), slices.Concat(data, []byte(trailer))) {
				t.Errorf("%s with %.9q: the marker is not put back in its place", name, trailer)
			}
		}
	}
}

func TestDamageIsNotTakenForAMissingEndMarker(t *testing.T) {
	photo := testimage.JPEG(700, 500, 1)
	open, sof := photo[:len(photo)-2], markers(photo, markerSOF0)[0]
	verdicts := []verdict{
		{"filled up with zeros", slices.Concat(photo[:len(photo)/2], make([]byte, 10*len(photo))), "ends before"},
		{"padded with zero bits", bytes.TrimSuffix(greyJPEG(markerSOF0, 8, 8, []byte{0}, greyScan(0, 63, 0, "00 000100")), []byte{0xff, markerEOI}), "ends before"},
		{"more data than blocks", formattest.Patched(open, sof+5, 0, 16), "does not end"},
		{"more data than blocks, and the marker", formattest.Patched(photo, sof+5, 0, 16), "does not end"},
	}
	for _, name := range []string{"progressive.jpg", "three-scans.jpg"} {
		data := formattest.Sample(t, name)
		for i, at := range markers(data, markerSOS) {
			verdicts = append(verdicts, verdict{fmt.Sprint(name, " cut before scan ", i), data[:at], "ends before"})
		}
	}
	formattest.CheckVerdicts(t, verdicts)
}

func TestStrayBytesBeforeTheEndMarkerAreAdmittedAndCut(t *testing.T) {
	tried, refused := 0, 0
	for name, data := range formattest.Samples(t, ".jpg") {
		for seed := range byte(20) {
			noise := testtext.Noise(100+200*int(seed), seed)
			for _, stray := range []string{strings.ReplaceAll(string(noise), "\xff", "\xff\x00"), strings.Repeat("stray", 9+40*int(seed))} {
				file := inserted(data, len(data)-2, stray)
				if tried++; formattest.Validate(file) != nil {
					refused++
				} else if !bytes.Equal(jpegfile.WithoutStrayBytes(t.Context(), file, budget.New(1<<20)), data) {
					t.Errorf("%s keeps some of %d stray bytes", name, len(stray))
				}
			}
		}
	}
	// By chance, noise can read as whole blocks that end exactly at the marker.
	if refused > tried/100 {
		t.Errorf("%d of %d were refused", refused, tried)
	}
}

// Bytes that are put into the middle of a scan push its last blocks past the picture's end.
func TestDamageIsNotTakenForStrayBytes(t *testing.T) {
	photo := testimage.JPEG(200, 150, 1)
	start := markers(photo, markerSOS)[0] + 20
	for at := start; at < len(photo)-1000; at += 13 {
		if jpegfile.WithoutStrayBytes(t.Context(), inserted(photo, at, string(photo[at+100:at+500])), budget.New(1<<20)) != nil {
			t.Errorf("damage at %d passes", at)
		}
	}
}

func TestTimeAndMemory(t *testing.T) {
	progressive := formattest.Sample(t, "progressive.jpg")
	formattest.CheckCancellation(t, flatJPEG(8000, 8000))
	formattest.CheckCancellation(t, progressive)
	formattest.CheckFlatMemory(t, flatJPEG(8000, 8000))
	formattest.CheckBudget(t, progressive, progressive[:len(progressive)-9])
}
