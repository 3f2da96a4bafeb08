package spill

import (
	"errors"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// A Scope is a session and its ancestors: the namespaces whose spills a caller
// may read. The host supplies it, never the model. It cannot be changed, and
// its zero value may read nothing.
type Scope struct{ namespaces []string }

// NewScope returns the scope of a session that descends from the ancestors.
// Its error is SPILL_BAD_REQUEST; [Namespace] makes any id but the empty one acceptable.
func NewScope(session string, ancestors ...string) (Scope, error) {
	var s Scope
	seen := make(map[string]bool)
	for _, ns := range append([]string{session}, ancestors...) {
		if err := checkNamespace(ns); err != nil {
			return Scope{}, err
		}
		if !seen[ns] {
			seen[ns] = true
			s.namespaces = append(s.namespaces, ns)
		}
	}
	return s, nil
}

// Fork returns the scope of a new session that descends from s. The child reads
// all that s does, with nothing copied, and saves under its own namespace.
func (s Scope) Fork(session string) (Scope, error) { return NewScope(session, s.namespaces...) }

// Session returns the namespace that the scope saves under.
func (s Scope) Session() string {
	if len(s.namespaces) == 0 {
		return ""
	}
	return s.namespaces[0]
}

// Ancestors returns the other namespaces that the scope may read.
func (s Scope) Ancestors() []string {
	if len(s.namespaces) < 2 {
		return nil
	}
	return slices.Clone(s.namespaces[1:])
}

// An address says where a scope looks for a locator's text.
//
// A locator's id names the text, and any session of the scope that holds that text
// will do. That is how a fork reads its parent's spills, how an adopted locator
// outlives its first owner, and how the namespace [Own] is resolved.
type address struct {
	id       layout.Digest
	sessions []string // the reader's own, then the one that the locator names, then the other ancestors
	foreign  bool     // the locator names a session outside the scope
}

func (s Scope) resolve(loc Locator) (address, error) {
	ns, id, err := loc.split()
	named := slices.Index(s.namespaces, ns)
	at := address{id: id, sessions: s.namespaces, foreign: named < 0 && ns != Own}
	if named > 1 {
		at.sessions = slices.Concat(s.namespaces[:1], []string{ns}, s.namespaces[1:named], s.namespaces[named+1:])
	}
	return at, err
}

// inTurn calls try with one session after another, for as long as the text is
// missing or damaged there.
func (at address) inTurn(try func(ns string) error) error {
	outcome := coded(store.ErrNotFound)
	if at.foreign || len(at.sessions) == 0 {
		outcome = errcode.New(errcode.SpillForbidden,
			"the spill belongs to a session that is neither this one nor an ancestor of it; ask that session for the text, or have the host adopt it")
	}
	for _, ns := range at.sessions {
		switch err := try(ns); {
		case errors.Is(err, errcode.SpillDigestMismatch):
			outcome = err
		case !errors.Is(err, errcode.SpillNotFound):
			return err
		}
	}
	return outcome
}
