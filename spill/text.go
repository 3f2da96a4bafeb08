package spill

import (
	"context"
	"errors"
	"io"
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

	held     []spillfile.Chunk // the latest chunks fetched, oldest first
	history  int               // how many of them there may be besides the newest
	scanning int               // the number of the chunk that a search is reading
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
	t := &text{ctx: ctx, store: s, at: at}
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

// cacheKey includes every session that is searched, or else a scope could be given
// an index that points into a session that it may not read.
func (t *text) cacheKey() string {
	return t.store.tenant.Prefix(layout.Spills) + string(t.at.id[:]) + strings.Join(t.at.sessions, " ")
}

// find moves to the first copy that has a sound index and passes test, which may be nil.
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
		if errors.Is(err, store.ErrNotFound) && s.inventoryOf(ns).has(t.at.id) { // the inventory is out of date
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

// fetch calls use with each chunk from first up to but not including end. It makes
// one request, unless it has to move to another copy.
func (t *text) fetch(first, end int, scan spillfile.Scan, use func(spillfile.Chunk) error) error {
	var useErr error
	take := func(c spillfile.Chunk) error {
		t.hold(c)
		first, useErr = c.Number+1, use(c)
		return useErr
	}
	for first < end && useErr == nil {
		err := t.object.Each(t.ctx, first, end, scan, take)
		if useErr != nil || !errors.Is(err, objects.ErrDamaged) && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		c, err := t.rescue(first, scan)
		if err != nil {
			return err
		}
		useErr = take(c)
	}
	return useErr
}

// rescue gets chunk i after the current copy has failed to supply it. That copy
// is tried again too, since the cached index may be what was wrong: a key that
// expired can hold the same text again, compressed differently.
func (t *text) rescue(i int, scan spillfile.Scan) (rescued spillfile.Chunk, err error) {
	t.store.indexes.Remove(t.cacheKey())
	err = t.find(func(o *spillfile.Object) error {
		return o.Each(t.ctx, i, i+1, scan, func(c spillfile.Chunk) error {
			rescued = c
			return nil
		})
	})
	if err == nil {
		t.store.indexes.Put(t.cacheKey(), t.object.IndexOnly())
	}
	return rescued, err
}

// hold remembers a chunk, in place of the oldest if there is no room.
func (t *text) hold(c spillfile.Chunk) {
	if len(t.held) > t.history {
		// A search that shows a long line fetches it again, which pushes out the
		// chunk that it will go on reading. That one's memory must not be reused.
		if oldest := t.held[0]; oldest.Number != t.scanning {
			spillfile.Recycle(oldest.Text)
		}
		t.held = slices.Delete(t.held, 0, 1)
	}
	t.held = append(t.held, c)
}

// visit calls f with the bytes from start to end, a chunk's worth at most each time.
// They are valid only during the call. From the first chunk that is not held, it fetches.
func (t *text) visit(start, end int64, f func([]byte) error) error {
	end = min(end, t.size)
	give := func(c spillfile.Chunk) error {
		at := chunkStart(c.Number)
		piece := c.Text[start-at : min(int64(len(c.Text)), end-at)]
		start += int64(len(piece))
		return f(piece)
	}
	for start < end {
		i := slices.IndexFunc(t.held, func(c spillfile.Chunk) bool { return c.Number == chunkAt(start) })
		if i < 0 {
			return t.fetch(chunkAt(start), chunkAt(end-1)+1, nil, give)
		}
		if err := give(t.held[i]); err != nil {
			return err
		}
	}
	return nil
}

// appendBytes appends the bytes from start to end to b.
func (t *text) appendBytes(b []byte, start, end int64) ([]byte, error) {
	b = slices.Grow(b, int(max(0, min(end, t.size)-start)))
	err := t.visit(start, end, func(piece []byte) error {
		b = append(b, piece...)
		return nil
	})
	return b, err
}

// writeTo writes the bytes from start to end.
func (t *text) writeTo(w io.Writer, start, end int64) error {
	return t.visit(start, end, func(piece []byte) error {
		_, err := w.Write(piece)
		return err
	})
}

// confirm is for callers that need no bytes. The index may have come from the
// cache, so only fetching a chunk shows that the spill is still in the store.
func (t *text) confirm() error { return t.writeTo(io.Discard, max(0, t.size-1), t.size) }

func chunkAt(offset int64) int { return int(offset / chunkSize) }
func chunkStart(i int) int64   { return int64(i) * chunkSize }
