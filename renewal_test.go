package pannier_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

// use reads the image and the spill, as a model's tools do.
func (f *fleet) use(p *pannier.Pannier) {
	f.t.Helper()
	_, imageErr := p.Attachments().Open(f.t.Context(), f.ref)
	_, textErr := p.Spills().Tools(f.scope)[0].Call(f.t.Context(), fmt.Appendf(nil, `{"locator":%q}`, f.loc))
	f.must(errors.Join(imageErr, textErr))
}

func (f *fleet) sweep() {
	m, err := lifecycle.New(f, lifecycle.Options{})
	f.must(err)
	_, err = m.Sweep(f.t.Context(), lifecycle.SweepOptions{})
	f.must(err)
}

func (f *fleet) wantRequests(when string, want memstore.Counts) {
	f.t.Helper()
	got := f.TakeCounts()
	if got.BytesRead = 0; got != want {
		f.t.Errorf("%s: got %+v, want %+v", when, got, want)
	}
}

func TestWhatIsUsedDailyIsThereOnDay90(t *testing.T) {
	for name, use := range map[string]func(*fleet, *pannier.Pannier){
		"tools": (*fleet).use,
		"a restored history": func(f *fleet, p *pannier.Pannier) {
			doc := fmt.Appendf(nil, `[{"role":"user","content":[{"type":"text","text":"see %s"},{"type":"image","source":{"type":"base64",`+
				`"media_type":"image/png","data":"attachment://sha256/%s?type=image/png&bytes=%d&width=8&height=8"}}]}]`, f.loc, f.ref.ID[7:], f.ref.Bytes)
			_, err := p.Histories().Restore(f.t.Context(), doc, history.RestoreOptions{Scope: f.scope})
			f.must(err)
		},
		"a prompt that drops the image": func(f *fleet, p *pannier.Pannier) {
			m, err := message.New([]string{"see " + string(f.loc)}, message.Attachment{Ref: f.ref})
			f.must(err)
			conversation, err := message.Fold([]message.Entry{
				{ID: "1", Role: message.User, Message: m}, {ID: "2", Role: message.User, Message: message.Text("go on")},
			})
			f.must(err)
			blind, err := message.Preset("anthropic")
			f.must(err)
			blind.ImageTypes = nil
			_, err = p.Messages().Materialize(f.t.Context(), conversation, blind, message.RequestOptions{})
			f.must(err)
		},
		"renewed unread": func(f *fleet, p *pannier.Pannier) {
			p.Attachments().Renew(f.t.Context(), f.ref.ID)
			p.Spills().Renew(f.t.Context(), f.scope, f.loc)
		},
	} {
		for _, restarts := range []bool{false, true} {
			withFleet(t, func(t *testing.T, f *fleet) {
				p := f.node()
				for range 90 {
					time.Sleep(oneDay)
					if f.sweep(); restarts {
						p = f.node()
					}
					use(f, p)
				}
				if image, text := f.stored(); !image || !text || len(f.Keys()) > 1+2*5 {
					t.Errorf("%s, restarts %t: got %q", name, restarts, f.Keys())
				}
				time.Sleep(31 * oneDay)
				f.sweep()
				if image, text := f.stored(); image || text {
					t.Errorf("%s: still there a month after its last use", name)
				}
			})
		}
	}
}

func TestNoRenewWritesNothing(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *fleet) {
		time.Sleep(20 * oneDay)
		f.use(f.nodeOn(f, pannier.Options{NoRenew: true}))
		f.wantRequests("NoRenew", memstore.Counts{Get: 2})
	})
}

func TestTheCostOfRenewal(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *fleet) {
		p := f.nodeOn(f, pannier.Options{CacheBytes: -1})
		f.use(p)
		f.wantRequests("new", memstore.Counts{Get: 2})
		time.Sleep(7 * oneDay)
		f.use(p)
		f.wantRequests("young, and the policy is not known", memstore.Counts{Get: 4})
		f.use(p)
		f.wantRequests("young", memstore.Counts{Get: 2})
		time.Sleep(oneDay)
		f.use(p)
		f.wantRequests("due", memstore.Counts{Get: 6, List: 2, Create: 2, Stat: 2})

		time.Sleep(23 * oneDay)
		f.use(p)
		f.sweep()
		f.TakeCounts()
		p = f.nodeOn(f, pannier.Options{CacheBytes: -1})
		f.use(p)
		f.wantRequests("a new node, after the base keys expired", memstore.Counts{Get: 4, List: 2})
		f.use(p)
		f.wantRequests("the same node again", memstore.Counts{Get: 2})
	})
}

