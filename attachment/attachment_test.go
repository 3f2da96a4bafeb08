package attachment_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/observe"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
}

var picture = testimage.PNG(40, 30, 1)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, want errcode.Code) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func newStore(t *testing.T, b *memstore.Backend, o attachment.Options) *attachment.Store {
	s, err := attachment.New(b, o)
	must(t, err)
	return s
}

func admit(t *testing.T, s *attachment.Store, in admission.Input) attachment.Ref {
	t.Helper()
	refs, err := s.Admit(t.Context(), []admission.Input{in})
	must(t, err)
	return refs[0]
}

func TestSameBytesGiveTheSameRefAndUploadNothing(t *testing.T) {
	var b memstore.Backend
	s := newStore(t, &b, attachment.Options{})
	first := admit(t, s, admission.Input{Data: picture, Name: "a.jpg"})
	again := admit(t, s, admission.Input{Base64: "data:IMAGE/PNG;base64," + base64.RawURLEncoding.EncodeToString(picture)})
	if counts := b.TakeCounts(); first != again || counts.Create != 1 {
		t.Errorf("got %+v and %+v, with %+v", first, again, counts)
	}
}

func TestBadBatchGetsTheSameErrorWhenTheStoreIsDown(t *testing.T) {
	b := memstore.Backend{Before: func(context.Context, string, string) error { return errcode.New(errcode.StoreUnavailable, "down") }}
	s := newStore(t, &b, attachment.Options{})
	refs, err := s.Admit(t.Context(), []admission.Input{{Data: picture}})
	wantCode(t, err, errcode.StoreUnavailable)
	more, err := s.Admit(t.Context(), []admission.Input{{Data: picture}, {Data: picture[:len(picture)-30]}})
	if wantCode(t, err, errcode.AttachmentInvalidImage); refs != nil || more != nil {
		t.Error("references came with an error")
	}
}

func TestBadBatchDoesNotFailAnotherThatSharesAnImage(t *testing.T) {
	large := testimage.PNG(600, 600, 2)
	for range 10 {
		s := newStore(t, new(memstore.Backend), attachment.Options{})
		var wg sync.WaitGroup
		wg.Go(func() {
			_, err := s.Admit(t.Context(), []admission.Input{{Data: picture}, {Data: large[:len(large)-30]}})
			wantCode(t, err, errcode.AttachmentInvalidImage)
		})
		_, err := s.Open(t.Context(), admit(t, s, admission.Input{Data: picture}))
		wg.Wait()
		must(t, err)
	}
}

func TestOpenChecksTheRefAgainstTheBytes(t *testing.T) {
	s := newStore(t, new(memstore.Backend), attachment.Options{Limits: admission.Limits{AllowTypes: []string{"text/csv"}}})
	image, table := admit(t, s, admission.Input{Data: picture}), admit(t, s, admission.Input{Data: []byte("a,b\n"), MediaType: "text/csv"})
	for _, ref := range []attachment.Ref{image, table} {
		if content, err := s.Open(t.Context(), ref); err != nil || content.Ref() != ref {
			t.Errorf("%+v: got %+v, %v", ref, content.Ref(), err)
		}
	}
	for _, ref := range []attachment.Ref{
		{},
		{ID: "sha256:../x", MediaType: image.MediaType, Bytes: image.Bytes, Width: 40, Height: 30},
		{ID: image.ID, MediaType: admission.JPEG, Bytes: image.Bytes, Width: 40, Height: 30},
		{ID: image.ID, MediaType: image.MediaType, Bytes: image.Bytes + 1, Width: 40, Height: 30},
		{ID: image.ID, MediaType: image.MediaType, Bytes: image.Bytes, Width: 30, Height: 40},
		{ID: image.ID, MediaType: "text/html", Bytes: image.Bytes},
		{ID: table.ID, MediaType: admission.PNG, Bytes: table.Bytes, Width: 1, Height: 1},
	} {
		_, err := s.Open(t.Context(), ref)
		wantCode(t, err, errcode.AttachmentBadRef)
	}
}

func TestWhatWasAdmittedUnderAHigherLimitStillOpens(t *testing.T) {
	var b memstore.Backend
	ref := admit(t, newStore(t, &b, attachment.Options{}), admission.Input{Data: picture})
	strict := newStore(t, &b, attachment.Options{Limits: admission.Limits{MaxBytes: 10, MaxSide: 5}})
	if content, err := strict.OpenID(t.Context(), ref.ID); err != nil || content.Ref() != ref {
		t.Errorf("got %+v, %v", content.Ref(), err)
	}
}

func TestCacheCannotBeSpoiledOrSharedAndObeysErasure(t *testing.T) {
	var b memstore.Backend
	s := newStore(t, &b, attachment.Options{})
	ref := admit(t, s, admission.Input{Data: picture})
	for range 3 {
		content, err := s.Open(t.Context(), ref)
		if err != nil || !bytes.Equal(content.Bytes(), picture) {
			t.Fatalf("other bytes, or %v", err)
		}
		clear(content.Bytes())
	}
	if gets := b.TakeCounts().Get; gets != 1 {
		t.Errorf("%d GETs", gets)
	}
	other, err := s.ForTenant("other")
	must(t, err)
	_, err = other.Open(t.Context(), ref)
	wantCode(t, err, errcode.AttachmentNotFound)
	if removed, err := s.Erase(t.Context(), ref.ID); err != nil || removed.Objects != 1 || removed.Bytes != ref.Bytes {
		t.Errorf("got %+v, %v", removed, err)
	}
	_, err = s.Open(t.Context(), ref)
	wantCode(t, err, errcode.AttachmentNotFound)
}

