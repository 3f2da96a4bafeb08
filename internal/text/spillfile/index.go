// Package spillfile reads and writes the object that holds one spill: a zstd
// frame for each chunk of text, then an index in a skippable frame.
// docs/format.md describes it byte by byte. The package imports store and the
// storage core, and nothing above them.
package spillfile

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
)

const (
	// ChunkSize is the length of every chunk but the last.
	ChunkSize = 256 << 10
	// MaxSize is the longest text the format holds.
	MaxSize int64 = 4 << 30

	idDomain       = "pannier-spill-v1\n"
	skippableMagic = 0x184D2A5B
	footerMagic    = "PNSPILL1"

	headerSize = 8                    // skippable magic, length
	entrySize  = sha256.Size + 4 + 4  // digest, length, newlines
	footerSize = 8 + len(footerMagic) // chunk count, namespace length, magic

	maxChunks = MaxSize / ChunkSize
	maxNS     = 128
	maxFrame  = ChunkSize + 4<<10 // zstd adds less than this to any chunk
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", objects.ErrDamaged, fmt.Sprintf(format, args...))
}

// An entry describes a chunk's text, and goes into the spill's id.
type entry struct {
	sum              layout.Digest
	length, newlines uint32
}

// A placed entry also says where its chunk is. That is no part of the id, because
// another object can hold the same text compressed differently.
type placed struct {
	entry
	frameEnd        int64 // the offset in the object where its frame ends
	newlinesThrough int64 // in this chunk and all before it
}

// An Index describes a text and one object that holds it.
type Index struct {
	NS     string
	chunks []placed
}

func (x *Index) add(e entry, frameSize int) {
	n := len(x.chunks)
	x.chunks = append(x.chunks, placed{e, x.frameStart(n) + int64(frameSize), x.NewlinesBefore(n) + int64(e.newlines)})
}

// Chunks returns the number of chunks.
func (x *Index) Chunks() int { return len(x.chunks) }

// Size returns the length of the text.
func (x *Index) Size() int64 {
	n := len(x.chunks)
	if n == 0 {
		return 0
	}
	return int64(n-1)*ChunkSize + int64(x.chunks[n-1].length)
}

// NewlinesBefore counts the newlines in the first i chunks.
func (x *Index) NewlinesBefore(i int) int64 {
	if i == 0 {
		return 0
	}
	return x.chunks[i-1].newlinesThrough
}

// ChunkOfNewline returns the chunk that holds the nth newline, counting from
// 1, or the number of chunks if there are fewer.
func (x *Index) ChunkOfNewline(n int64) int {
	return sort.Search(len(x.chunks), func(i int) bool { return x.chunks[i].newlinesThrough >= n })
}

// Memory returns roughly the bytes that the index occupies.
func (x *Index) Memory() int64 { return int64(len(x.NS) + 56*cap(x.chunks)) }

func (x *Index) frameStart(i int) int64 {
	if i == 0 {
		return 0
	}
	return x.chunks[i-1].frameEnd
}

func (x *Index) appendTable(b []byte) []byte {
	for _, c := range x.chunks {
		b = append(b, c.sum[:]...)
		b = binary.BigEndian.AppendUint32(b, c.length)
		b = binary.BigEndian.AppendUint32(b, c.newlines)
	}
	return b
}

// ID returns the text's id.
func (x *Index) ID() layout.Digest { return sha256.Sum256(x.appendTable([]byte(idDomain))) }

func indexSize(chunks, nsLength int) int {
	return headerSize + chunks*(entrySize+4) + nsLength + footerSize
}

// marshal returns the skippable frame.
func (x *Index) marshal() []byte {
	size := indexSize(len(x.chunks), len(x.NS))
	b := binary.LittleEndian.AppendUint32(make([]byte, 0, size), skippableMagic)
	b = binary.LittleEndian.AppendUint32(b, uint32(size-headerSize))
	b = x.appendTable(b)
	for i, c := range x.chunks {
		b = binary.BigEndian.AppendUint32(b, uint32(c.frameEnd-x.frameStart(i)))
	}
	b = append(b, x.NS...)
	b = binary.BigEndian.AppendUint32(b, uint32(len(x.chunks)))
	b = binary.BigEndian.AppendUint32(b, uint32(len(x.NS)))
	return append(b, footerMagic...)
}

// parseFooter reads the end of an object.
func parseFooter(tail []byte) (chunks, nsLength int, err error) {
	if len(tail) < footerSize || string(tail[len(tail)-len(footerMagic):]) != footerMagic {
		return 0, 0, damaged("it does not end in an index")
	}
	footer := tail[len(tail)-footerSize:]
	count, length := binary.BigEndian.Uint32(footer), binary.BigEndian.Uint32(footer[4:])
	if int64(count) > maxChunks || length == 0 || length > maxNS {
		return 0, 0, damaged("its footer is out of range")
	}
	return int(count), int(length), nil
}

// parseIndex reads the index from the end of an object of the given size.
func parseIndex(tail []byte, objectSize int64) (*Index, error) {
	count, nsLength, err := parseFooter(tail)
	if err != nil {
		return nil, err
	}
	size := indexSize(count, nsLength)
	if size > len(tail) {
		return nil, damaged("it is shorter than its index")
	}
	b := tail[len(tail)-size:]
	if binary.LittleEndian.Uint32(b) != skippableMagic || binary.LittleEndian.Uint32(b[4:]) != uint32(size-headerSize) {
		return nil, damaged("its index has no frame header")
	}
	table := b[headerSize:]
	sizes := table[count*entrySize:]
	x := &Index{NS: string(sizes[4*count:][:nsLength]), chunks: make([]placed, 0, count)}
	for i := range count {
		row := table[i*entrySize:]
		c := entry{
			sum:      layout.Digest(row),
			length:   binary.BigEndian.Uint32(row[sha256.Size:]),
			newlines: binary.BigEndian.Uint32(row[sha256.Size+4:]),
		}
		frameSize := binary.BigEndian.Uint32(sizes[4*i:])
		if c.length == 0 || c.length > ChunkSize || c.length < ChunkSize && i < count-1 ||
			c.newlines > c.length || frameSize == 0 || frameSize > maxFrame {
			return nil, damaged("its index entry %d is out of range", i)
		}
		x.add(c, int(frameSize))
	}
	if x.frameStart(count)+int64(size) != objectSize {
		return nil, damaged("its size is not the one its index gives")
	}
	return x, nil
}
