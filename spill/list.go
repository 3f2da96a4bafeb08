package spill

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/store"
)

// parallelListings is the number of a scope's sessions that are listed at once.
const parallelListings = 16

// An Entry is a spill as a listing shows it, without its text being read.
type Entry struct {
	Locator     Locator   `json:"locator"`
	Saved       time.Time `json:"saved"`       // when it was last written or renewed
	StoredBytes int64     `json:"storedBytes"` // of one copy, compressed
}

// List returns the spills that a scope may read, newest first. It lets a
// session find locators that were dropped when its history was compacted.
func (s *Store) List(ctx context.Context, as Scope) ([]Entry, error) {
	sessions := make([]map[string]store.Info, len(as.namespaces))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelListings)
	for i, ns := range as.namespaces {
		g.Go(func() (err error) {
			sessions[i], err = s.objects.Survey(ctx, s.tenant.Session(ns))
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	entries := []Entry{}
	for i, newest := range sessions {
		for _, o := range newest {
			entries = append(entries, newEntry(as.namespaces[i], o))
		}
	}
	return sorted(entries), nil
}

// ListAll returns all the tenant's spills, newest first. It is for operators:
// it reads one index for each session, to learn its namespace. If a session
// has no sound index, the rest are returned with SPILL_DIGEST_MISMATCH.
func (s *Store) ListAll(ctx context.Context) ([]Entry, error) {
	newest, err := s.objects.Survey(ctx, s.tenant.Prefix(layout.Spills))
	if err != nil {
		return nil, err
	}
	namespaces := make(map[string]string) // by folder
	var damaged []string
	for base, o := range newest {
		if folder := path.Dir(base); namespaces[folder] == "" {
			switch object, err := spillfile.Open(ctx, s.objects.Backend, o.Key); {
			case err == nil:
				namespaces[folder] = object.NS
			case errors.Is(err, objects.ErrDamaged):
				damaged = append(damaged, folder)
			case !errors.Is(err, store.ErrNotFound):
				return nil, err
			}
		}
	}
	entries := []Entry{}
	for base, o := range newest {
		if ns := namespaces[path.Dir(base)]; ns != "" {
			entries = append(entries, newEntry(ns, o))
		}
	}
	if slices.ContainsFunc(damaged, func(folder string) bool { return namespaces[folder] == "" }) {
		err = errcode.New(errcode.SpillDigestMismatch, "some spills are too damaged to be listed; `pannier verify` names them")
	}
	return sorted(entries), err
}

// idOf returns the id in a key that a listing gave.
func idOf(key string) layout.Digest {
	parsed, _ := layout.Parse(key)
	return parsed.Digest
}

func newEntry(ns string, o store.Info) Entry {
	return Entry{Locator: newLocator(ns, idOf(o.Key)), Saved: o.Modified.UTC(), StoredBytes: o.Size}
}

func sorted(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(b.Saved.Compare(a.Saved), cmp.Compare(a.Locator, b.Locator))
	})
	return entries
}

// Usage counts the objects that hold the tenant's spills, and their stored
// bytes. Content that was renewed can have more than one object.
func (s *Store) Usage(ctx context.Context) (store.Tally, error) {
	return s.objects.Count(ctx, s.tenant.Prefix(layout.Spills))
}
