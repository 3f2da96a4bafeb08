package integration_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// serviceUnderLargestRequests sends one replica, all at once, several of each
// kind of request that takes the most memory. Each kind must also be served.
func serviceUnderLargestRequests(t *testing.T, s service) {
	testserver.Slow(t, "it sends a gigabyte")
	c, process := s.replica()
	small, noise := testimage.JPEG(64, 64, 9), testtext.Noise(32<<20, 9)
	heavy := func(n int) []byte { return slices.Concat(small, noise[n:len(noise)-len(small)]) }
	var photo bytes.Buffer
	must(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 4000, 3000)), nil))
	var refs []attachment.Ref
	for _, data := range [][]byte{photo.Bytes(), loadBlankPNG(11_000, 1, testimage.PNGChunk("tRNS", []byte{0, 0})...), heavy(0), heavy(1), heavy(2), heavy(3), heavy(4), heavy(5)} {
		ref, err := c.attach(data)
		must(t, err)
		refs = append(refs, ref)
	}
	controls, err := c.spill(bytes.Repeat([]byte{1, '\n', 1, 1}, 1<<20))
	must(t, err)
	formType, form := serviceForm(heavy(6), heavy(7))
	send := func(line, contentType string, body []byte) func() error {
		return func() error {
			_, err := c.do(line, contentType, body)
			return err
		}
	}
	requests := map[string]func() error{
		"batch":       send("POST /v1/attachments", formType, form),
		"base64":      send("POST /v1/messages", "application/json", loadDraft(heavy(8))),
		"stow":        send("POST /v1/stow", "", loadToolTurn(heavy(9))),
		"download":    send("GET "+servicePath(refs[2].ID), "", nil),
		"spill":       send("POST /v1/spills", "", noise),
		"page":        send("GET "+servicePath(controls)+"/page?maxBytes=99999999", "", nil),
		"search":      send("GET "+servicePath(controls)+"/search?pattern=.&count", "", nil),
		"pixels":      send("POST /v1/prompts", "", loadHistory(`{"preset":"gemini","maxSide":3999}`, refs[:2]...)),
		"many opened": send("POST /v1/prompts", "", loadHistory(`{"preset":"gemini","maxImageBytes":100000}`, refs[2:]...)),
		"long text":   send("POST /v1/prompts", "", fmt.Appendf(nil, `{"profile":"openai","history":[{"role":"user","message":{"text":["%s"]}}]}`, bytes.Repeat([]byte("a"), 8_000_000))),
		"view": func() error {
			_, err := loadTool(c, "view_attachment", "id", string(refs[3].ID))
			return err
		},
	}
	var all sync.WaitGroup
	for name, request := range requests {
		var served atomic.Bool
		giveUp := time.Now().Add(10 * time.Minute)
		for range 4 {
			all.Go(func() {
				for !served.Load() {
					if err := request(); err == nil {
						served.Store(true)
					} else if !errors.Is(err, errcode.Code("OVERLOADED")) || time.Now().After(giveUp) {
						t.Errorf("%s: %v", name, err)
						return
					}
				}
			})
		}
	}
	all.Wait()
	t.Log("the peak was", loadPeak(t, process), "MiB")
}

// loadBlankPNG returns a black square of 1 or 24 bits a pixel. With 24 it is converted a
// row at a time. With 1 it is decoded whole, which takes a byte a pixel, or four if it is
// given a chunk that makes it transparent.
func loadBlankPNG(side, bits int, chunk ...byte) []byte {
	var pixels bytes.Buffer
	w, row := zlib.NewWriter(&pixels), make([]byte, 1+(side*bits+7)/8)
	for range side {
		_, _ = w.Write(row) // a buffer takes anything
	}
	w.Close()
	depthAndColours := map[int][]byte{1: {1, 0}, 24: {8, 2}}[bits]
	return slices.Concat([]byte("\x89PNG\r\n\x1a\n"),
		testimage.PNGChunk("IHDR", testimage.BigEndian(side, side), depthAndColours, []byte{0, 0, 0}),
		chunk, testimage.PNGChunk("IDAT", pixels.Bytes()), testimage.PNGChunk("IEND"))
}
