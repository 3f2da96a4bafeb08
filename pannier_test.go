package pannier_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

func ok[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAPromptRenewsWhatItsHistoryNames(t *testing.T) {
	for name, c := range map[string]struct {
		noRenew bool
		scope   *spill.Scope
		copies  int
	}{
		"the image and both spills": {copies: 3},
		"only spills in the scope":  {scope: new(ok(spill.NewScope("a"))), copies: 2},
		"nothing if it is off":      {noRenew: true},
	} {
		ctx, now := t.Context(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		backend := &memstore.Backend{Now: func() time.Time { return now }}
		p := ok(ok(pannier.New(backend, pannier.Options{Now: backend.Now, NoRenew: c.noRenew})).ForTenant("acme"))
		draft := message.Draft{Uploads: []message.Upload{{Input: admission.Input{Data: testimage.PNG(8, 8, 1)}}}}
		for _, ns := range []string{"a", "b"} {
			draft.Text = append(draft.Text, "The output is at "+string(ok(p.Spills().Save(ctx, ns, strings.NewReader("output"))).Locator)+".")
		}
		conversation := ok(message.Fold([]message.Entry{{Role: message.User, Message: ok(message.Compose(ctx, p.Attachments(), draft))}}))

		now = now.Add(20 * 24 * time.Hour)
		backend.TakeCounts()
		noVision := message.Profile{API: "gemini"}
		ok(p.Messages().Materialize(ctx, conversation, noVision, message.RequestOptions{Scope: c.scope}))
		if err := p.FinishRenewals(ctx); err != nil {
			t.Fatal(err)
		}
		if copies := backend.TakeCounts().Create; copies != c.copies {
			t.Errorf("%s: %d were renewed", name, copies)
		}
	}
}

func TestOptionsReachTheMaterializer(t *testing.T) {
	p := ok(pannier.New(&memstore.Backend{Now: time.Now}, pannier.Options{DecodeLimit: 1000}))
	ref := ok(p.Attachments().Admit(t.Context(), []admission.Input{{Data: testimage.PNG(40, 30, 1)}}))[0]
	_, err := p.Messages().Fit(t.Context(), ok(p.Attachments().Open(t.Context(), ref)), message.FitOptions{MaxSide: 20})
	if err == nil || !strings.Contains(err.Error(), "too many pixels") {
		t.Fatalf("got %v", err)
	}
}