func TestRenewIsThrottledAndNeverBringsBackWhatWasErased(t *testing.T) {
	now := time.Now()
	clock := func() time.Time { return now }
	b := memstore.Backend{Now: clock}
	s := newStore(t, &b, attachment.Options{Now: clock})
	ref := admit(t, s, admission.Input{Data: picture})
	renew := func() {
		s.Renew(t.Context(), ref.ID)
		must(t, s.FinishRenewals(t.Context()))
	}
	for _, step := range []struct {
		wait                 time.Duration
		lists, gets, creates int
	}{
		{time.Minute, 0, 0, 0}, {2 * time.Hour, 1, 0, 0}, {time.Minute, 0, 0, 0}, {8 * 24 * time.Hour, 1, 2, 1},
	} {
		b.TakeCounts()
		now = now.Add(step.wait)
		renew()
		if got := b.TakeCounts(); got.List != step.lists || got.Get != step.gets || got.Create != step.creates {
			t.Errorf("%+v: got %+v", step, got)
		}
	}
	_, err := newStore(t, &b, attachment.Options{}).Erase(t.Context(), ref.ID)
	must(t, err)
	b.TakeCounts()
	now = now.Add(2 * time.Hour)
	if renew(); b.TakeCounts().Create > 0 {
		t.Errorf("stored again: %q", b.Keys())
	}
}

// The docs give operators these counts to plan storage by.
func TestContentInConstantUseHasAFixedNumberOfUnexpiredObjects(t *testing.T) {
	const maxAge = 30 * 24 * time.Hour
	for name, use := range map[string]struct {
		read, write bool
		want        int
	}{
		"read": {read: true, want: 4}, "written": {write: true, want: 4}, "read and written": {read: true, write: true, want: 8},
	} {
		now := time.Now()
		clock := func() time.Time { return now }
		b := memstore.Backend{Now: clock}
		s := newStore(t, &b, attachment.Options{Now: clock})
		ref := admit(t, s, admission.Input{Data: picture})
		for end := now.Add(3 * maxAge); now.Before(end); {
			now = now.Add(6 * time.Hour)
			if use.read {
				_, err := s.Open(t.Context(), ref)
				must(t, errors.Join(err, s.FinishRenewals(t.Context())))
			}
			if use.write {
				admit(t, s, admission.Input{Data: picture})
			}
		}
		unexpired := 0
		for info, err := range b.List(t.Context(), "v1/attachments/") {
			if must(t, err); now.Sub(info.Modified) < maxAge {
				unexpired++
			}
		}
		if unexpired != use.want {
			t.Errorf("%s: %d unexpired objects, want %d", name, unexpired, use.want)
		}
	}
}

func TestHookSeesDuplicatesDamageAndTheCache(t *testing.T) {
	var b memstore.Backend
	var got []string
	s := newStore(t, &b, attachment.Options{Hook: func(e observe.Event) {
		if e.Kind != observe.Request || e.Name == "create" && e.Bytes == int64(len(picture)) {
			got = append(got, string(e.Kind))
		}
	}})
	ref := admit(t, s, admission.Input{Data: picture})
	admit(t, s, admission.Input{Data: picture})
	b.Set(b.Keys()[0], []byte("damage"))
	admit(t, s, admission.Input{Data: picture})
	for range 2 {
		_, err := s.Open(t.Context(), ref)
		must(t, err)
	}
	if want := strings.Fields("request duplicate damage request copy cache_miss cache_hit"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNewContentVerifies(t *testing.T) {
	ref := admit(t, newStore(t, new(memstore.Backend), attachment.Options{}), admission.Input{Data: picture})
	_, err := attachment.NewContent(ref, picture)
	must(t, err)
	_, err = attachment.NewContent(ref, picture[1:])
	wantCode(t, err, errcode.AttachmentDigestMismatch)
}

func FuzzRef(f *testing.F) {
	id := `{"id":"sha256:` + strings.Repeat("0a", 32)
	f.Add([]byte(id + `","mediaType":"image/png","bytes":48213,"width":1280,"height":720}`))
	f.Add([]byte(id + `","mediaType":"application/pdf","bytes":1}`))
	f.Add([]byte(id + `\n","mediaType":"text/plain\r\nX: y","bytes":-1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var ref attachment.Ref
		if json.Unmarshal(data, &ref) != nil {
			return
		}
		if err := ref.Validate(); err != nil {
			wantCode(t, err, errcode.AttachmentBadRef)
			return
		}
		if len(ref.ID) != 71 || strings.Trim(string(ref.ID[7:]), "0123456789abcdef") != "" || strings.ContainsAny(ref.MediaType, " \r\n\";\\<") {
			t.Errorf("accepted %+v", ref)
		}
	})
}
