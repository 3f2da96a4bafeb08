package spill

import (
	"cmp"
	"context"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/bom"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/store"
)

// parallelRequests is how many small spills one call reads or writes at once.
const parallelRequests = 32

// forTurn returns a context for requests that a conversation's turn waits for.
func forTurn(ctx context.Context) context.Context {
	return store.WithPatience(ctx, cmp.Or(store.Patience(ctx), store.TurnPatience))
}

// A Draft is a text whose locator is known before it is saved, so that a request
// to a model can name it even while the store is down.
type Draft struct {
	Ref // its locator has the namespace [Own]

	id        layout.Digest
	text      string // as it is to be stored
	converted bool
}

// Draft prepares a text as [Store.Save] would, and makes no request. Its error is
// SPILL_TOO_LARGE.
func (s *Store) Draft(text string) (Draft, error) {
	d := Draft{text: text}
	if s.limits.Redact || bom.IsUTF16([]byte(text[:min(2, len(text))])) {
		var prepared io.Reader
		var stored strings.Builder
		prepared, d.converted = s.prepare(strings.NewReader(text))
		_, _ = io.Copy(&stored, prepared) // cannot fail
		d.text = stored.String()
	}
	if int64(len(d.text)) > s.limits.MaxBytes {
		return Draft{}, spillfile.TooLarge(s.limits.MaxBytes)
	}
	index := spillfile.Describe(d.text)
	d.id, d.Ref = index.ID(), newRef(Own, index, d.text != "" && !strings.HasSuffix(d.text, "\n"))
	return d, nil
}

// Notice returns what [Store.Spill] would for a draft's text under a namespace,
// which may be [Own]. It makes no request.
func (s *Store) Notice(ns string, d Draft) Output {
	o := &outcome{text: strings.NewReader(d.text), seen: s.newPreview(), converted: d.converted, ref: d.Ref, status: -1}
	o.ref.Locator = newLocator(ns, d.id)
	_, _ = io.Copy(io.Discard, o) // cannot fail
	out, _ := s.output(o)
	return out
}

// SaveDrafts saves those drafts that a session does not hold yet, and renews the
// others. It is cheap enough to call with the same drafts at every turn: it makes
// no request if this node has lately seen them all, and otherwise lists the
// session once to learn which are missing.
func (s *Store) SaveDrafts(ctx context.Context, ns string, drafts ...Draft) error {
	if err := checkNamespace(ns); err != nil {
		return err
	}
	ctx = forTurn(ctx)
	held := s.inventoryOf(ns)
	for _, d := range drafts {
		// A recent listing is enough, since saving a text twice does no harm.
		if !held.listed && !held.has(d.id) {
			var err error
			if held, err = s.takeInventory(ctx, ns); err != nil {
				return err
			}
		}
	}
	saving, savingCtx := errgroup.WithContext(ctx)
	saving.SetLimit(parallelRequests)
	var renewals []objects.Content
	started := make(map[layout.Digest]bool)
	for _, d := range drafts {
		if held.has(d.id) {
			renewals = append(renewals, s.stored(ns, d.id))
		} else if !started[d.id] {
			started[d.id] = true
			saving.Go(func() error {
				_, err := s.saveExactly(savingCtx, ns, strings.NewReader(d.text))
				return err
			})
		}
	}
	s.renew(ctx, renewals...)
	return saving.Wait()
}
