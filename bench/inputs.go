package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/testimage"
)

// A picture is an image file, and where it is stored.
type picture struct {
	object
	name string
	id   attachment.ID
}

func newPicture(name string, data []byte) picture {
	sum := sha256.Sum256(data)
	return picture{object{tenant.Attachment(sum), data}, name, idOf(sum)}
}

type imageSet struct {
	all   []picture
	batch []picture // the photos and screenshots
	about string    // of the batch
	real  bool
}

func (b *bench) loadImages() imageSet {
	set := imageSet{real: b.imageDir != ""}
	if set.real {
		entries, err := os.ReadDir(b.imageDir)
		b.must(err)
		for _, entry := range entries {
			if !entry.IsDir() {
				data, err := os.ReadFile(filepath.Join(b.imageDir, entry.Name()))
				b.must(err)
				if admission.IsImage(admission.Describe(data).MediaType) {
					set.all = append(set.all, newPicture(entry.Name(), data))
				}
			}
		}
	} else {
		w, h := b.imageSide, b.imageSide*3/4
		for i := range uint64(4) {
			set.all = append(set.all,
				newPicture(fmt.Sprintf("photo-generated-%d.jpg", i), testimage.JPEG(w, h, i)),
				newPicture(fmt.Sprintf("screenshot-generated-%d.png", i), testimage.PNG(w/2, h/2, i)))
		}
		set.all = append(set.all, newPicture("generated.gif", testimage.GIF(w/4, h/4, 10, 0)))
	}

	var names []string
	total := 0
	for _, p := range set.all {
		if strings.HasPrefix(p.name, "photo-") || strings.HasPrefix(p.name, "screenshot-") {
			set.batch, names, total = append(set.batch, p), append(names, p.name), total+len(p.data)
		}
	}
	if len(set.batch) == 0 {
		b.t.Fatal("PANNIER_BENCH_IMAGES holds no image named photo-* or screenshot-*")
	}
	set.about = fmt.Sprintf("%d images, %s in all: %s.", len(names), size(float64(total)), strings.Join(names, ", "))
	if !set.real {
		set.about += " **They are generated** gradients with noise; set PANNIER_BENCH_IMAGES for real ones."
	}
	return set
}

var newline = []byte("\n")

// A longLog stands for a tool's output.
type longLog struct {
	text  []byte
	about string
}

// loadLog joins the Go installation's source files, which every user has.
func (b *bench) loadLog() longLog {
	if b.logFile != "" {
		text, err := os.ReadFile(b.logFile)
		b.must(err)
		if len(text) < 1<<20 || bytes.Count(text, newline) < 4*pageLines {
			b.t.Fatalf("PANNIER_BENCH_LOG must hold at least 1 MiB and %d lines", 4*pageLines)
		}
		return newLog(text, filepath.Base(b.logFile))
	}
	out, err := exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()
	b.must(err)
	source := os.DirFS(filepath.Join(strings.TrimSpace(string(out)), "src"))
	text := make([]byte, 0, b.logBytes)
	seen := make(map[[sha256.Size]byte]bool)
	b.must(fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") {
			return err
		}
		data, err := fs.ReadFile(source, path)
		sum := sha256.Sum256(data)
		if err != nil || seen[sum] {
			return err
		}
		seen[sum] = true
		if text = append(text, data[:min(len(data), b.logBytes-len(text))]...); len(text) == b.logBytes {
			return fs.SkipAll
		}
		return nil
	}))
	if len(text) < b.logBytes {
		b.t.Fatalf("the Go installation has only %d bytes of source, and the log needs %d; set PANNIER_BENCH_LOG", len(text), b.logBytes)
	}
	return newLog(text, "the first "+count(float64(len(seen)))+" distinct `.go` files in the Go installation's `src`, generated ones included")
}

func newLog(text []byte, source string) longLog {
	return longLog{text, fmt.Sprintf("The log is %s, %s lines: %s.", mebibytes(float64(len(text))), count(float64(bytes.Count(text, newline))), source)}
}
