package spillfile

import (
	"context"
	"io"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/ordered"
	"github.com/pannier/pannier/internal/storage/layout"
)

// A Summary identifies and measures a text.
type Summary struct {
	ID           layout.Digest
	Bytes, Lines int64 // a last line counts even without its newline
}

// summary describes the index's text, whose last byte is given unless it is empty.
func (x *Index) summary(last byte) Summary {
	s := Summary{ID: x.ID(), Bytes: x.Size(), Lines: x.NewlinesBefore(x.Chunks())}
	if s.Bytes > 0 && last != '\n' {
		s.Lines++
	}
	return s
}

// Describe returns the summary that [Write] would, and compresses nothing.
func Describe(text string) Summary {
	var x Index
	var last byte
	buffer := newBuffer()[:ChunkSize]
	defer Recycle(buffer)
	for text != "" {
		n := copy(buffer, text)
		x.add(describe(buffer[:n]), 0)
		text, last = text[n:], text[n-1]
	}
	return x.summary(last)
}

// A Builder writes an object for a namespace out of a text's chunks, in their order.
type Builder struct {
	dst   io.Writer
	index Index
}

// NewBuilder starts an object.
func NewBuilder(dst io.Writer, ns string) *Builder { return &Builder{dst: dst, index: Index{NS: ns}} }

// Add writes a chunk's frame as it is.
func (b *Builder) Add(c Chunk) error {
	b.index.add(c.entry, len(c.frame))
	_, err := b.dst.Write(c.frame)
	return err
}

// Finish writes the index.
func (b *Builder) Finish() error {
	_, err := b.dst.Write(b.index.marshal())
	return err
}

// Write stores a text of up to limit bytes as an object, compressing on several
// cores. The limit is at most [MaxSize].
func Write(ctx context.Context, dst io.Writer, ns string, text io.Reader, limit int64) (Summary, error) {
	b := NewBuilder(dst, ns)
	source := &io.LimitedReader{R: text, N: limit + 1}
	var queue ordered.Queue[Chunk]
	defer queue.Drain()
	var last byte
	for more := true; more || queue.Len() > 0; {
		if !more || queue.Full() {
			c := queue.Next()
			if err := b.Add(c); err != nil {
				return Summary{}, err
			}
			Recycle(c.frame)
			continue
		}
		piece, err := readChunk(ctx, source)
		switch more = err == nil; {
		case ctx.Err() != nil:
			return Summary{}, ctx.Err()
		case source.N == 0:
			return Summary{}, TooLarge(limit)
		case err != nil && err != io.EOF: //nolint:errorlint // a reader returns exactly io.EOF
			return Summary{}, sourceFailed(err)
		case len(piece) > 0:
			last = piece[len(piece)-1]
			queue.Go(func() Chunk {
				defer Recycle(piece)
				return Chunk{entry: describe(piece), frame: encoder().EncodeAll(piece, newBuffer())}
			})
		}
	}
	return b.index.summary(last), b.Finish()
}

// readChunk reads until it has a whole chunk, the source ends or fails, or ctx ends.
// io.ReadFull would not do: it makes the end of the text look like a source's own
// io.ErrUnexpectedEOF, such as that of an upload which was cut.
func readChunk(ctx context.Context, source io.Reader) (text []byte, err error) {
	for text = newBuffer(); len(text) < ChunkSize && err == nil && ctx.Err() == nil; {
		var n int
		n, err = source.Read(text[len(text):ChunkSize])
		text = text[:len(text)+n]
	}
	return text, err
}

func sourceFailed(err error) error {
	if errcode.Of(err) != "" {
		return err
	}
	return errcode.Wrap(errcode.SpillBadRequest, err, "the text could not be read to its end, so none of it was kept")
}

// TooLarge returns the error for a text that is longer than limit.
func TooLarge(limit int64) error {
	return errcode.New(errcode.SpillTooLarge,
		"the text is longer than the limit of %d bytes, so none of it was kept; make the output shorter, or raise the limit", limit)
}
