package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// ErrTooLong is the error of a message that is past the limit.
var ErrTooLong = fmt.Errorf("an MCP message is longer than the limit of %d bytes", jsonindex.MaxBytes)

// bufferBytes is the size of a pipe's own buffer on most systems.
const bufferBytes = 64 << 10

// Collect returns garbage to the system, if a message of this size has left enough to be
// worth a collection. It would otherwise stay resident beside the next large allocation.
func Collect(messageBytes int) {
	if messageBytes > 16<<20 {
		debug.FreeOSMemory()
	}
}

// A Reader reads lines of any length up to the limit on a message.
type Reader struct{ src *bufio.Reader }

// NewReader returns a reader of the lines in src.
func NewReader(src io.Reader) Reader { return Reader{bufio.NewReaderSize(src, bufferBytes)} }

// Next returns the caller's own copy of a line, without its "\n". The last line
// needs none. A line that an error cuts short is not returned.
func (r Reader) Next() ([]byte, error) {
	// A long line is joined once. Growing one buffer would take several times its size.
	var parts [][]byte
	for size := 0; size <= jsonindex.MaxBytes; {
		part, err := r.src.ReadSlice('\n')
		size += len(part)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			parts = append(parts, bytes.Clone(part))
		case err == nil || err == io.EOF && size > 0:
			line := bytes.Join(append(parts, bytes.TrimSuffix(part, []byte("\n"))), nil)
			Collect(size) // the parts
			return line, nil
		default:
			return nil, err
		}
	}
	return nil, ErrTooLong
}

// A Writer writes whole lines. It is safe for concurrent use.
type Writer struct {
	mu  sync.Mutex
	dst *bufio.Writer
}

// NewWriter returns a writer of lines to dst.
func NewWriter(dst io.Writer) *Writer { return &Writer{dst: bufio.NewWriterSize(dst, bufferBytes)} }

// Send writes text and a line break.
func (w *Writer) Send(text []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.dst.Write(text) // Flush returns any error
	_ = w.dst.WriteByte('\n')
	return w.dst.Flush()
}
