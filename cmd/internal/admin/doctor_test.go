package admin_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/lifecycle"
)

func finding(t *testing.T, findings []admin.Finding, check string) admin.Finding {
	t.Helper()
	i := slices.IndexFunc(findings, func(f admin.Finding) bool { return f.Check == check })
	if i < 0 {
		t.Fatalf("no %s in %+v", check, findings)
	}
	return findings[i]
}

func refuse(b *memstore.Backend, refused string, code errcode.Code) {
	b.Before = func(_ context.Context, call, _ string) error {
		if call == refused {
			return errcode.New(code, "no")
		}
		return nil
	}
}

func TestDoctorCleansUpWhereverItIsInterrupted(t *testing.T) {
	for at := 1; ; at++ {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		b := &memstore.Backend{Before: func(context.Context, string, string) error {
			if calls++; calls == at {
				cancel()
			}
			return nil
		}}
		findings, err := admin.Doctor(ctx, b, "default", admin.Node)
		cancel()
		if left := b.Keys(); len(left) != 0 {
			t.Errorf("interrupted at call %d, it left %q", at, left)
		}
		if slices.ContainsFunc(findings, func(f admin.Finding) bool { return f.Status == admin.Fail }) {
			t.Errorf("interrupted at call %d, it blames the store: %+v", at, findings)
		}
		if calls < at {
			if err != nil || at < 10 {
				t.Errorf("after %d calls: %v", calls, err)
			}
			return
		}
		if !errors.Is(err, context.Canceled) {
			t.Errorf("interrupted at call %d: %v", at, err)
		}
	}
}

func TestDoctorDeletesAWriteWhoseReplyWasLost(t *testing.T) {
	b := &memstore.Backend{}
	b.Before = func(_ context.Context, call, key string) error {
		if call != "create" {
			return nil
		}
		b.Set(key, nil)
		return errcode.New(errcode.StoreUnavailable, "no reply")
	}
	if _, err := admin.Doctor(t.Context(), b, "default", admin.Node); !errors.Is(err, errcode.StoreUnavailable) || len(b.Keys()) != 0 {
		t.Errorf("got %v, and it left %q", err, b.Keys())
	}
}

func TestProbesThatStayAreSoundAndExpire(t *testing.T) {
	b := &memstore.Backend{}
	refuse(b, "delete", errcode.StoreDenied)
	findings, err := admin.Doctor(t.Context(), b, "acme", admin.Node)
	if err != nil || len(b.Keys()) != 3 {
		t.Fatalf("got %v, and it left %q", err, b.Keys())
	}
	for _, key := range b.Keys() {
		if parsed, _ := layout.Parse(key); parsed.Tenant != "acme" || !strings.Contains(finding(t, findings, "delete").Detail, key) {
			t.Errorf("%s is outside the tenant, or was not named", key)
		}
	}
	b.Before = nil
	verify(t, b, "", "")

	b.Set(layout.PolicyKey, []byte(`{"attachmentDays":1,"spillDays":1}`))
	manager, err := lifecycle.New(b, lifecycle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 { // the first sweep leaves a marker of its own
		b.Age(25 * time.Hour)
		if _, err := manager.Sweep(t.Context(), lifecycle.SweepOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	if left := b.Keys(); len(left) != 1 {
		t.Errorf("sweeping left %q", left)
	}
}

func TestDoctorJudgesByRole(t *testing.T) {
	for _, c := range []struct {
		role        admin.Role
		call, check string
		code        errcode.Code
		want        admin.Status
	}{
		{admin.Node, "delete", "delete", errcode.StoreDenied, admin.OK},
		{admin.Node, "delete", "delete", errcode.StoreUnavailable, admin.Fail},
		{admin.Sweeper, "delete", "delete", errcode.StoreDenied, admin.Fail},
		{admin.Node, "create", "create", errcode.StoreDenied, admin.Fail},
		{admin.Reader, "create", "create", errcode.StoreDenied, admin.Skip},
		{admin.Reader, "get", "read", errcode.StoreDenied, admin.Fail},
		{admin.Reader, "list", "list", errcode.StoreDenied, admin.Fail},
	} {
		b := &memstore.Backend{}
		attach(b, "default", "x")
		refuse(b, c.call, c.code)
		findings, err := admin.Doctor(t.Context(), b, "default", c.role)
		if got := finding(t, findings, c.check); got.Status != c.want || errors.Is(err, c.code) != (c.want == admin.Fail) {
			t.Errorf("%+v: got %+v and %v", c, got, err)
		}
		if counts := b.TakeCounts(); c.role == admin.Reader && counts.Create+counts.Delete != 0 {
			t.Errorf("a reader wrote: %+v", counts)
		}
	}
}
