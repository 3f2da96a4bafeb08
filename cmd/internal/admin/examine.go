package admin

import (
	"cmp"
	"context"
	"errors"
	"path"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/store"
)

const (
	// readsOfDamage is how many reads in a row must fail before an object is called
	// damaged, or gone.
	readsOfDamage = 3
	// maxNeighbours bounds the objects opened to learn a session's name.
	maxNeighbours = 8
)

// examine reads one object back. For a sound object it returns no problem and no error,
// for one that is gone only [store.ErrNotFound], and otherwise a problem and its cause.
func (v *verifier) examine(ctx context.Context, name string, key layout.Key) (*Problem, error) {
	checkOnce := func(name string) error {
		if key.Area == layout.Spills {
			return spillfile.Check(ctx, v.backend, name)
		}
		return objects.CheckDigest(ctx, v.backend, name, key.Digest)
	}
	// One bad read shows only that the transfer or the object is at fault. The
	// operator may erase what is called lost, so only a fault that recurs counts.
	check := func(name string) (err error) {
		for range readsOfDamage {
			if err = checkOnce(name); !errors.Is(err, objects.ErrDamaged) && !errors.Is(err, store.ErrNotFound) {
				break
			}
		}
		return err
	}
	err := check(name)
	if err == nil || errors.Is(err, store.ErrNotFound) {
		return nil, err
	}

	p := &Problem{Verdict: Unchecked, Key: name, Tenant: string(key.Tenant), Reason: err.Error()}
	if key.Area == layout.Attachments {
		p.ID = layout.ID(key.Digest)
	}
	if !errors.Is(err, objects.ErrDamaged) {
		return p, err
	}

	// Look for a sound copy in the way that readers do, so that the verdict is
	// the one they would get.
	damage, tried := err, ""
	err = objects.New(v.backend, key.Area, time.Now, nil).Fetch(ctx, key.Base, func(other string) error {
		if tried = other; other == name {
			_, err := v.backend.Stat(ctx, name)
			return cmp.Or(err, damage)
		}
		return check(other)
	})
	switch {
	case err == nil:
		p.Verdict, p.SoundCopy = Damaged, tried
	case errors.Is(err, store.ErrNotFound):
		return nil, err
	case errors.Is(err, objects.ErrDamaged):
		p.Verdict = Lost
	default:
		p.Reason += "; its copies could not be checked: " + err.Error()
	}
	if key.Area == layout.Spills {
		if ns := v.namespace(ctx, cmp.Or(p.SoundCopy, name)); ns != "" {
			p.Locator = layout.Locator(ns, key.Digest)
		}
	}
	return p, err
}

// namespace returns the session of a spill's object, or "". The key holds only
// its hash, but every sound index in the same folder holds the name.
func (v *verifier) namespace(ctx context.Context, name string) string {
	if o, err := spillfile.Open(ctx, v.backend, name); err == nil {
		return o.NS
	}
	left := maxNeighbours
	for info, err := range v.backend.List(ctx, path.Dir(name)+"/") {
		if left--; err != nil || left < 0 {
			break
		}
		if o, err := spillfile.Open(ctx, v.backend, info.Key); err == nil {
			return o.NS
		}
	}
	return ""
}
