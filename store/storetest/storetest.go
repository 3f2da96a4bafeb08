// Package storetest is the test suite that every [store.Backend] must pass. It
// checks the interface's contract, and then runs both host interfaces over the
// backend. It imports testing and the root package, so only tests import it.
//
//	func TestBackend(t *testing.T) {
//		storetest.Suite{New: func(t *testing.T) store.Backend { return newEmptyBackend(t) }}.Run(t)
//	}
package storetest

import (
	"io"
	"slices"
	"testing"

	"github.com/pannier/pannier/store"
)

// A Suite describes the backend under test. It does not check a [store.RuleKeeper]
// or a [store.TempCleaner].
type Suite struct {
	// New returns an empty backend. It is called once for each test.
	New func(t *testing.T) store.Backend

	// Overwrites says that the server cannot refuse a key that is taken.
	Overwrites bool

	// Racers is how many writers race for one key: 32 by default. Some servers
	// take a long time over each.
	Racers int
}

// Run runs the whole suite as subtests of t.
func (s Suite) Run(t *testing.T) {
	if s.Racers == 0 {
		s.Racers = 32
	}
	for _, test := range []struct {
		name string
		run  func(*testing.T, store.Backend)
	}{
		{"ObjectsComeBackExactly", objectsComeBackExactly},
		{"RangesAreClippedToTheObject", rangesAreClipped},
		{"MissingIsNotFound", missingIsNotFound},
		{"TakenKeyIsRefused", s.takenKeyIsRefused},
		{"RacingCreatesHaveOneWinner", s.racingCreates},
		{"ReplaceOverwrites", replaceOverwrites},
		{"FailedCreateLeavesNothing", failedCreateLeavesNothing},
		{"ListTakesPartialNames", listTakesPartialNames},
		{"BadKeysAreRefused", badKeysAreRefused},
		{"CancellationStaysCancellation", cancellation},
		{"AttachmentsCrossNodes", attachmentsCrossNodes},
		{"SpillsCrossNodes", spillsCrossNodes},
		{"RacingNodesLeaveOneObject", s.racingNodes},
		{"DamageIsCaughtAndRepaired", damageIsCaughtAndRepaired},
		{"KeepRenewsByCopy", keepRenewsByCopy},
		{"TenantsShareNothing", tenantsShareNothing},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, s.New(t)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, b store.Backend, key string, data []byte) {
	t.Helper()
	must(t, b.Create(t.Context(), key, store.BytesBody(data)))
}

func get(t *testing.T, b store.Backend, key string, r store.Range) ([]byte, store.Info) {
	t.Helper()
	body, info, err := b.Get(t.Context(), key, r)
	must(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	must(t, err)
	return data, info
}

func keys(t *testing.T, b store.Backend, prefix string) []string {
	t.Helper()
	var keys []string
	for info, err := range b.List(t.Context(), prefix) {
		must(t, err)
		keys = append(keys, info.Key)
	}
	slices.Sort(keys)
	return keys
}
