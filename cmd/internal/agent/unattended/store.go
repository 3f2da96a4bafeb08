// Package unattended is the store as the commands under a coding agent use it. Nobody
// is there to mend it or to schedule its sweeps, so a store that cannot be opened does
// not stop the agent's work, and a folder is swept by the commands that fill it.
package unattended

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/storeurl"
)

// A Store is a store as the command line names it.
type Store struct {
	Location string // a folder or a URL, or "" for the default folder
	Tenant   string // "" for the default
}

// Folder returns the store's absolute path, or "" if it is no folder.
func (s Store) Folder() string {
	folder, _ := storeurl.Folder(s.Location) // a location that is malformed may be meant for a bucket
	return folder
}

// String returns the location in a form that holds in any working folder.
func (s Store) String() string { return cmp.Or(s.Folder(), s.Location) }

// Flags returns the flags that lead a command to the same store from any shell and
// folder. A store's URL holds no credential: one that did would not have opened.
func (s Store) Flags() (flags []string) {
	if s.Location != "" {
		flags = append(flags, "--store", s.String())
	}
	if s.Tenant != "" {
		flags = append(flags, "--tenant", s.Tenant)
	}
	return flags
}

// Open always returns a backend. If it also returns an error, every call of the backend
// fails with that, so long output still gets a notice, which says why it was not saved.
func (s Store) Open(ctx context.Context) (store.Backend, error) {
	backend, err := storeurl.Open(ctx, s.Location)
	if err != nil {
		return broken{err}, err
	}
	return backend, nil
}

// Unopened stands for a store in a call that only checks its settings.
var Unopened store.Backend = broken{errors.ErrUnsupported}

// broken is a backend whose every call fails with err.
type broken struct{ err error }

func (b broken) Create(context.Context, string, store.Body) error { return b.err }

func (b broken) Replace(context.Context, string, store.Body) error { return b.err }

func (b broken) Delete(context.Context, string) error { return b.err }

func (b broken) Stat(context.Context, string) (store.Info, error) { return store.Info{}, b.err }

func (b broken) Get(context.Context, string, store.Range) (io.ReadCloser, store.Info, error) {
	return nil, store.Info{}, b.err
}

func (b broken) List(context.Context, string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) { yield(store.Info{}, b.err) }
}