func TestASlowRenewalHoldsNoReadUpAndStillFinishes(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		time.Sleep(29 * oneDay)
		f.Before = func(_ context.Context, call, _ string) error {
			if call == "create" {
				time.Sleep(time.Minute)
			}
			return nil
		}
		p, began := f.node(), time.Now()
		for range 3 {
			f.use(p)
		}
		if took := time.Since(began); took > 4*time.Second {
			t.Errorf("six reads took %v", took)
		}
		f.must(p.FinishRenewals(t.Context()))
		time.Sleep(2 * oneDay)
		f.sweep()
		if image, text := f.stored(); !image || !text {
			t.Errorf("got %q", f.Keys())
		}
	})
}

func TestReadOnlyCredentialsDownloadNoLargeSpillInVain(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		large, err := f.node().Spills().Save(t.Context(), "s", bytes.NewReader(testtext.Noise(9<<20, 1)))
		f.must(err)
		f.loc = large.Locator
		time.Sleep(20 * oneDay)
		f.failing("create", storeDenies)
		p := f.node()
		f.use(p)
		if got := f.TakeCounts(); got.BytesRead > 1<<20 {
			t.Errorf("got %+v", got)
		}
		time.Sleep(10 * time.Minute)
		if f.use(p); f.TakeCounts().List > 0 {
			t.Error("the node tried again")
		}
	})
}

func TestRenewalDoesNotUndoAnErasure(t *testing.T) {
	for _, mayDelete := range []bool{true, false} {
		withFleet(t, func(t *testing.T, f *fleet) {
			time.Sleep(20 * oneDay)
			f.Before = func(ctx context.Context, call, key string) error {
				switch {
				case !layout.IsRenewal(key):
				case call == "delete" && !mayDelete:
					return storeDenies
				case call == "create":
					_, err := f.node().EraseTenant(ctx)
					return err
				}
				return nil
			}
			p := f.node()
			p.Spills().Renew(t.Context(), f.scope, f.loc)
			listed, err := f.node().Spills().List(t.Context(), f.scope)
			if _, text := f.stored(); text || len(listed) > 0 || err != nil {
				t.Errorf("got %v, %v and %q", listed, err, f.Keys())
			}
			f.Before = nil
			if left, _ := f.node().EraseTenant(t.Context()); (left.Objects == 0) != mayDelete {
				t.Errorf("may delete: %t; %+v was left", mayDelete, left)
			}
		})
	}
}

func TestEraseFindsARenewalThatLandsWhileItRuns(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		time.Sleep(20 * oneDay)
		f.Before = func(ctx context.Context, call, key string) error {
			if base, _ := layout.Split(key); call == "delete" && key == base {
				f.node().Spills().Renew(ctx, f.scope, f.loc)
			}
			return nil
		}
		removed, err := f.node().Spills().Erase(t.Context(), f.scope, f.loc)
		if _, text := f.stored(); text || removed.Objects != 2 || err != nil {
			t.Errorf("got %+v, %v and %q", removed, err, f.Keys())
		}
	})
}

func TestKeepCopiesASpillAsItIsStored(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		base := f.Keys()[2]
		stored := f.Data(base)
		stored[bytes.Index(stored, []byte("log\n"))+4] ^= 1 // zstd's own checksum, which compressing again would restore
		f.Set(base, stored)
		time.Sleep(20 * oneDay)
		p := f.node()
		f.must(p.Spills().Keep(t.Context(), f.scope, f.loc))
		if !bytes.Equal(f.Data(f.Keys()[3]), stored) {
			t.Error("the copy has other bytes")
		}

		saved, err := p.Spills().Save(t.Context(), "s", strings.NewReader("new"))
		f.must(err)
		both := []spill.Locator{f.loc, saved.Locator}
		f.TakeCounts()
		f.must(p.Spills().Keep(t.Context(), f.scope, both...))
		f.wantRequests("just written", memstore.Counts{List: 2})
		time.Sleep(time.Hour)
		for range 2 {
			f.must(p.Spills().Keep(t.Context(), f.scope, both...))
		}
		f.wantRequests("twice, an hour later", memstore.Counts{List: 4, Get: 2})
	})
}
