//go:build !pannier_nopdf

package pdfcheck

import (
	"bytes"
	"context"
	"errors"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
)

// The parser loads every object of a file. These limits let it finish an
// ordinary one of about 25,000 objects, or 75,000 if they are not compressed.
const (
	// workingMemory is about the most that a parse holds beyond a copy of the file.
	workingMemory = 64 << 20

	maxObjects = 200_000
	maxSteps   = 2_500_000
	// maxExtra bounds the bytes that come of decompressing streams, and
	// separately those that come of copying streams that overlap.
	maxExtra = 32 << 20
	// readAhead is more than the parser reads to find the end of a small object.
	readAhead = 8 << 10
)

// limitsFor returns pdfcpu's limits for a file. Those hold for each stream, and
// would let all together take a gibibyte, so they are divided among the streams.
func limitsFor(data []byte) model.ResourceLimits {
	streams := 4 + inflatedStreams(data)
	limits := model.DefaultResourceLimits()
	limits.MaxObjectCount, limits.MaxXRefEntries = maxObjects, maxObjects
	limits.MaxObjectBytes, limits.MaxStreamBytes = 1<<20, int64(len(data))
	limits.MaxObjectStreamFirst = 256 << 10
	limits.MaxObjectStreamCount = max(maxObjects/streams, 1)
	limits.MaxDecodeBytes = int64(max(maxExtra/streams, 1))
	return limits
}

// inflatedStreams returns at least the number of streams that the parser may
// decompress: object streams, which must have a /First, and cross-reference
// streams, which must have a /Size. A name can hide its letters in escapes such
// as #69, so the escape of each of their letters counts too.
func inflatedStreams(data []byte) (n int) {
	for _, sign := range []string{"/First", "/Size", "#46", "#53", "#65", "#69", "#72", "#73", "#74", "#7a", "#7A"} {
		n += bytes.Count(data, []byte(sign))
	}
	return n
}

var errTooMuchWork = errors.New("the PDF takes too much work to parse")

// A meter is the parser's context and its input. It stops a parse that has taken
// too many steps or read too much. A step is a check for cancellation, which the
// parser makes in every loop.
type meter struct {
	context.Context
	file         *bytes.Reader
	steps, bytes int // that are left

	// The first bytes after each seek are free, as the parser reads ahead of every
	// object and keeps only streams. A file with very many streams gets fewer.
	freePerSeek, free int
}

func newMeter(ctx context.Context, data []byte) *meter {
	streams := 1 + bytes.Count(data, []byte("stream")) - bytes.Count(data, []byte("endstream"))
	return &meter{
		Context: ctx, file: bytes.NewReader(data),
		steps: maxSteps, bytes: 2*len(data) + maxExtra/2, freePerSeek: min(readAhead, maxExtra/2/streams),
	}
}

func (m *meter) Err() error {
	if m.steps--; m.steps < 0 || m.bytes < 0 {
		return errTooMuchWork
	}
	return m.Context.Err()
}

func (m *meter) Seek(offset int64, whence int) (int64, error) {
	m.free = m.freePerSeek
	return m.file.Seek(offset, whence)
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.Err(); err != nil {
		return 0, err
	}
	n, err := m.file.Read(p)
	m.bytes, m.free = m.bytes-max(n-m.free, 0), max(m.free-n, 0)
	return n, err
}
