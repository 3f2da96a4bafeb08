// Package admin holds the operator's two checks: [Verify] reads a store's
// content back, and [Doctor] tries what Pannier needs from the store itself. It
// also puts retention settings into words, for Doctor and for the command.
// It may import lifecycle, store, errcode and the shared internal packages,
// and no backend.
package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// A Role is what the credentials are for, and so which permissions they need.
type Role string

// The roles.
const (
	Node    Role = "node"    // reads, lists and creates content
	Reader  Role = "reader"  // reads and lists
	Sweeper Role = "sweeper" // reads, lists, creates markers and deletes
)

// Doctor tries the store as a role in a tenant would use it. It deletes the few
// objects it writes, even once ctx is cancelled; any that it may not delete
// expire like content and pass [Verify]. As a reader it writes nothing.
//
// The error is ctx's, or has a STORE_ code if any finding is a failure.
func Doctor(ctx context.Context, b store.Backend, tenant layout.Tenant, role Role) ([]Finding, error) {
	d := &doctor{backend: b, bucket: remote.ProbeOf(b), tenant: tenant, role: role}
	if d.checkAccess(ctx) && d.checkUse(ctx) {
		d.checkSettings(ctx)
		uncancelled := context.WithoutCancel(ctx)
		d.add(uncancelled, "delete", d.cleanUp(uncancelled))
	}
	return d.findings, cmp.Or(ctx.Err(), d.verdict())
}

type doctor struct {
	backend store.Backend
	bucket  *remote.Probe // nil for a folder
	tenant  layout.Tenant
	role    Role

	findings []Finding

	// Earlier checks leave these for later ones.
	missingErr error    // the reply to a read of a key that does not exist
	listErr    error    // why a listing failed
	probes     []probe  // at most one for each area, known to be stored
	written    []string // every key that may be stored
	canRead    bool     // the probes came back as written
}

// add records a check's finding, unless ctx has ended. The finding would then blame
// the store for the cancellation.
func (d *doctor) add(ctx context.Context, check string, f Finding) {
	if ctx.Err() == nil {
		f.Check = check
		d.findings = append(d.findings, f)
	}
}

// checkUse tries all that Pannier does with objects. It reports whether the
// checks that follow are worth making.
func (d *doctor) checkUse(ctx context.Context) bool {
	d.add(ctx, "list", d.checkList(ctx))
	if errors.Is(d.listErr, remote.ErrBucketInEndpoint) {
		return false // writes would succeed, but land in a folder where nothing looks for them
	}
	d.add(ctx, "create", d.checkCreate(ctx))
	d.add(ctx, "read", d.checkRead(ctx))
	d.add(ctx, "missing-key", d.checkMissingKey())
	d.add(ctx, "list-after-write", d.checkListAfterWrite(ctx))
	d.add(ctx, "condition", d.checkCondition(ctx))
	d.add(ctx, "checksums", d.checkChecksums(ctx))
	d.add(ctx, "ranges", d.checkRanges(ctx))
	d.add(ctx, "clock", d.checkClock(ctx))
	d.add(ctx, "large-object", d.checkLargeObject(ctx))
	d.add(ctx, "temp-folder", d.checkTempFolder())
	return true
}

// verdict returns an error with the code of the first failure, if there is one.
func (d *doctor) verdict() error {
	failures := slices.DeleteFunc(slices.Clone(d.findings), func(f Finding) bool { return f.Status != Fail })
	if len(failures) == 0 {
		return nil
	}
	return errcode.New(failures[0].code, "checks that failed: %d; each finding gives its fix", len(failures))
}
