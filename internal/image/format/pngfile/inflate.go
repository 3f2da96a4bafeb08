package pngfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/pannier/pannier/internal/image/format"
)

// A pass is a run of rows of one length, which includes the filter byte.
type pass struct{ rows, rowLen int64 }

// adam7 gives each interlace pass's first pixel and spacing.
var adam7 = [7]struct{ x, y, dx, dy int }{
	{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2},
}

func passesOf(w, h, bitsPerPixel int, interlaced bool) (passes [7]pass) {
	sized := func(w, h int) pass {
		if w == 0 {
			return pass{}
		}
		return pass{int64(h), 1 + (int64(w)*int64(bitsPerPixel)+7)/8}
	}
	if !interlaced {
		return [7]pass{sized(w, h)}
	}
	for i, p := range adam7 {
		passes[i] = sized(format.CeilDiv(w-p.x, p.dx), format.CeilDiv(h-p.y, p.dy))
	}
	return passes
}

// A chunkStream reads the bodies of the chunks of one name as one stream.
type chunkStream struct {
	ctx    context.Context // checked here too, as a long deflate stream may yield no bytes
	chunks []byte
	name   string
	body   []byte
}

func (s *chunkStream) Read(p []byte) (int, error) {
	for len(s.body) == 0 {
		c, rest, err := cutChunk(s.chunks)
		if err != nil {
			return 0, io.EOF
		}
		if s.chunks = rest; c.is(s.name) {
			s.body = c.body()
		}
		if c.is("fdAT") {
			s.body = s.body[4:] // after its sequence number
		}
	}
	n := copy(p, s.body)
	s.body = s.body[n:]
	return n, s.ctx.Err()
}

// An inflater holds the fixed buffers for inflating an image of any size.
type inflater struct {
	source   chunkStream
	buffered *bufio.Reader // the inflater has a fast path for this type
	zlib     io.ReadCloser // nil until a stream has had a valid header
	out      [32 << 10]byte
}

var inflaters = sync.Pool{New: func() any {
	return &inflater{buffered: bufio.NewReader(nil)}
}}

func (f *inflater) release() {
	f.source = chunkStream{} // the pool must not keep the file alive
	inflaters.Put(f)
}

// check inflates source, which must hold exactly the rows of passes. It stops
// at the first byte too many, so the work is bounded by the image's size.
func (f *inflater) check(source chunkStream, passes [7]pass) error {
	f.source = source
	f.buffered.Reset(&f.source)
	if err := f.start(); err != nil {
		return inflateError(err)
	}
	for _, pass := range passes {
		nextRow := int64(0) // where the next row begins in the next piece that is read
		for left := pass.rows * pass.rowLen; left > 0; {
			n, err := f.zlib.Read(f.out[:min(left, int64(len(f.out)))])
			for left -= int64(n); nextRow < int64(n); nextRow += pass.rowLen {
				if filter := f.out[nextRow]; filter > 4 {
					return fmt.Errorf("a row has the unknown filter type %d", filter)
				}
			}
			nextRow -= int64(n)
			if err != nil && (left > 0 || err != io.EOF) {
				return inflateError(err)
			}
			if err := source.ctx.Err(); err != nil {
				return err
			}
		}
	}
	switch _, err := io.ReadFull(f.zlib, f.out[:1]); {
	case err == nil:
		return errors.New("it has more image data than its size calls for")
	case !errors.Is(err, io.EOF):
		return inflateError(err)
	}
	return nil
}

// start reads the zlib header.
func (f *inflater) start() (err error) {
	if reusable, ok := f.zlib.(zlib.Resetter); ok {
		return reusable.Reset(f.buffered, nil)
	}
	f.zlib, err = zlib.NewReader(f.buffered)
	return err
}

func inflateError(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return format.ErrShortData
	case errors.Is(err, zlib.ErrChecksum):
		return errors.New("its image data fails its checksum")
	}
	return fmt.Errorf("its image data does not decompress (%w)", err)
}
