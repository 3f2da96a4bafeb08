package jpegfile

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
)

// maxScans bounds the passes over the picture, each of which can cost a
// file only a few bytes. Encoders write about ten; a scan for every
// coefficient of three components makes 190.
const maxScans = 256

// A walker holds what the segments of a file have defined so far.
type walker struct {
	frame           frame
	huffman         [2][4][]byte // as DHT holds them: DC, then AC
	quant           [4][]byte    // as DQT holds them: 64 values of one or two bytes
	restartInterval int
	scans           int

	// A progressive file gives a coefficient's high bits first. For each
	// component and coefficient, coded is zero before its first scan, and then
	// one more than the position of the lowest bit given so far.
	coded [4][64]uint8

	// nonzero has, for each block of a progressive file, a bit for each
	// coefficient known not to be zero. When validating, nothing else grows
	// with the picture.
	nonzero [4][]uint64
	memory  *budget.Budget
	release func()

	// planes receive the coefficients of each component. They are nil when the
	// walk only validates.
	planes [4]*plane

	// Once every bit of every coefficient has been read, lastInterval is the file
	// from the start of the last restart interval, and lastBits is its length.
	lastInterval []byte
	lastBits     int64
	// hasStrayBytes says that the last block is followed by many bytes that are not image data.
	hasStrayBytes bool

	*scratch
}

// A scratch holds the buffers of one walk, which later walks use again.
type scratch struct {
	bits   bitReader
	tables [2][4]huffmanTable
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Validate walks every block of every scan. A progressive file needs eight bytes
// a block, which come from mem.
func Validate(ctx context.Context, data []byte, mem *budget.Budget) error {
	return (&walker{memory: mem}).walk(ctx, data)
}

func (w *walker) walk(ctx context.Context, data []byte) error {
	w.release, w.scratch = func() {}, scratches.Get().(*scratch)
	defer func() {
		w.release()
		w.bits.rest = nil // the pool must not keep the file alive
		scratches.Put(w.scratch)
	}()
	err := w.walkSegments(ctx, data)
	if err != nil && w.lastInterval != nil && ctx.Err() == nil && w.isWhole(data) {
		return nil
	}
	return err
}

func (w *walker) walkSegments(ctx context.Context, data []byte) error {
	err := w.defineHuffman([]byte(standardHuffmanTables))
	for data = data[2:]; err == nil; {
		var marker byte
		var body []byte
		if marker, body, data, err = cutSegment(data); err != nil {
			break
		}
		switch marker {
		case markerEOI: // What follows, such as a video or a gain map, is not the image.
			return w.checkComplete()
		case markerSOS:
			data, err = w.scan(ctx, body, data)
		default:
			err = w.segment(marker, body)
		}
	}
	return err
}

func (w *walker) segment(marker byte, body []byte) (err error) {
	switch {
	case startsFrame(marker) && w.frame.count == 0:
		w.frame, err = parseFrame(marker, body)
	case marker == markerDHT:
		err = w.defineHuffman(body)
	case marker == markerDQT:
		err = w.defineQuantization(body)
	case marker == markerDRI && len(body) == 2:
		w.restartInterval = be16(body)
	case !isIgnored(marker):
		err = fmt.Errorf("it has an unexpected or malformed segment, FF%02X", marker)
	}
	return err
}

// defineHuffman only notes the tables. A scan builds those it uses, so that a
// flood of definitions costs no more than its length.
func (w *walker) defineHuffman(body []byte) error {
	for len(body) > 16 {
		class, id, symbols := body[0]>>4, body[0]&15, 0
		for _, count := range body[1:17] {
			symbols += int(count)
		}
		if class > 1 || id > 3 || symbols > 256 || 17+symbols > len(body) {
			break
		}
		w.huffman[class][id], body = body[1:17+symbols], body[17+symbols:]
	}
	if len(body) > 0 {
		return errors.New("a Huffman table is malformed")
	}
	return nil
}

func (w *walker) defineQuantization(body []byte) error {
	for len(body) > 0 {
		wide, id := int(body[0]>>4), body[0]&15
		if wide > 1 || id > 3 || len(body) < 1+64<<wide {
			return errors.New("a quantisation table is malformed")
		}
		w.quant[id], body = body[1:1+64<<wide], body[1+64<<wide:]
	}
	return nil
}

// checkComplete asks for a scan of every component. A progressive encoder is
// free to leave out any later detail.
func (w *walker) checkComplete() error {
	if w.scans == 0 {
		return format.ErrNoImage
	}
	for c := range w.frame.count {
		if w.coded[c][0] == 0 {
			return errors.New("one of its colour components has no image data")
		}
	}
	return nil
}

// allocateNonzero waits for the first AC scan, by when the file has shown
// that it has data for a picture of this size.
func (w *walker) allocateNonzero(ctx context.Context) error {
	if w.nonzero[0] != nil {
		return nil
	}
	var blocks int64
	for c := range w.frame.count {
		blocks += int64(w.frame.blocks(c))
	}
	release, err := w.memory.AcquireFairly(ctx, 8*blocks, int64(w.frame.width)*int64(w.frame.height))
	if err != nil {
		return err
	}
	w.release = release
	for c := range w.frame.count {
		w.nonzero[c] = make([]uint64, w.frame.blocks(c))
	}
	return nil
}
