package jpegfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"github.com/pannier/pannier/internal/image/format"
)

const (
	bufferLen = 1 << 15

	// maxUnitLen is more bytes than the longest minimum coded unit has: ten
	// blocks of 64 symbols of 31 bits.
	maxUnitLen = 2560

	// maxStray is how many bytes other than padding may follow the last
	// block before a marker. Some cameras leave a few. Many can mean that the walk
	// went through damage and finished early, which ending.go looks into.
	maxStray = 16
)

var errStrayBytes = errors.New("its image data does not end where its size says")

// bitReader reads the entropy-coded data between two markers. It removes byte
// stuffing a buffer at a time, so that the loops over blocks need not test for it.
// Nor do they test for the end: they read on into stale bytes, and
// [bitReader.ready] reports that afterwards.
type bitReader struct {
	rest     []byte // of the file, not yet buffered
	atMarker bool   // rest begins with a marker, or is empty
	dropped  int64  // bits that were read before the buffer's first
	pos, end uint   // in bits
	safe     uint   // while pos is within this, the next unit is wholly in the buffer
	buf      [bufferLen + 9]byte
}

func (b *bitReader) start(ctx context.Context, data []byte) error {
	b.rest, b.atMarker, b.dropped, b.pos, b.end = data, false, 0, 0, 0
	return b.fill(ctx)
}

// window returns at least 57 bits from pos on, at the top of the result.
func (b *bitReader) window(pos uint) uint64 {
	i := pos >> 3 & (bufferLen - 1)
	return binary.BigEndian.Uint64(b.buf[i:i+8]) << (pos & 7)
}

// word returns all 64 bits from pos on.
func (b *bitReader) word(pos uint) uint64 {
	return b.window(pos) | uint64(b.buf[pos>>3&(bufferLen-1)+8])<<(pos&7)>>8
}

// ready must be called after each unit. It fails if the unit ran past the data.
func (b *bitReader) ready(ctx context.Context) error {
	if b.pos <= b.safe {
		return nil
	}
	return b.fill(ctx)
}

func (b *bitReader) fill(ctx context.Context) error {
	if b.pos > b.end {
		return b.broken()
	}
	n := copy(b.buf[:], b.buf[b.pos>>3:b.end>>3])
	for n < bufferLen && !b.atMarker {
		plain := b.rest[:min(len(b.rest), bufferLen-n)]
		if i := bytes.IndexByte(plain, 0xff); i >= 0 {
			plain = plain[:i]
		}
		n += copy(b.buf[n:], plain)
		if b.rest = b.rest[len(plain):]; n == bufferLen {
			break
		}
		after := skipFill(b.rest)
		if b.atMarker = len(after) == 0 || after[0] != 0; !b.atMarker {
			b.buf[n], b.rest = 0xff, after[1:]
			n++
		}
	}
	b.dropped, b.pos, b.end = b.dropped+int64(b.pos&^7), b.pos&7, uint(n)*8
	if b.safe = b.end; !b.atMarker {
		b.safe -= maxUnitLen * 8
	}
	return ctx.Err()
}

// broken returns the error for a block that could not be read: an impossible
// code if pos is still inside the data, and otherwise a lack of data.
func (b *bitReader) broken() error {
	switch {
	case b.pos <= b.end:
		return format.ErrBadCode
	case len(b.rest) < 2:
		return format.ErrCutData
	}
	return format.ErrShortData
}

// finish checks what is left after an interval's last block, and returns the
// file from the next marker on.
func (b *bitReader) finish(ctx context.Context) ([]byte, error) {
	for stray := 0; ; {
		left := b.buf[(b.pos+7)>>3 : b.end>>3]
		if len(left) > 0 {
			stray += len(left) - bytes.Count(left, []byte{0}) - bytes.Count(left, []byte{0xff})
		}
		if stray > maxStray {
			return nil, errStrayBytes
		}
		if b.atMarker {
			return b.rest, nil
		}
		b.pos = b.end
		if err := b.fill(ctx); err != nil {
			return nil, err
		}
	}
}

// skipFill passes over a marker's 0xff, which may be repeated.
func skipFill(data []byte) []byte {
	for len(data) > 0 && data[0] == 0xff {
		data = data[1:]
	}
	return data
}
