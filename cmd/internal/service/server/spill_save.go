package server

import (
	"cmp"
	"context"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/spill"
)

// savedOutput is the reply to output that was saved.
type savedOutput struct {
	spill.Ref
	Preview string `json:"preview"`
}

// shortOutput is the reply to output within the threshold.
type shortOutput struct {
	Bytes   int    `json:"bytes"`
	Preview string `json:"preview"`
	Lossy   bool   `json:"lossy,omitempty"`
}

const (
	// smallSpillBytes is the most that a save may read and count as quick work.
	smallSpillBytes = 256 << 10
	// blockBytes is how much of an upload is compressed at a time, and so about
	// what a quiet one holds.
	blockBytes = 32 << 10
)

// saveSpill receives all the output before it saves any. Saving holds several
// megabytes, and the tool that is writing may run for hours.
func saveSpill(c *call) error {
	save, encoding := c.stores.Spills().Spill, c.parameters.charset()
	if c.parameters.flag("threshold") {
		save = c.stores.Spills().Offload
	}
	if c.parameters.err != nil {
		return c.parameters.err
	}
	text, failure := c.receiveOutput()
	lane := scanLane
	if c.body.Bytes() <= smallSpillBytes {
		lane = quickLane
	}
	if err := c.reserve(lane, 0); err != nil {
		text, failure = io.LimitReader(text, smallSpillBytes), cmp.Or(failure, err)
	}
	ctx := c.ctx
	if failure != nil {
		// Given what arrived and then the failure, the library stores nothing and
		// makes a preview. A body that fails also cancels its request's context.
		ctx, text = context.WithoutCancel(ctx), io.MultiReader(text, failingReader{failure})
	}
	text, err := charset.NewReader(text, encoding)
	if err != nil {
		return err
	}
	out, err := save(ctx, c.grant.Scope.Session(), text)
	switch {
	case err != nil:
		return problem.WithPreview(err, out.Text)
	case out.Ref == nil:
		return sendJSON(c, shortOutput{Bytes: len(out.Text), Preview: out.Text, Lossy: !utf8.ValidString(out.Text)}, nil)
	}
	return sendJSON(c, savedOutput{*out.Ref, out.Text}, nil)
}

// receiveOutput spools a tool's output, lightly compressed. It returns what
// arrived, even if that is not all.
func (c *call) receiveOutput() (io.Reader, error) {
	limit := c.stores.Spills().Limits().MaxBytes
	tooLarge := spillfile.TooLarge(limit)
	spool := c.newSpool()
	compressor := s2.NewWriter(spool, s2.WriterConcurrency(1), s2.WriterBlockSize(blockBytes))
	var err error
	if c.request.ContentLength > limit && c.request.Header.Get("Expect") == "" {
		// The client is sending it anyway, so its start can be shown.
		_, _ = io.CopyN(compressor, c.body, min(limit, blockBytes))
		err = tooLarge
	} else {
		c.body.AllowQuiet(c.config.QuietTimeout)
		// Hiding the compressor's ReadFrom keeps what arrived before a failure.
		err = c.copyBody(struct{ io.Writer }{compressor}, limit, tooLarge)
	}
	spoolErr := compressor.Close()
	var compressed io.Reader = spool.Reader()
	if spoolErr != nil {
		// The spool may end inside a block, which would read as the client's corrupt data.
		compressed = io.MultiReader(compressed, failingReader{spoolErr})
	}
	return s2.NewReader(compressed, s2.ReaderMaxBlockSize(blockBytes)), cmp.Or(err, spoolErr)
}
