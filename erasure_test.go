package pannier_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

const oneDay = 24 * time.Hour

var (
	storeDown   = errcode.New(errcode.StoreUnavailable, "down")
	storeDenies = errcode.New(errcode.StoreDenied, "denied")
	screenshot  = []admission.Input{{Data: testimage.PNG(8, 8, 1)}}
)

// A fleet is a store on a fake clock that holds one image and one spill.
type fleet struct {
	*memstore.Backend
	t     *testing.T
	ref   attachment.Ref
	loc   spill.Locator
	scope spill.Scope
}

func withFleet(t *testing.T, test func(*testing.T, *fleet)) {
	f := &fleet{Backend: new(memstore.Backend), t: t}
	f.scope, _ = spill.NewScope("s")
	// The codecs start at first use, and must not belong to one fake clock.
	f.fill()
	_, err := f.node().Spills().Page(t.Context(), f.scope, f.loc, spill.PageRequest{})
	f.must(err)
	synctest.Test(t, func(t *testing.T) {
		f.Backend, f.t = new(memstore.Backend), t
		f.must(policy.Save(t.Context(), f, policy.Policy{AttachmentDays: 30, SpillDays: 30}))
		f.fill()
		test(t, f)
	})
}

func (f *fleet) fill() {
	p := f.node()
	refs, err := p.Attachments().Admit(f.t.Context(), screenshot)
	f.must(err)
	saved, err := p.Spills().Save(f.t.Context(), "s", strings.NewReader("a long log\n"))
	f.must(err)
	f.ref, f.loc = refs[0], saved.Locator
	f.TakeCounts()
}

func (f *fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// node returns a new process, which remembers nothing.
func (f *fleet) node() *pannier.Pannier { return f.nodeOn(f.Backend, pannier.Options{}) }

func (f *fleet) nodeOn(b store.Backend, o pannier.Options) *pannier.Pannier {
	p, err := pannier.New(b, o)
	f.must(err)
	return p
}

// stored reports whether a new process can read the image, and the spill.
func (f *fleet) stored() (image, text bool) {
	p := f.nodeOn(f, pannier.Options{NoRenew: true})
	_, imageErr := p.Attachments().Open(f.t.Context(), f.ref)
	_, textErr := p.Spills().Page(f.t.Context(), f.scope, f.loc, spill.PageRequest{})
	return imageErr == nil, textErr == nil
}

// failing makes every call of one kind fail.
func (f *fleet) failing(kind string, err error) {
	f.Before = func(_ context.Context, call, _ string) error {
		if call == kind {
			return err
		}
		return nil
	}
}

func TestALateDeleteSparesWhatWasAdmittedAgain(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		time.Sleep(8 * oneDay)
		f.must(f.node().Attachments().Keep(t.Context(), f.ref)) // so that there is a copy too
		doomed := f.Keys()[:2]
		f.Before = func(_ context.Context, call, key string) error {
			if call == "delete" && slices.Contains(doomed, key) {
				time.Sleep(time.Second) // so that both are sent before the first failure ends the Erase
				return storeDown
			}
			return nil
		}
		if _, err := f.node().Attachments().Erase(t.Context(), f.ref.ID); !errors.Is(err, errcode.StoreUnavailable) {
			t.Fatalf("got %v", err)
		}
		f.Before = nil
		f.fill()
		for _, key := range doomed {
			f.must(f.Delete(t.Context(), key))
		}
		if image, _ := f.stored(); !image {
			t.Error("the image is lost")
		}
	})
}

func TestEraseWorksWhereNoMarkerCanBeWritten(t *testing.T) {
	for _, refusal := range []error{storeDenies, storeDown} {
		withFleet(t, func(t *testing.T, f *fleet) {
			f.failing("create", refusal)
			if removed, err := f.node().EraseTenant(t.Context()); err != nil || removed.Objects != 2 || len(f.Keys()) != 1 {
				t.Errorf("got %+v, %v and %q", removed, err, f.Keys())
			}
		})
	}
}

func TestAnEraseThatCannotDeleteChangesNothing(t *testing.T) {
	for _, refusal := range []error{storeDenies, storeDown} {
		withFleet(t, func(t *testing.T, f *fleet) {
			time.Sleep(20 * oneDay)
			f.use(f.node())
			time.Sleep(20 * oneDay)
			f.sweep() // so that only copies are left
			before := f.Keys()
			f.failing("delete", refusal)
			_, imageErr := f.node().Attachments().Erase(t.Context(), f.ref.ID)
			_, textErr := f.node().Spills().EraseAll(t.Context())
			if !errors.Is(imageErr, refusal) || !errors.Is(textErr, refusal) {
				t.Errorf("got %v and %v, want %v", imageErr, textErr, refusal)
			}
			if image, text := f.stored(); !image || !text || !slices.Equal(f.Keys(), before) {
				t.Errorf("image readable: %t, text readable: %t, keys: %q", image, text, f.Keys())
			}
		})
	}
}

// slowReplies takes a second over the reply to each create.
type slowReplies struct{ store.Backend }

func (b slowReplies) Create(ctx context.Context, key string, body store.Body) error {
	defer time.Sleep(time.Second)
	return b.Backend.Create(ctx, key, body)
}

func TestAnAdmitAfterEraseDoesNotJoinAnOlderWrite(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		f.must(f.Delete(t.Context(), f.Keys()[0]))
		images := f.nodeOn(slowReplies{f}, pannier.Options{}).Attachments()
		var older sync.WaitGroup
		defer older.Wait()
		older.Go(func() { _, _ = images.Admit(t.Context(), screenshot) })
		synctest.Wait()
		_, eraseErr := f.node().Attachments().Erase(t.Context(), f.ref.ID)
		_, err := images.Admit(t.Context(), screenshot)
		if image, _ := f.stored(); !image || errors.Join(eraseErr, err) != nil {
			t.Errorf("stored: %t; %v, %v", image, eraseErr, err)
		}
	})
}

func TestAnOutageDoesNotRemoveThePolicy(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		f.Before = func(_ context.Context, call, _ string) error {
			if call != "delete" {
				return storeDown
			}
			return nil
		}
		err := policy.Save(t.Context(), f, policy.Policy{AttachmentDays: 30, SpillDays: 30})
		if !errors.Is(err, errcode.StoreUnavailable) || f.Data(layout.PolicyKey) == nil {
			t.Errorf("got %v and %q", err, f.Keys())
		}
	})
}

func TestANewProcessKeepsClearOfThePolicyBeforeALongerOne(t *testing.T) {
	for wait, want := range map[time.Duration]int{time.Minute: 1, oneDay: 1, 3 * oneDay: 0} {
		withFleet(t, func(t *testing.T, f *fleet) {
			time.Sleep(29 * oneDay)
			f.must(policy.Save(t.Context(), f, policy.Policy{AttachmentDays: 365, SpillDays: 365}))
			time.Sleep(wait)
			f.TakeCounts()
			for range 2 {
				f.must(f.node().Attachments().Keep(t.Context(), f.ref))
			}
			if got := f.TakeCounts().Create; got != want {
				t.Errorf("after %v: %d copies, want %d", wait, got, want)
			}
		})
	}
}
