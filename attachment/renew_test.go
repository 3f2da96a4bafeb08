package attachment_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
)

func TestOnlyADeniedWriteStopsOtherRenewals(t *testing.T) {
	for name, c := range map[string]struct {
		call       string
		code       errcode.Code
		wantCopies int
	}{
		"one object is archived":              {"get", errcode.StoreMisconfigured, 1},
		"one object's key is disabled":        {"get", errcode.StoreDenied, 1},
		"one object is too large for a proxy": {"create", errcode.StoreMisconfigured, 1},
		"the credentials may not write":       {"create", errcode.StoreDenied, 0},
	} {
		var b memstore.Backend
		refs, err := newStore(t, &b, attachment.Options{}).Admit(t.Context(), []admission.Input{{Data: picture}, {Data: testimage.PNG(9, 9, 9)}})
		if err != nil {
			t.Fatal(err)
		}
		b.Age(10 * 24 * time.Hour)
		refusals := 0
		b.Before = func(_ context.Context, call, key string) error {
			if call != c.call || !strings.Contains(key, strings.TrimPrefix(string(refs[0].ID), "sha256:")) {
				return nil
			}
			refusals++
			return errcode.New(c.code, "no")
		}
		s := newStore(t, &b, attachment.Options{})
		for _, ref := range append(refs, refs[0]) {
			s.Renew(t.Context(), ref.ID)
			if err := s.FinishRenewals(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if copies := len(b.Keys()) - len(refs); copies != c.wantCopies || refusals != 1 {
			t.Errorf("%s: %d copies after %d refusals, want %d after 1", name, copies, refusals, c.wantCopies)
		}
	}
}
