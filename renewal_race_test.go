package pannier_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
)

func TestReadingAHiddenCopyDoesNotStandForARenewal(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		time.Sleep(29 * oneDay)
		f.use(f.node())
		p := f.nodeOn(f, pannier.Options{CacheBytes: -1})
		f.use(p) // it finds the first node's renewals, and reads those from here on
		for _, key := range f.Keys() {
			if layout.IsRenewal(key) {
				f.Set(layout.MarkerFor(key), nil) // withdrawn by a node that may not delete
			}
		}
		for range 4 { // often enough that what the last read showed is always recent
			time.Sleep(20 * time.Minute)
			f.use(p)
		}
		time.Sleep(2 * oneDay)
		f.sweep()
		if image, text := f.stored(); !image || !text {
			t.Errorf("got %q", f.Keys())
		}
	})
}

func TestEraseFindsTheRenewalOfARenewal(t *testing.T) {
	for renewals, want := range map[int]error{2: nil, 3: nil, 100: errcode.StoreUnavailable} {
		withFleet(t, func(t *testing.T, f *fleet) {
			left := renewals
			// Erase stalls before each object's marker, for so long that a use renews the object.
			f.Before = func(ctx context.Context, call, key string) error {
				if parsed, _ := layout.Parse(key); call == "create" && parsed.Role == layout.Marker && left > 0 {
					left--
					time.Sleep(8 * oneDay)
					f.node().Spills().Renew(ctx, f.scope, f.loc)
				}
				return nil
			}
			removed, err := f.node().Spills().Erase(t.Context(), f.scope, f.loc)
			if _, text := f.stored(); !errors.Is(err, want) || err == nil && (text || int(removed.Objects) != 1+renewals) {
				t.Errorf("%d renewals: got %+v, %v and %q", renewals, removed, err, f.Keys())
			}
		})
	}
}
