package spillfile

import (
	"bytes"
	"context"
	"io"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// tailSize is the first read of an object. It holds the whole of a small spill,
// and the index of up to 370 MiB of text.
const tailSize = 64 << 10

// An Object is a stored spill whose index matched its key.
type Object struct {
	*Index
	backend store.Backend
	key     string
	size    int64
	tail    []byte // the object's last bytes, kept from reading the index
}

// Open reads an object's index and checks it against the namespace and id that
// the key names. Damage is an objects.ErrDamaged.
func Open(ctx context.Context, b store.Backend, key string) (*Object, error) {
	o := &Object{backend: b, key: key}
	if err := o.readTail(ctx, tailSize); err != nil {
		return nil, err
	}
	count, nsLength, err := parseFooter(o.tail)
	if err != nil {
		return nil, err
	}
	if size := indexSize(count, nsLength); size > len(o.tail) && o.size > int64(len(o.tail)) {
		if err := o.readTail(ctx, int64(size)); err != nil {
			return nil, err
		}
	}
	if o.Index, err = parseIndex(o.tail, o.size); err != nil {
		return nil, err
	}
	if named, _ := layout.Parse(key); named.Base != named.Tenant.Spill(o.NS, o.ID()) {
		return nil, damaged("its index is not that of the spill its name gives")
	}
	return o, nil
}

func (o *Object) readTail(ctx context.Context, n int64) error {
	r, info, err := o.backend.Get(ctx, o.key, store.Range{Offset: -n})
	if err != nil {
		return err
	}
	defer r.Close()
	o.size, o.tail = info.Size, make([]byte, min(n, info.Size))
	return fill(r, o.tail)
}

// fill reads exactly len(b) bytes. A backend reports a broken transfer with a
// coded error, so a bare end of file means that the object is short.
func fill(r io.Reader, b []byte) error {
	_, err := io.ReadFull(r, b)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return damaged("it ends early")
	}
	return err
}

// IndexOnly returns o without any of its text, to be cached. Text is then
// always read from the store, so an erased spill is not served from memory.
func (o *Object) IndexOnly() *Object {
	bare := *o
	bare.tail = nil
	return &bare
}

// frames reads consecutive frames of one object.
type frames struct {
	index *Index
	next  int
	src   io.Reader
	io.Closer
}

// frames starts reading the frames of chunks from up to but not including to,
// in at most one request. The caller closes the result.
func (o *Object) frames(ctx context.Context, from, to int) (*frames, error) {
	start, end := o.frameStart(from), o.frameStart(to)
	tailStart := o.size - int64(len(o.tail))
	inTail := bytes.NewReader(o.tail[max(0, start-tailStart):max(0, end-tailStart)])
	f := &frames{index: o.Index, next: from, src: inTail, Closer: io.NopCloser(nil)}
	if length := min(end, tailStart) - start; length > 0 {
		r, _, err := o.backend.Get(ctx, o.key, store.Range{Offset: start, Length: length})
		if err != nil {
			return nil, err
		}
		f.src, f.Closer = io.MultiReader(r, inTail), r
	}
	return f, nil
}

func (f *frames) read() ([]byte, error) {
	frame := newBuffer()[:f.index.frameStart(f.next+1)-f.index.frameStart(f.next)]
	f.next++
	return frame, fill(f.src, frame)
}

// Check reads a whole object and verifies it against its key. Damage is an
// objects.ErrDamaged.
func Check(ctx context.Context, b store.Backend, key string) error {
	o, err := Open(ctx, b, key)
	if err != nil {
		return err
	}
	chunks := o.Stream(ctx, 0, o.Chunks(), nil)
	defer chunks.Close()
	for range o.Chunks() {
		c, err := chunks.Next()
		if err != nil {
			return err
		}
		Recycle(c.Text)
	}
	return nil
}
