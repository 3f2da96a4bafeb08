//go:build !pannier_nopdf

package pdfcheck

import (
	"bytes"
	"context"
	"errors"
	"math"
	"time"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"

	"github.com/pannier/pannier/internal/base/budget"
)

// Pages returns a PDF's number of pages, or 0 if it cannot tell. That is the
// case for a file beyond the limits on work, and for one that the parser does
// not understand, since a more lenient reader may still open it.
//
// Working memory comes from mem. The error is ctx's, or one of this package's.
func Pages(ctx context.Context, data []byte, mem *budget.Budget) (int, error) {
	if isCutShort(data) {
		return 0, ErrCutShort
	}
	release, err := mem.Acquire(ctx, int64(len(data))+workingMemory)
	if err != nil {
		return 0, err
	}
	defer release()

	pages, err := parse(ctx, data)
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case errors.Is(err, pdfcpu.ErrWrongPassword):
		return 0, ErrPassword
	case err != nil:
		return 0, nil
	case pages == 0:
		return 0, ErrNoPages
	}
	return min(max(pages, 0), math.MaxInt32), nil
}

// isCutShort reports whether objects follow the last of the keywords that close
// a PDF. The parser is no judge of this: it repairs some such files, and gives
// others the same errors as files that are merely unusual.
func isCutShort(data []byte) bool {
	for _, closing := range []string{"trailer", "startxref", "%%EOF"} {
		data = data[bytes.LastIndex(data, []byte(closing))+1:]
	}
	return bytes.Contains(data, []byte(" 0 obj"))
}

func parse(ctx context.Context, data []byte) (pages int, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the parser panicked")
		}
	}()
	// The limits on work end a parse first, and alike on every node. The timeout
	// is for a slow path that they miss.
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()

	config := model.NewStatelessConfiguration() // the default one writes to the user's home folder
	config.Offline, config.Limits = true, limitsFor(data)
	m := newMeter(ctx, data)
	document, err := pdfcpu.Read(m, m, config)
	if err != nil {
		return 0, err
	}
	err = document.EnsurePageCount()
	return document.PageCount, err
}
