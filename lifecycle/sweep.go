package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

const (
	// tempAge is how long a temp file must lie untouched to count as abandoned.
	tempAge = 24 * time.Hour
	// batchSize bounds the listed objects that a sweep holds.
	batchSize = 4096
)

// SweepOptions adjust [Manager.Sweep].
type SweepOptions struct {
	// Tenants limits the sweep to one tenant, or to a prefix followed by "*". It
	// then leaves temp files, which belong to no tenant.
	Tenants string
	// DryRun counts what has expired by this node's clock, and writes nothing.
	DryRun bool
	// Progress gets the summary so far after each object. Calls never overlap,
	// and the sweep waits for each.
	Progress func(Summary)
}

// Sweep deletes the content that had expired when it began, markers that have done
// their job, and abandoned temp files. With no stored policy, no content expires.
// It touches no key that Pannier would not write, its memory does not grow with
// the store, and any number of nodes may run it at once.
//
// It goes on past objects that cannot be deleted and folders that cannot be read,
// and then returns an error with the code of the first. The summary holds what
// was done, whatever the error.
func (m *Manager) Sweep(ctx context.Context, o SweepOptions) (Summary, error) {
	group, err := parseGroup(o.Tenants)
	if err != nil {
		return Summary{}, err
	}
	s := &sweep{Manager: m, group: group, began: m.now(), progress: o.Progress, dryRun: o.DryRun, policy: newPolicyWatch(m)}
	p, err := s.policy.current(ctx)
	if err != nil {
		return Summary{DryRun: o.DryRun}, err
	}
	// Temp files go first, as markers need room on the disk.
	tempFiles, tempErr := s.tempFiles(ctx)
	s.summary = Summary{DryRun: o.DryRun, NoPolicy: !s.policy.stored, TempFiles: int64(tempFiles)}
	for _, area := range areas {
		err = cmp.Or(err, s.area(ctx, area, p))
	}
	if err = cmp.Or(ctx.Err(), err); err == nil && s.summary.Failed > 0 {
		first := s.summary.Failures[0].Err
		err = errcode.Wrap(cmp.Or(errcode.Of(first), errcode.StoreUnavailable), first,
			"%d of the expired objects or their folders could not be swept; remove the cause and sweep again", s.summary.Failed)
	}
	return s.summary, cmp.Or(err, tempErr)
}

// A sweep is one run of [Manager.Sweep].
type sweep struct {
	*Manager
	group    policy.Group
	began    time.Time
	dryRun   bool
	progress func(Summary)
	policy   *policyWatch
	clock    storeClock // read before the first delete

	mu      sync.Mutex
	summary Summary
}

// An object is a listed key of Pannier's.
type object struct {
	store.Info
	parsed layout.Key
}

// A batch holds consecutive entries of the listing. The markers of earlier sweeps
// are mostly listed near their base key, and are then found here without a request.
type batch struct {
	expired []object
	marked  map[string]time.Time // when each base key's latest marker was written
}

// tempFiles removes the abandoned temp files, or in a dry run only counts them.
func (s *sweep) tempFiles(ctx context.Context) (int, error) {
	if s.temp == nil || s.group != policy.Everyone {
		return 0, nil
	}
	return s.temp.CleanTemp(ctx, s.began.Add(-tempAge), s.dryRun)
}

// area sweeps one area. Its error is one that concerns more than a single object or folder.
func (s *sweep) area(ctx context.Context, area layout.Area, p policy.Policy) error {
	b := batch{marked: make(map[string]time.Time)}
	previous := ""
	for info, err := range s.backend.List(ctx, s.group.Prefix(area)) {
		if folders, ok := errors.AsType[store.UnreadableFolders](err); ok {
			for _, folder := range slices.Sorted(maps.Keys(folders)) {
				s.fail(folder, folders[folder])
			}
			break // everything else in the area has been listed
		}
		if err != nil {
			return cmp.Or(s.flush(ctx, &b), err)
		}
		key, ours := layout.Parse(info.Key)
		if !ours {
			s.record(func(sum *Summary) { sum.Foreign++ })
			continue
		}
		// A full batch waits for the next base key, so that in a sorted listing a
		// key and its markers stay together.
		if held := len(b.expired) + len(b.marked); held >= batchSize && key.Base != previous || held >= 2*batchSize {
			if err := s.flush(ctx, &b); err != nil {
				return err
			}
		}
		previous = key.Base
		if key.Role != layout.Marker {
			s.record(func(sum *Summary) { sum.Scanned++ })
		}
		o := object{Info: info, parsed: key}
		switch due := expired(p, key, info.Modified, s.began); {
		case due && s.dryRun:
			s.record(o.removed)
		case due:
			b.expired = append(b.expired, o)
		case key.Role == layout.Marker && info.Modified.After(b.marked[key.Base]):
			b.marked[key.Base] = info.Modified
		}
	}
	return s.flush(ctx, &b)
}

// flush deletes a batch's expired objects and empties it. Its error is one that
// concerns more than a single object.
func (s *sweep) flush(ctx context.Context, b *batch) error {
	defer func() {
		b.expired = b.expired[:0]
		clear(b.marked)
	}()
	if err := s.readClock(ctx, b.expired); errors.Is(err, errcode.StoreDenied) {
		for _, o := range b.expired {
			s.fail(o.Key, err)
		}
		return nil
	} else if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(s.parallel)
	for _, o := range b.expired {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := s.remove(ctx, o, b.marked[o.parsed.Base])
			if stop, ok := errors.AsType[stopError](err); ok {
				return stop.error
			}
			switch {
			case err == nil:
				s.record(o.removed)
			case errors.Is(err, errSpared):
				s.record(func(sum *Summary) { sum.Spared++ })
			case errors.Is(err, store.ErrNotFound): // another sweeper, or the bucket, came first
			case ctx.Err() != nil:
				return ctx.Err()
			default:
				s.fail(o.Key, err)
			}
			return nil
		})
	}
	return g.Wait()
}
