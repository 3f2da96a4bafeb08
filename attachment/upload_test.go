package attachment_test

import (
	"bytes"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
)

func TestAdmittingAgainStillNoticesDamage(t *testing.T) {
	flipped := bytes.Clone(picture)
	flipped[len(flipped)-1] ^= 1
	for _, damaged := range [][]byte{flipped, picture[:len(picture)-1], append(bytes.Clone(picture), 0), {}} {
		var b memstore.Backend
		s := newStore(t, &b, attachment.Options{})
		admit(t, s, admission.Input{Data: picture})
		b.Set(b.Keys()[0], damaged)
		if admit(t, s, admission.Input{Data: picture}); len(b.Keys()) != 2 {
			t.Errorf("%d damaged bytes were not repaired", len(damaged))
		}
	}
}

func TestABrokenImageCannotPassForAValidatedOne(t *testing.T) {
	broken := bytes.Clone(picture)
	broken[len(broken)/2] ^= 1
	s := newStore(t, new(memstore.Backend), attachment.Options{})
	admit(t, s, admission.Input{Data: picture})
	for range 2 {
		_, err := s.Admit(t.Context(), []admission.Input{{Data: broken}})
		wantCode(t, err, errcode.AttachmentInvalidImage)
	}
}

// BenchmarkAdmitAgain compares a node that remembers what it validated with one that has no cache.
func BenchmarkAdmitAgain(b *testing.B) {
	inputs := []admission.Input{{Data: testimage.PNG(1200, 800, 1)}}
	for name, cacheBytes := range map[string]int64{"remembered": 0, "validated again": -1} {
		b.Run(name, func(b *testing.B) {
			s, err := attachment.New(new(memstore.Backend), attachment.Options{CacheBytes: cacheBytes})
			for b.Loop() {
				if err == nil {
					_, err = s.Admit(b.Context(), inputs)
				}
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
