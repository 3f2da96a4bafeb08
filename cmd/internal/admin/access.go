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

// checkAccess reads a missing key. Some servers would create a misspelt bucket
// for a write, so nothing else is tried unless this read gets through.
func (d *doctor) checkAccess(ctx context.Context) {
	key := d.unusedKey(layout.Attachments)
	_, err := d.read(ctx, key, store.Range{})
	d.missingErr = err
	switch {
	case d.bucket != nil && d.bucket.HostIsRewritten(ctx, key, err):
		d.fail("store", "the credentials are right, but a proxy changes the Host header or another signed part of each request",
			"have the proxy pass the Host header on unchanged (in nginx, proxy_set_header Host $http_host), or point the endpoint at the server itself")
	case d.bucket != nil && remote.BadCredentials(err):
		d.failWith(errcode.StoreDenied, "credentials", fmt.Sprint("they are missing or were rejected: ", errors.Unwrap(err)),
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (with AWS_SESSION_TOKEN if they are temporary), "+
				"or AWS_PROFILE, to current credentials for this endpoint; if they are right, check that no proxy changes the Host header")
	case remote.ClockRefused(err):
		d.requestFailed("clock", "the server refuses requests for their time stamp", "", err)
	case err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, errcode.StoreDenied):
		d.requestFailed("store", "the store cannot be used", "", err)
	case d.bucket == nil:
		d.ok("store", "the folder is there")
		return
	default:
		d.ok("store", "the endpoint answers")
		d.ok("credentials", "the server did not reject them")
		return
	}
	d.unreachable = true
}

// checkTransport warns of plain HTTP. Content is verified by its digest, but
// only TLS protects listings and error replies.
func (d *doctor) checkTransport(context.Context) {
	const check = "transport"
	if d.bucket == nil {
		return
	}
	endpoint, err := url.Parse(d.bucket.Endpoint())
	switch {
	case err != nil || endpoint.Scheme != "http":
		d.ok(check, "requests go over TLS")
	case strings.EqualFold(endpoint.Hostname(), "localhost"), net.ParseIP(endpoint.Hostname()).IsLoopback():
		d.ok(check, "requests go over plain HTTP, but stay on this machine")
	default:
		d.warn(check, "requests leave this machine over plain HTTP, so others can read them, and a damaged listing or error reply goes unnoticed",
			"use an https endpoint; AWS_CA_BUNDLE names a private certificate authority")
	}
}
