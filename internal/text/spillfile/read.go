package spillfile

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/pannier/pannier/internal/base/ordered"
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

// A Scan looks through a chunk's text. It runs on the core that has just
// decompressed the chunk, and for several chunks at once.
type Scan func(text []byte) []int32

// Each calls use with each verified chunk from first up to but not including end,
// until something fails. It makes at most one request. Decompressing, verifying and
// scan, which may be nil, run a few chunks ahead of use. The chunks are use's to keep.
func (o *Object) Each(ctx context.Context, first, end int, scan Scan, use func(Chunk) error) error {
	start, stop, tailStart := o.frameStart(first), o.frameStart(end), o.size-int64(len(o.tail))
	var frames io.Reader = bytes.NewReader(o.tail[max(0, start-tailStart):max(0, stop-tailStart)])
	if length := min(stop, tailStart) - start; length > 0 {
		r, _, err := o.backend.Get(ctx, o.key, store.Range{Offset: start, Length: length})
		if err != nil {
			return err
		}
		defer r.Close()
		frames = io.MultiReader(r, frames)
	}
	var queue ordered.Queue[decoded]
	defer queue.Drain()
	var readErr error // returned after the chunks that were read before it
	for next := first; ; {
		for ; next < end && readErr == nil && !queue.Full(); next++ {
			i, frame := next, make([]byte, o.frameStart(next+1)-o.frameStart(next))
			if readErr = fill(frames, frame); readErr == nil {
				queue.Go(func() (d decoded) {
					if d.Chunk, d.err = o.decode(i, frame); d.err == nil && scan != nil {
						d.Found = scan(d.Text)
					}
					return d
				})
			}
		}
		if queue.Len() == 0 {
			return readErr
		}
		d := queue.Next()
		// A scan that is cancelled returns early with part of its findings.
		if err := cmp.Or(ctx.Err(), d.err); err != nil {
			return err
		}
		if err := use(d.Chunk); err != nil {
			return err
		}
	}
}

type decoded struct {
	Chunk
	err error
}

// Check reads a whole object and verifies it against its key. Damage is an
// objects.ErrDamaged.
func Check(ctx context.Context, b store.Backend, key string) error {
	o, err := Open(ctx, b, key)
	if err != nil {
		return err
	}
	return o.Each(ctx, 0, o.Chunks(), nil, func(c Chunk) error {
		Recycle(c.Text)
		return nil
	})
}
