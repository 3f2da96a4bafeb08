package spill

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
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

	summary   spillfile.Summary
	text      string // as it is to be stored
	converted bool
}

// Draft prepares a text as [Store.Save] would, and makes no request. Its error is
// SPILL_TOO_LARGE.
func (s *Store) Draft(text string) (Draft, error) {
	prepared, converted := s.prepare(strings.NewReader(text))
	if converted || s.limits.Redact {
		changed, _ := io.ReadAll(prepared) // cannot fail
		text = string(changed)
	}
	if int64(len(text)) > s.limits.MaxBytes {
		return Draft{}, spillfile.TooLarge(s.limits.MaxBytes)
	}
	summary := spillfile.Describe(text)
	return Draft{newRef(Own, summary), summary, text, converted}, nil
}

// Notice returns what [Store.Spill] would for a draft's text under a namespace,
// which may be [Own]. It makes no request.
func (s *Store) Notice(ns string, d Draft) Output {
	o := s.observe(strings.NewReader(d.text), d.converted)
	o.drain()
	out, _ := s.output(o, newRef(ns, d.summary), nil)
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
	// A recent listing is enough, since saving a text twice does no harm.
	if !held.listed && slices.ContainsFunc(drafts, func(d Draft) bool { return !held.has(d.summary.ID) }) {
		var err error
		if held, err = s.takeInventory(ctx, ns); err != nil {
			return err
		}
	}
	saving, savingCtx := errgroup.WithContext(ctx)
	saving.SetLimit(parallelRequests)
	var renewals []objects.Content
	started := make(map[layout.Digest]bool)
	for _, d := range drafts {
		if id := d.summary.ID; held.has(id) {
			renewals = append(renewals, s.stored(ns, id))
		} else if !started[id] {
			started[id] = true
			saving.Go(func() error {
				_, err := s.save(savingCtx, ns, strings.NewReader(d.text), nil)
				return err
			})
		}
	}
	s.renew(ctx, renewals...)
	return saving.Wait()
}
