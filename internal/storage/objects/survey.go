package objects

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// minGroup is the least number of contents for which a page of a listing, which
// may turn out not to hold them all, is worth more than a request for each.
const minGroup = 16

// Survey lists a folder, and returns the newest readable object of each content in it,
// by base key. It notes their ages, so that renewing the young ones costs no request.
func (s *Store) Survey(ctx context.Context, prefix string) (map[string]store.Info, error) {
	start := s.presence.begin()
	keys, _, err := s.keys(ctx, prefix, 0)
	if err != nil {
		return nil, err
	}
	newest := make(map[string]store.Info)
	for content, l := range byContent(keys) {
		if _, ours := layout.Parse(content); !ours {
			continue
		}
		if s.learn(start, content, l); len(l.entries) > 0 {
			newest[content] = l.entries[0]
		}
	}
	return newest, nil
}

// byContent divides keys into a listing for each content, by the tenant's base key.
func byContent(keys []store.Info) map[string]listing {
	groups := make(map[string][]store.Info)
	for _, info := range keys {
		content := layout.ContentOf(info.Key)
		groups[content] = append(groups[content], info)
	}
	listings := make(map[string]listing, len(groups))
	for content, group := range groups {
		listings[content] = newListing(group)
	}
	return listings
}

// lookUp learns the age of many contents, or that they are gone, from listings of the
// prefixes that they share. It calls answered after each listing. It returns the base
// keys that it left out because they are few, or lie among too many others.
func (s *Store) lookUp(ctx context.Context, bases []string, answered func()) (left []string, err error) {
	var mu sync.Mutex
	for groups := [][]string{slices.Compact(slices.Sorted(slices.Values(bases)))}; len(groups) > 0; {
		var smaller [][]string
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(parallel)
		for _, group := range groups {
			if len(group) < minGroup {
				left = append(left, group...)
				continue
			}
			g.Go(func() error {
				parts, err := s.lookUpGroup(ctx, group)
				answered()
				mu.Lock()
				defer mu.Unlock()
				smaller = append(smaller, parts...)
				return err
			})
		}
		if err := g.Wait(); err != nil {
			return nil, err
		}
		groups = smaller
	}
	return left, nil
}

// lookUpGroup lists one page under the common prefix of some sorted base keys. If
// there is more than a page, it returns the keys, divided by their next character.
func (s *Store) lookUpGroup(ctx context.Context, bases []string) (parts [][]string, err error) {
	first, last := layout.ContentOf(bases[0]), layout.ContentOf(bases[len(bases)-1])
	shared := 0
	for shared < len(first) && first[shared] == last[shared] {
		shared++
	}
	start := s.presence.begin()
	keys, whole, err := s.keys(ctx, first[:shared], pageSize)
	switch {
	case errors.Is(err, errcode.StoreDenied), err == nil && !whole && shared == len(first):
		// A refusal may concern one folder only, so each content gets its own request.
		return slices.Collect(slices.Chunk(bases, 1)), nil
	case err != nil:
		return nil, err
	case !whole:
		for i, base := range bases {
			if i == 0 || base[shared] != bases[i-1][shared] {
				parts = append(parts, nil)
			}
			parts[len(parts)-1] = append(parts[len(parts)-1], base)
		}
		return parts, nil
	}
	listings := byContent(keys)
	for _, base := range bases {
		s.learn(start, base, listings[layout.ContentOf(base)])
	}
	return nil, nil
}
