package admission

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/pannier/pannier/errcode"
)

// A Batch gathers inputs from streams, and never reads more than the limits
// allow. It is not safe for concurrent use.
type Batch struct {
	limits Limits
	inputs []Input
	bytes  int64
}

// NewBatch returns an empty batch under the count and size limits given.
func NewBatch(limits Limits) *Batch { return &Batch{limits: limits.withDefaults()} }

// Add reads r to its end as the next input. The size is what r is said to
// hold, or -1 if that is unknown. A size over a limit is refused without
// reading, and a stream of any length one byte past the limit.
//
// An error of r is returned wrapped. After any error the batch is as it was.
func (b *Batch) Add(name, mediaType string, r io.Reader, size int64) error {
	if err := b.limits.checkSigns(); err != nil {
		return err
	}
	item := label{len(b.inputs) + 1, name}
	if item.position > b.limits.MaxItems {
		return item.refuse(errcode.AttachmentTooMany, "is one too many: the limit is %d items; send fewer files at a time, or raise --max-files (MaxItems in Go)", b.limits.MaxItems)
	}
	if err := b.limits.checkSize(item, size, b.bytes, true); err != nil {
		return err
	}
	room := min(b.limits.MaxBytes, b.limits.MaxBatchBytes-b.bytes, math.MaxInt64-1)
	data, err := readAll(io.LimitReader(r, room+1), size)
	if err != nil {
		return fmt.Errorf("reading %s: %w", item, err)
	}
	if err := b.limits.checkSize(item, int64(len(data)), b.bytes, false); err != nil {
		return err
	}
	b.inputs = append(b.inputs, Input{Data: data, MediaType: mediaType, Name: name})
	b.bytes += int64(len(data))
	return nil
}

// readAll reads r to its end. It allocates only once if r holds size bytes.
func readAll(r io.Reader, size int64) ([]byte, error) {
	if size <= 0 {
		return io.ReadAll(r)
	}
	buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := buf.ReadFrom(r)
	return buf.Bytes(), err
}

// Inputs returns the inputs added so far, in order.
func (b *Batch) Inputs() []Input { return slices.Clone(b.inputs) }
