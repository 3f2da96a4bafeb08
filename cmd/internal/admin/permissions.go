package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	noProbe       = "no probe was written"
	noReadable    = "there is no probe that can be read"
	listingAction = "s3:ListBucket on the bucket; a condition on s3:prefix must match the tenant's keys and " + layout.PolicyKey
)

// first returns the first object under prefix, or a zero Info.
func (d *doctor) first(ctx context.Context, prefix string) (store.Info, error) {
	for info, err := range d.backend.List(ctx, prefix) {
		return info, err
	}
	return store.Info{}, nil
}

func (d *doctor) checkList(ctx context.Context) {
	for _, area := range areas {
		prefix := d.tenant.Prefix(area)
		if d.role == Sweeper {
			prefix = area.Prefix() // a sweep covers all tenants
		}
		if _, err := d.first(ctx, prefix); err != nil {
			d.requestFailed("list", "listing "+prefix+" failed", listingAction, err)
			// Writes would succeed, but land in a folder where nothing looks for them.
			d.unreachable = errors.Is(err, remote.ErrBucketInEndpoint)
			return
		}
	}
	d.canList = true
	d.ok("list", "allowed")
}

func (d *doctor) checkCreate(ctx context.Context) {
	if d.role == Reader {
		d.skip("create", "a reader writes nothing")
		return
	}
	for _, area := range areas {
		p := d.newProbe(area)
		if d.role == Node && area == layout.Attachments {
			p = d.newContentProbe(0)
		}
		p.sent = time.Now()
		// The key is new, so it can be taken only by an attempt whose reply was lost.
		if err := d.create(ctx, p); err != nil && !errors.Is(err, store.ErrExists) {
			d.requestFailed("create", "writing under "+d.tenant.Prefix(area)+" failed",
				"s3:PutObject there, and kms:GenerateDataKey if the bucket has a KMS key; or give the --role or --tenant they are for", err)
			return
		}
		p.acked = time.Now()
		d.probes = append(d.probes, p)
	}
	d.ok("create", "allowed")
}

func (d *doctor) checkRead(ctx context.Context) {
	const action = "s3:GetObject there, and kms:Decrypt if the bucket has a KMS key"
	for _, p := range d.probes {
		switch data, err := d.read(ctx, p.key, store.Range{}); {
		case errors.Is(err, store.ErrNotFound):
			d.fail("read", "an object was missing just after it was written", consistencyFix)
		case err != nil:
			d.requestFailed("read", "reading "+p.key+" failed", action, err)
		case !bytes.Equal(data, p.data):
			d.fail("read", "an object came back with other bytes than were written", transparencyFix)
		default:
			continue
		}
		return
	}
	if len(d.probes) > 0 {
		d.canRead = true
		d.ok("read", "allowed, and the bytes come back as written")
		return
	}

	// With no probe to read, any stored object will do to try the permission.
	tried := false
	for _, area := range areas {
		info, _ := d.first(ctx, d.tenant.Prefix(area)) // checkList has reported any failure
		if _, ours := layout.Parse(info.Key); !ours {
			continue
		}
		if _, err := d.read(ctx, info.Key, store.Range{Length: 1}); err != nil && !errors.Is(err, store.ErrNotFound) {
			d.requestFailed("read", "reading "+info.Key+" failed", action, err)
			return
		}
		tried = true
	}
	if !tried {
		d.skip("read", fmt.Sprintf("the tenant %s has nothing to read", d.tenant))
		return
	}
	d.ok("read", "allowed")
}

// checkMissingKey matters because a reader looks for copies, and a host treats
// content as expired, only when the store says that a key is missing.
func (d *doctor) checkMissingKey(context.Context) {
	switch {
	case errors.Is(d.missingErr, store.ErrNotFound):
		d.ok("missing-key", "a key that does not exist is reported as missing")
	case errors.Is(d.missingErr, errcode.StoreDenied):
		d.requestFailed("missing-key", "reading a key that does not exist is denied, so expired content fails as a denial and its copies are not found",
			"s3:GetObject, and "+listingAction, d.missingErr)
	default:
		d.fail("missing-key", "a key that does not exist was answered with content", transparencyFix)
	}
}
