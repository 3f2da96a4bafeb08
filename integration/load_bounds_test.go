package integration_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// serviceUnderManyValues fills a replica's caches. It then sends, from eight tenants at
// once, documents whose values take far more memory than their text.
func serviceUnderManyValues(t *testing.T, s service) {
	testserver.Slow(t, "it sends millions of JSON values")
	c, process := s.replica("--queue-timeout", "10m")
	fillCaches(s, c)
	clients := make([]serviceClient, 8)
	for i := range clients {
		clients[i] = c
		clients[i].token = s.token("s", "--tenant", fmt.Sprint("tenant-", i))
	}

	const (
		stow, restore, fit = "POST /v1/stow?report", "POST /v1/restore?report", "POST /v1/restore?report&profile=anthropic"
		badImage           = `{"type":"image","mimeType":"","data":"AA"}`
		tooLarge           = errcode.Code("REQUEST_TOO_LARGE")
	)
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	reference := `{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"attachment://sha256/` +
		strings.Repeat("0", 64) + `?type=image/png&bytes=99&width=9&height=9"}}]}`
	deepImages := strings.Repeat(`{"a-long-key":`, 120) + list(badImage, 99_000) + strings.Repeat("}", 120)
	for _, load := range []struct {
		name, document string
		routes         []string
		refusal        error // nil if the document must be served
	}{
		{"99,000 deep images", deepImages, []string{stow, restore}, nil},
		{"99,000 images under a long key", `{"` + strings.Repeat("k", 1<<20) + `":` + list(badImage, 99_000) + "}", []string{stow, fit}, nil},
		{"99,000 references", list(reference, 99_000), []string{fit}, nil},
		{"330,000 results", list(`{"role":"tool","content":""}`, 330_000), []string{stow, fit}, nil},
		{"a million lines", strings.Repeat("{}\n", 1_000_000), []string{stow, fit}, nil},
		{"a million lines, half of them torn", strings.Repeat("{}\n{\n", 500_000), []string{stow, fit}, nil},
		{"94 MB of lines", strings.Repeat("{}\n", 94_000_000/3), []string{stow, restore}, tooLarge},
		{"45 MB of lines after a torn one", `{"text":"` + strings.Repeat("\n{}", 15_000_000), []string{stow, restore}, tooLarge},
	} {
		document := []byte(load.document)
		together(s, len(clients), func(i int) error {
			reply, err := clients[i].do(load.routes[i%len(load.routes)], "", document)
			if report, _, _ := bytes.Cut(reply, []byte("\n")); len(report) > 4<<20 || !errors.Is(err, load.refusal) {
				return fmt.Errorf("%s: a report of %d bytes, and the error %w", load.name, len(report), err)
			}
			return nil
		})
		t.Logf("after %s, the peak is %d MiB", load.name, loadPeak(t, process))
	}
}

// fillCaches has a replica convert more than its caches hold. A PNG with data after its
// end is quick to convert, and each of these makes an entry of 3 MB.
func fillCaches(s service, c serviceClient) {
	picture := image.NewNRGBA(image.Rect(0, 0, 870, 870))
	copy(picture.Pix, testtext.Noise(len(picture.Pix), 1))
	var file bytes.Buffer
	must(s.t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, picture))
	for _, ref := range attachVariants(s, c, slices.Concat(file.Bytes(), make([]byte, 10_000)), 0, 48) {
		reply, err := c.do("POST /v1/prompts", "", loadHistory(`"gemini"`, ref))
		must(s.t, cmp.Or(err, loadCheck("a conversion's size", len(reply) > 4_000_000 && bytes.Contains(reply, []byte(`"converted"`)))))
	}
	if heap := loadMetric(s, c, "go_memstats_heap_alloc_bytes"); heap < 140<<20 {
		s.t.Fatalf("the caches cannot be full, with a heap of %.0f bytes", heap)
	}
}
