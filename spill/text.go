package spill

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/store"
)

const chunkSize = spillfile.ChunkSize

// A text is one call's access to a spill. It moves to another copy whenever the
// one it is reading turns out to be missing or damaged.
type text struct {
	ctx    context.Context
	store  *Store
	at     address
	object *spillfile.Object
	size   int64
	held   []heldChunk // oldest first
	hold   int         // how many chunks to keep in held

	scanning int // the number of the chunk that a search is reading, whose memory must not be reused
}

type heldChunk struct {
	number int
	data   []byte
}

// open starts to read a spill, and renews it.
func (s *Store) open(ctx context.Context, as Scope, loc Locator) (*text, error) {
	at, err := as.resolve(loc)
	if err != nil {
		return nil, err
	}
	t, err := s.load(ctx, at)
	if err == nil {
		s.renew(ctx, s.stored(t.object.NS, at.id))
	}
	return t, err
}

// load gets a text's index, from the cache if it can.
func (s *Store) load(ctx context.Context, at address) (*text, error) {
	t := &text{ctx: ctx, store: s, at: at, hold: 4}
	cached, err := s.indexes.Get(ctx, t.cacheKey(), func() (*spillfile.Object, error) {
		if err := t.find(nil); err != nil {
			return nil, err
		}
		return t.object.IndexOnly(), nil
	})
	if err == nil && t.object == nil {
		t.object, t.size = cached, cached.Size()
		if cached.Chunks() == 0 {
			err = t.find(nil) // an empty spill has no chunk whose read would show that it is gone
		}
	}
	return t, err
}

// cacheKey has all the sessions in it, so that no scope gets an index that another found.
func (t *text) cacheKey() string {
	return t.store.tenant.Prefix(layout.Spills) + string(t.at.id[:]) + strings.Join(t.at.sessions, " ")
}

// find moves to the first copy that has a sound index and passes the test, if there is one.
func (t *text) find(test func(*spillfile.Object) error) error {
	s := t.store
	return t.at.inTurn(func(ns string) error {
		err := s.objects.Fetch(t.ctx, s.tenant.Spill(ns, t.at.id), func(key string) error {
			o, err := spillfile.Open(t.ctx, s.objects.Backend, key)
			if err == nil && test != nil {
				err = test(o)
			}
			if err == nil {
				t.object, t.size = o, o.Size()
			}
			return err
		})
		if errors.Is(err, store.ErrNotFound) && s.inventoryOf(ns).has(t.at.id) {
			s.inventories.Remove(s.tenant.Session(ns))
		}
		return coded(err)
	})
}

// coded gives absence and damage the codes that callers know them by.
func coded(err error) error {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return errcode.New(errcode.SpillNotFound,
			"the spill is not in the store: check the locator against its notice, or list the spills; "+
				"if it is right, the spill has expired, was erased, or was saved elsewhere")
	case errors.Is(err, objects.ErrDamaged):
		return errcode.New(errcode.SpillDigestMismatch,
			"the stored spill is damaged; saving the same output again repairs it")
	}
	return err
}

// rescue gets chunk i after the current copy has failed to supply it. That copy
// is tried again too, since the cached index may be what was wrong: a key that
// expired can hold the same text again, compressed differently.
func (t *text) rescue(i int, scan spillfile.Scan) (c spillfile.Chunk, err error) {
	t.store.indexes.Remove(t.cacheKey())
	err = t.find(func(o *spillfile.Object) (err error) {
		one := o.Stream(t.ctx, i, i+1, scan)
		defer one.Close()
		c, err = one.Next()
		return err
	})
	if err == nil {
		t.store.indexes.Put(t.cacheKey(), t.object.IndexOnly())
	}
	return c, err
}

// A run reads consecutive chunks of a text.
type run struct {
	text     *text
	next, to int
	scan     spillfile.Scan

	// step, unless it is 0, is the number of chunks to ask for in the next
	// request. It grows, so that a caller who stops early has not fetched much
	// more than it used, and one who does not has made few requests.
	step int

	stream    *spillfile.Stream
	streamEnd int
}

func (r *run) more() bool { return r.next < r.to }

func (r *run) read() (spillfile.Chunk, error) {
	if r.stream == nil {
		r.streamEnd = r.to
		if r.step > 0 {
			r.streamEnd = min(r.to, r.next+r.step)
			r.step = min(4*r.step, 256)
		}
		r.stream = r.text.object.Stream(r.text.ctx, r.next, r.streamEnd, r.scan)
	}
	i := r.next
	c, err := r.stream.Next()
	if r.next++; err != nil || r.next == r.streamEnd {
		r.close()
	}
	if errors.Is(err, objects.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
		return r.text.rescue(i, r.scan)
	}
	return c, err
}

func (r *run) close() {
	if r.stream != nil {
		r.stream.Close()
		r.stream = nil
	}
}

func (t *text) lookUp(i int) []byte {
	if at := slices.IndexFunc(t.held, func(h heldChunk) bool { return h.number == i }); at >= 0 {
		return t.held[at].data
	}
	return nil
}

// keep holds a chunk, in place of the oldest if there is no room.
func (t *text) keep(i int, data []byte) {
	if len(t.held) >= t.hold {
		// The chunk that a scan is in is still in use, even once it is not held.
		if oldest := t.held[0]; oldest.number != t.scanning {
			spillfile.Recycle(oldest.data)
		}
		t.held = slices.Delete(t.held, 0, 1)
	}
	t.held = append(t.held, heldChunk{i, data})
}

// visit calls f with the bytes from start to end, piece by piece. It takes at
// most one request for each stretch of chunks that are not held.
func (t *text) visit(start, end int64, f func([]byte) error) error {
	if start >= end {
		return nil
	}
	r := run{text: t}
	defer r.close()
	last := chunkAt(end - 1)
	for i := chunkAt(start); i <= last; i++ {
		data := t.lookUp(i)
		if data == nil {
			if !r.more() {
				for r.next, r.to = i, i+1; r.to <= last && t.lookUp(r.to) == nil; {
					r.to++
				}
			}
			c, err := r.read()
			if err != nil {
				return err
			}
			data = c.Text
			t.keep(i, data)
		}
		at := chunkStart(i)
		if err := f(data[max(0, start-at):min(int64(len(data)), end-at)]); err != nil {
			return err
		}
	}
	return nil
}

// bytes returns a copy of the bytes from start to end.
func (t *text) bytes(start, end int64) ([]byte, error) {
	b := make([]byte, 0, max(0, end-start))
	err := t.visit(start, end, func(piece []byte) error {
		b = append(b, piece...)
		return nil
	})
	return b, err
}

func chunkAt(offset int64) int { return int(offset / chunkSize) }
func chunkStart(i int) int64   { return int64(i) * chunkSize }

// release lets other calls use the memory of the chunks that are held.
func (t *text) release() {
	for _, h := range t.held {
		spillfile.Recycle(h.data)
	}
	t.held = nil
}
