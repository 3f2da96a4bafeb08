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

// A Chunk is a piece of a text, with the frame that stores it.
type Chunk struct {
	Number int // counting from 0
	Text   []byte
	Found  []int32 // what a [Scan] returned for Text

	frame []byte
	entry entry
}

// A buffer holds a chunk's text or its frame.
type buffer = [maxFrame]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() []byte { return buffers.Get().(*buffer)[:0] }

// Recycle lets a later chunk use the memory of a chunk's text, which must not be
// read again. It spares the garbage collector, and is never required.
func Recycle(b []byte) {
	if cap(b) == maxFrame {
		buffers.Put((*buffer)(b[:maxFrame]))
	}
}

// describe returns what the index says of a chunk's text.
func describe(text []byte) entry {
	return entry{sum: sha256.Sum256(text), length: uint32(len(text)), newlines: uint32(bytes.Count(text, []byte{'\n'}))}
}

// decode returns chunk i, given its frame, once its text has matched the index.
func (x *Index) decode(i int, frame []byte) (Chunk, error) {
	want := x.chunks[i].entry
	var text []byte
	if want.length == ChunkSize {
		text = newBuffer()
	} else { // most spills are far smaller than a buffer
		text = make([]byte, 0, want.length)
	}
	text, err := decoder().DecodeAll(frame, text)
	if err != nil {
		return Chunk{}, damaged("chunk %d does not decompress: %v", i, err)
	}
	if describe(text) != want {
		return Chunk{}, damaged("chunk %d does not match its SHA-256", i)
	}
	return Chunk{Number: i, Text: text, frame: frame, entry: want}, nil
}
