package spillfile

import (
	"io"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/ordered"
)

// A Writer turns text into an object, compressing on several cores.
type Writer struct {
	dst     io.Writer
	index   *Index
	filling []byte
	queue   ordered.Queue[encoded]
}

type encoded struct {
	chunk chunk
	frame []byte
}

// NewWriter starts an object for a namespace. The caller keeps the text within
// [MaxSize], and ends with [Writer.Finish] or [Writer.Abort].
func NewWriter(dst io.Writer, ns string) *Writer { return &Writer{dst: dst, index: &Index{NS: ns}} }

// Space returns the rest of the chunk being filled, for the caller to read
// text into and then [Writer.Commit].
func (w *Writer) Space() []byte {
	if w.filling == nil {
		w.filling = newBuffer()[:0]
	}
	return w.filling[len(w.filling):ChunkSize]
}

// Commit adds the first n bytes of [Writer.Space] to the text.
func (w *Writer) Commit(n int) error {
	if w.filling = w.filling[:len(w.filling)+n]; len(w.filling) < ChunkSize {
		return nil
	}
	w.compress()
	if w.queue.Full() {
		return w.flushOne()
	}
	return nil
}

func (w *Writer) compress() {
	text := w.filling
	w.filling = nil
	w.queue.Go(func() encoded {
		defer Recycle(text)
		return encoded{describe(text), encoder().EncodeAll(text, newBuffer()[:0])}
	})
}

func (w *Writer) flushOne() error {
	e := w.queue.Next()
	defer Recycle(e.frame)
	w.index.add(e.chunk, len(e.frame))
	_, err := w.dst.Write(e.frame)
	return err
}

// Finish writes the last chunk and the index.
func (w *Writer) Finish() (*Index, error) {
	defer w.Abort()
	if len(w.filling) > 0 {
		w.compress()
	}
	for w.queue.Len() > 0 {
		if err := w.flushOne(); err != nil {
			return nil, err
		}
	}
	_, err := w.dst.Write(w.index.marshal())
	return w.index, err
}

// Abort waits for work in progress and drops it. It is harmless after Finish.
func (w *Writer) Abort() { w.queue.Drain() }

// TooLarge returns the error for a text that is longer than limit.
func TooLarge(limit int64) error {
	return errcode.New(errcode.SpillTooLarge,
		"the text is longer than the limit of %d bytes, so none of it was kept; make the output shorter, or raise the limit", limit)
}

// Describe returns the index of a text that is not stored. It has the text's id,
// size and lines, and no frames.
func Describe(text string) *Index {
	index := new(Index)
	buffer := newBuffer()
	defer Recycle(buffer)
	for text != "" {
		n := copy(buffer[:ChunkSize], text)
		index.add(describe(buffer[:n]), 0)
		text = text[n:]
	}
	return index
}
