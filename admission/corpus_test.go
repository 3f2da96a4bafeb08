package admission_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/image/imagecheck"
)

type corpusFile struct {
	path, verdict string
	info          admission.Info
	frames        int
	data          []byte
}

// corpus reads the folder named by PANNIER_TEST_IMAGES. Its expected.tsv has a
// header row, then path, verdict, media type, width, height and frames.
func corpus(t *testing.T) []corpusFile {
	dir := os.Getenv("PANNIER_TEST_IMAGES")
	if dir == "" {
		t.Skip("PANNIER_TEST_IMAGES names no folder of images")
	}
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var files []corpusFile
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(line, "\t")
		f := corpusFile{path: row[0], verdict: row[1], info: admission.Info{MediaType: row[2]}}
		// The numbers are blank for files that are not valid.
		f.info.Width, _ = strconv.Atoi(row[3])
		f.info.Height, _ = strconv.Atoi(row[4])
		f.frames, _ = strconv.Atoi(row[5])
		if f.data, err = os.ReadFile(filepath.Join(dir, f.path)); err != nil {
			t.Fatal(err)
		}
		files = append(files, f)
	}
	if len(files) == 0 {
		t.Fatal("expected.tsv lists no file")
	}
	return files
}

// roomy admits the three valid files that are larger than the defaults allow.
var roomy = admission.Limits{MaxSide: 65535, MaxPixels: 150_000_000}

func TestCorpusVerdicts(t *testing.T) {
	for _, f := range corpus(t) {
		items, err := admit(t, roomy, admission.Input{Data: f.data})
		switch {
		case f.verdict != "valid":
			t.Logf("%s %s: %v", f.verdict, f.path, err)
			if f.verdict == "invalid" && errcode.Of(err) == "" {
				t.Errorf("%s: got %v, want a refusal", f.path, err)
			}
		case err != nil:
			t.Errorf("%s: %v", f.path, err)
		case items[0].Info != f.info || admission.Describe(f.data) != f.info:
			t.Errorf("%s: admitted as %v and described as %v, want %v", f.path, items[0].Info, admission.Describe(f.data), f.info)
		default:
			if frames, _ := imagecheck.CountFrames(f.data); frames.Count != f.frames {
				t.Errorf("%s: counted %d frames, want %d", f.path, frames.Count, f.frames)
			}
		}
	}
}

// A cut may pass only if it takes nothing but what follows the image: then
// what is left still holds an end marker, and every longer cut passes too. A
// JPEG may lose that marker as well.
func TestCorpusCutShort(t *testing.T) {
	endMarkers := map[string]string{admission.PNG: "IEND\xae\x42\x60\x82", admission.JPEG: "\xff\xd9", admission.GIF: ";"}
	for _, f := range corpus(t) {
		if f.verdict != "valid" {
			continue
		}
		passes := func(n int) bool {
			_, err := admit(t, roomy, admission.Input{Data: f.data[:n]})
			return err == nil
		}
		end := len(f.data)
		if passes(end - 1) {
			end = sort.Search(end, passes)
			t.Logf("%s: the image ends at %d of %d bytes", f.path, end, len(f.data))
			markerIsNext := f.info.MediaType == admission.JPEG && bytes.Contains(f.data[end:min(end+64, len(f.data))], []byte("\xff\xd9"))
			wrongLength := f.info.MediaType == admission.WebP && end != 8+int(binary.LittleEndian.Uint32(f.data[4:]))
			if wrongLength || !markerIsNext && !strings.HasSuffix(string(f.data[:end]), endMarkers[f.info.MediaType]) {
				t.Errorf("%s: admitted when cut at %d, where no image ends", f.path, end)
			}
		}
		for _, percent := range []int{10, 25, 50, 75, 90, 99} {
			if passes(end * percent / 100) {
				t.Errorf("%s: admitted when cut at %d%%", f.path, percent)
			}
		}
	}
}
