package spill

import (
	"context"
	"errors"
	"io"

	"github.com/pannier/pannier/internal/base/spool"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/store"
)

// Keep renews spills for a session that is resumed or forked, with the same
// promise as saving them again. Each stays in the session that holds it.
// One that this node has saved or kept within the cache's age is not read back.
//
// It keeps all that it can. If some are gone or fail, the error is an
// [*errcode.Partial] that lists them.
func (s *Store) Keep(ctx context.Context, as Scope, locs ...Locator) error {
	return objects.Each(ctx, locs, func(loc Locator) error {
		at, err := as.resolve(loc)
		if err != nil {
			return err
		}
		return at.inTurn(func(ns string) error { return s.publish(ctx, ns, at.id, s.stored(ns, at.id)) })
	})
}

// Adopt gives a session its own copy of spills that the scope may read, with the
// same promise as saving them. Their locators then work for that session,
// whatever becomes of the sessions that they name. Its errors are those of [Store.Keep].
func (s *Store) Adopt(ctx context.Context, from Scope, ns string, locs ...Locator) error {
	from, err := from.Fork(ns)
	if err != nil {
		return err
	}
	return objects.Each(ctx, locs, func(loc Locator) error {
		at, err := from.resolve(loc)
		if err != nil {
			return err
		}
		own := s.stored(ns, at.id)
		own.Write = func(ctx context.Context, put objects.Put) error {
			sp := s.newSpool()
			defer sp.Close()
			if err := s.rebuild(ctx, sp, at, ns); err != nil {
				return err
			}
			return put(bodyOf(sp))
		}
		return s.publish(ctx, ns, at.id, own)
	})
}

// stored describes a spill that is copied from its own stored bytes.
func (s *Store) stored(ns string, id layout.Digest) objects.Content {
	base := s.tenant.Spill(ns, id)
	write := func(ctx context.Context, put objects.Put) error {
		sp := s.newSpool()
		defer sp.Close()
		err := s.objects.Fetch(ctx, base, func(key string) error { return s.download(ctx, sp, key) })
		if errors.Is(err, objects.ErrDamaged) {
			err = s.rebuild(ctx, sp, address{id: id, sessions: []string{ns}}, ns)
		}
		if err != nil {
			return coded(err)
		}
		return put(bodyOf(sp))
	}
	return objects.Content{Base: base, Check: spillfile.Check, TrustFor: s.trustFor, Write: write}
}

// download fills a spool with an object as it is stored, and verifies it there.
func (s *Store) download(ctx context.Context, sp *spool.Spool, key string) error {
	sp.Close()
	r, _, err := s.objects.Backend.Get(ctx, key, store.Range{})
	if err != nil {
		return err
	}
	defer r.Close()
	// No sound object is this large, so junk is cut short, and then fails the check.
	if _, err := io.Copy(sp, io.LimitReader(r, spillfile.MaxSize+spillfile.MaxSize/32)); err != nil {
		return err
	}
	return spillfile.Check(ctx, spooled{body: bodyOf(sp)}, key)
}

// spooled is a backend whose every key holds one body. It has only Get.
type spooled struct {
	store.Backend
	body store.Body
}

func (b spooled) Get(_ context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	offset, length := r.Within(b.body.Size())
	return io.NopCloser(io.NewSectionReader(b.body.Reader(), offset, length)), store.Info{Key: key, Size: b.body.Size()}, nil
}

// rebuild fills a spool with a session's object, by reading a text and compressing
// it again. That also makes one sound copy out of several that are each damaged somewhere.
func (s *Store) rebuild(ctx context.Context, sp *spool.Spool, from address, ns string) error {
	sp.Close()
	t, err := s.load(ctx, from)
	if err != nil {
		return err
	}
	text := &reader{run: run{text: t, to: t.object.Chunks()}}
	defer text.Close()
	_, err = encode(ctx, sp, ns, text, spillfile.MaxSize)
	return err
}
