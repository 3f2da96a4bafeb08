package spillfile

import (
	"bytes"
	"crypto/sha256"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The codecs are safe for concurrent use, hold state for one chunk per core,
// and fail to start only on bad options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		// Without the last option, text with few repeats, such as numbers or hex, is stored raw.
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(ChunkSize),
			zstd.WithAllLitEntropyCompression(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		// zstd's own checksum is for stock tools. It is skipped here, since each
		// chunk's SHA-256 is checked next.
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.IgnoreChecksum(true))
		return d
	})
)

// A buffer holds a chunk or its frame.
type buffer = [maxFrame]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() []byte { return buffers.Get().(*buffer)[:] }

// Recycle takes back a chunk's text, which must not be used again.
func Recycle(b []byte) {
	if cap(b) == maxFrame {
		buffers.Put((*buffer)(b[:maxFrame]))
	}
}

// describe returns a chunk's entry for the index, without its frame's position.
func describe(text []byte) chunk {
	return chunk{sum: sha256.Sum256(text), length: uint32(len(text)), newlines: uint32(bytes.Count(text, []byte{'\n'}))}
}

// decode returns the text of chunk i once it has matched the index. It takes
// over the frame, and is safe for concurrent use.
func (x *Index) decode(i int, frame []byte) ([]byte, error) {
	defer Recycle(frame)
	text, err := decoder().DecodeAll(frame, newBuffer()[:0])
	if err != nil {
		return nil, damaged("chunk %d does not decompress: %v", i, err)
	}
	if got, want := describe(text), x.chunks[i]; got.sum != want.sum || got.length != want.length || got.newlines != want.newlines {
		return nil, damaged("chunk %d does not match its SHA-256", i)
	}
	return text, nil
}
