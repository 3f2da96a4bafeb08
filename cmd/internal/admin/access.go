package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// checkAccess reads a missing key, and reports whether the read got through. Some
// servers would create a misspelt bucket for a write, so nothing else is tried unless it did.
func (d *doctor) checkAccess(ctx context.Context) bool {
	_, err := d.read(ctx, d.unusedKey(layout.Attachments), store.Range{})
	d.missingErr = err
	switch {
	case d.bucket != nil && remote.BadCredentials(err):
		d.add(ctx, "credentials", failure(errcode.StoreDenied, fmt.Sprint("they are missing or were rejected: ", errors.Unwrap(err)),
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (with AWS_SESSION_TOKEN if they are temporary), "+
				"or AWS_PROFILE, to current credentials for this endpoint; "+
				"if they are right, have any proxy pass the Host header on unchanged (in nginx, proxy_set_header Host $http_host)"))
	case remote.ClockRefused(err):
		d.add(ctx, "clock", d.requestFailed("the server refuses requests for their time stamp", "", err))
	case err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, errcode.StoreDenied):
		d.add(ctx, "store", d.requestFailed("the store cannot be used", "", err))
	case d.bucket == nil:
		d.add(ctx, "store", passed("the folder is there"))
	default:
		d.add(ctx, "store", passed("the endpoint answers"))
		d.add(ctx, "credentials", passed("the server did not reject them"))
		d.add(ctx, "transport", d.checkTransport())
	}
	return d.verdict() == nil
}

// checkTransport warns of plain HTTP. Content is verified by its digest, but
// only TLS protects listings and error replies.
func (d *doctor) checkTransport() Finding {
	endpoint, err := url.Parse(d.bucket.Endpoint())
	switch {
	case err != nil || endpoint.Scheme != "http":
		return passed("requests go over TLS")
	case strings.EqualFold(endpoint.Hostname(), "localhost"), net.ParseIP(endpoint.Hostname()).IsLoopback():
		return passed("requests go over plain HTTP, but stay on this machine")
	default:
		return warning("requests leave this machine over plain HTTP, so others can read them, and a damaged listing or error reply goes unnoticed",
			"use an https endpoint; AWS_CA_BUNDLE names a private certificate authority")
	}
}
