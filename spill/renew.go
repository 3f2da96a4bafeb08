package spill

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
)

// maxEmptySessions is how many empty sessions one call lists before it gives up.
// A tool's output can hold any number of made-up locators, and each would cost a request.
const maxEmptySessions = 32

// Renew keeps spills from expiring while they are in use, and returns the locators
// that the scope cannot read, because they are gone or forbidden. It is cheap
// enough to call at every turn; [FindLocators] finds the locators in a history.
// It lists each session of the scope once, and not even that if this node has
// lately seen all the spills. A spill that has grown old is renewed by copying it.
//
// With the zero scope, each spill is renewed in the session that its locator names.
//
// Unlike [Store.Keep] it promises nothing: only the hook sees a request that fails,
// and what could not be checked is not returned. It never brings back what was
// erased. A copy that takes over two seconds goes on in the background. With
// [Options.NoRenew] it copies nothing.
func (s *Store) Renew(ctx context.Context, as Scope, locs ...Locator) (unreadable []Locator) {
	sought := make([]soughtSpill, 0, len(locs))
	for _, loc := range locs {
		switch ns, id, err := loc.split(); {
		case err != nil:
			unreadable = append(unreadable, loc)
		case as.Session() != "":
			sought = append(sought, soughtSpill{loc, id, as.namespaces})
		case ns != Own:
			sought = append(sought, soughtSpill{loc, id, []string{ns}})
		}
	}
	known := make(map[string]*inventory)
	toList := make(map[string]bool)
	for _, spill := range sought {
		for _, ns := range spill.sessions {
			if known[ns] == nil {
				known[ns] = s.inventoryOf(ns)
			}
		}
		if holder, _ := spill.nearestHolder(known); holder == "" {
			for _, ns := range spill.sessions {
				toList[ns] = true
			}
		}
	}
	s.listSessions(forTurn(ctx), toList, known, len(as.namespaces)+maxEmptySessions)

	var renewals []objects.Content
	for _, spill := range sought {
		if holder, absent := spill.nearestHolder(known); holder != "" {
			renewals = append(renewals, s.stored(holder, spill.id))
		} else if absent {
			unreadable = append(unreadable, spill.loc)
		}
	}
	s.renew(ctx, renewals...)
	return unreadable
}

// A soughtSpill is a text, and the sessions that may hold it, nearest first.
type soughtSpill struct {
	loc      Locator
	id       layout.Digest
	sessions []string
}

// nearestHolder returns the first session that holds the text. That session's copy
// is the one to renew, since an ancestor may be erased before its descendants. If no
// holder is known, absent says whether listings have shown that there is none.
func (w soughtSpill) nearestHolder(known map[string]*inventory) (ns string, absent bool) {
	for _, ns := range w.sessions {
		if known[ns].has(w.id) {
			return ns, false
		}
		if !known[ns].listed {
			return "", false
		}
	}
	return "", true
}

// listSessions lists some sessions, and puts the results in known. It gives up after
// a failure or mostEmpty empty sessions, and nothing is then known of those that are left.
func (s *Store) listSessions(ctx context.Context, sessions map[string]bool, known map[string]*inventory, mostEmpty int) {
	var mu sync.Mutex
	var empty atomic.Int64
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelListings)
	for ns := range sessions {
		known[ns] = new(inventory)
	}
	for ns := range sessions { // in random order, so that no session is left out at every turn
		if ctx.Err() != nil || empty.Load() >= int64(mostEmpty) {
			break
		}
		g.Go(func() error {
			v, err := s.takeInventory(ctx, ns)
			if err != nil {
				return err
			}
			if v.size == 0 {
				empty.Add(1)
			}
			mu.Lock()
			defer mu.Unlock()
			known[ns] = v
			return nil
		})
	}
	_ = g.Wait() // the hook has seen the failure
}

// renew copies those spills that are old enough to need it.
func (s *Store) renew(ctx context.Context, spills ...objects.Content) {
	_ = s.renewer.Renew(ctx, s.tenant, spills...) // the hook sees a failure, and the next use tries again
}

// FinishRenewals waits for any tenant's renewals that went on in the background.
// A process that is about to exit may call it; if it does not, those are left
// for the next use, and nothing is half written. Its only error is ctx's.
func (s *Store) FinishRenewals(ctx context.Context) error { return s.renewer.Finish(ctx) }
