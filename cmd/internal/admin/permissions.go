package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pannier/pannier/errcode"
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

func (d *doctor) checkList(ctx context.Context) Finding {
	for _, area := range areas {
		prefix := d.tenant.Prefix(area)
		if d.role == Sweeper {
			prefix = area.Prefix() // a sweep covers all tenants
		}
		if _, err := d.first(ctx, prefix); err != nil {
			d.listErr = err
			return d.requestFailed("listing "+prefix+" failed", listingAction, err)
		}
	}
	return passed("allowed")
}

func (d *doctor) checkCreate(ctx context.Context) Finding {
	if d.role == Reader {
		return skipped("a reader writes nothing")
	}
	for _, area := range areas {
		p := d.newProbe(area)
		if d.role == Node && area == layout.Attachments {
			p = d.newContentProbe(0)
		}
		p.sent = time.Now()
		// The key is new, so it can be taken only by an attempt whose reply was lost.
		if err := d.create(ctx, p); err != nil && !errors.Is(err, store.ErrExists) {
			return d.requestFailed("writing under "+d.tenant.Prefix(area)+" failed",
				"s3:PutObject there, and kms:GenerateDataKey if the bucket has a KMS key; or give the --role or --tenant they are for", err)
		}
		p.acked = time.Now()
		d.probes = append(d.probes, p)
	}
	return passed("allowed")
}

func (d *doctor) checkRead(ctx context.Context) Finding {
	const action = "s3:GetObject there, and kms:Decrypt if the bucket has a KMS key"
	for _, p := range d.probes {
		switch data, err := d.read(ctx, p.key, store.Range{}); {
		case errors.Is(err, store.ErrNotFound):
			return misconfigured("an object was missing just after it was written", consistencyFix)
		case err != nil:
			return d.requestFailed("reading "+p.key+" failed", action, err)
		case !bytes.Equal(data, p.data):
			return misconfigured("an object came back with other bytes than were written", transparencyFix)
		}
	}
	if len(d.probes) > 0 {
		d.canRead = true
		return passed("allowed, and the bytes come back as written")
	}

	// With no probe to read, any stored object will do to try the permission.
	found := skipped(fmt.Sprintf("the tenant %s has nothing to read", d.tenant))
	for _, area := range areas {
		info, _ := d.first(ctx, d.tenant.Prefix(area)) // checkList has reported any failure
		if _, ours := layout.Parse(info.Key); !ours {
			continue
		}
		if _, err := d.read(ctx, info.Key, store.Range{Length: 1}); err != nil && !errors.Is(err, store.ErrNotFound) {
			return d.requestFailed("reading "+info.Key+" failed", action, err)
		}
		found = passed("allowed")
	}
	return found
}

// checkMissingKey matters because a reader looks for copies, and a host treats
// content as expired, only when the store says that a key is missing.
func (d *doctor) checkMissingKey() Finding {
	switch {
	case errors.Is(d.missingErr, store.ErrNotFound):
		return passed("a key that does not exist is reported as missing")
	case errors.Is(d.missingErr, errcode.StoreDenied):
		return d.requestFailed("reading a key that does not exist is denied, so expired content fails as a denial and its copies are not found",
			"s3:GetObject, and "+listingAction, d.missingErr)
	default:
		return misconfigured("a key that does not exist was answered with content", transparencyFix)
	}
}
