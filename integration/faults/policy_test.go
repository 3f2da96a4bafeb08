//go:build linux

package faults_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/fs"
)

// Garage has no conditional write, and no server has one for rules.
func TestAgesSetAtOnceAllStay(t *testing.T) {
	t.Run("folder", func(t *testing.T) {
		b, err := fs.New(t.TempDir())
		must(t, err)
		setAgesAtOnce(t, b, false)
	})
	for name, start := range map[string]func(testing.TB) *testserver.Server{
		"MinIO": testserver.MinIO, "SeaweedFS": testserver.SeaweedFS, "Garage": testserver.Garage,
	} {
		t.Run(name, func(t *testing.T) {
			testserver.Slow(t, "it starts a server of its own")
			s := start(t)
			s.Setenv(t)
			setAgesAtOnce(t, s.Backend(t, s.Bucket(t)), true)
		})
	}
}

func setAgesAtOnce(t *testing.T, b store.Backend, bucketRules bool) {
	const tenants = 8
	m, err := lifecycle.New(b, lifecycle.Options{})
	must(t, err)
	agesOf := func(n int) lifecycle.Policy { return lifecycle.Policy{AttachmentDays: n + 1, SpillDays: n + 2} }
	var calls sync.WaitGroup
	for n := range tenants {
		calls.Go(func() {
			if _, err := m.SetPolicy(t.Context(), agesOf(n), lifecycle.SetOptions{Tenants: fmt.Sprint("t", n), BucketRules: bucketRules}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	status, err := m.Status(t.Context())
	must(t, err)
	for n := range tenants {
		r := status.Tenants[fmt.Sprint("t", n)]
		if r.Policy == nil || *r.Policy != agesOf(n) || bucketRules && (r.Attachments.State != lifecycle.RuleMatches || r.Spills.State != lifecycle.RuleMatches) {
			t.Errorf("tenant %d has %v, and its rules are %q and %q", n, r.Policy, r.Attachments.State, r.Spills.State)
		}
	}
}
