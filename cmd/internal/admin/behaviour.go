package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	consistencyFix  = "use a server that is consistent after a write, and remove any cache or lagging replica in front of it"
	transparencyFix = "point the endpoint at the S3 server itself, or stop the proxy in front of it from changing requests and replies"

	// A clock's error shortens the time for which content is sure to stay. A
	// minute shows that it is not synchronised; at 15 minutes S3 refuses requests.
	warnSkew = time.Minute
	failSkew = 15 * time.Minute
)

// checkListAfterWrite lists as a writer does, by a prefix that ends inside a name.
func (d *doctor) checkListAfterWrite(ctx context.Context) Finding {
	if len(d.probes) == 0 || d.listErr != nil {
		return skipped("it needs the rights to create and to list")
	}
	for _, p := range d.probes {
		key, _ := layout.Parse(p.key)
		info, err := d.first(ctx, key.Base)
		if err != nil {
			return d.requestFailed("listing "+key.Base+" failed", listingAction, err)
		}
		if info.Key != p.key {
			return misconfigured("a new object is not listed, so readers can miss copies and writers can miss a sweeper's marker", consistencyFix)
		}
	}
	return passed("a new object is listed at once")
}

func (d *doctor) checkCondition(ctx context.Context) Finding {
	const fix = "Pannier stays correct, because racing writers store the same content; to keep a node from overwriting, use a server that honours If-None-Match"
	if len(d.probes) == 0 {
		return skipped(noProbe)
	}
	switch err := d.create(ctx, d.probes[0]); {
	case errors.Is(err, store.ErrExists):
		return passed("a write to a key that is taken is refused")
	case err != nil:
		return d.requestFailed("writing to a key that is taken failed, as it will when two nodes race", "s3:PutObject on keys that exist", err)
	case d.bucket != nil && d.bucket.RejectedCondition():
		return warning("the server rejects If-None-Match, so writes go without it", fix)
	default:
		return warning("the server ignores If-None-Match, and replaces the object", fix)
	}
}

// checkChecksums sends one wrong checksum at a time, to learn which of them the
// server enforces.
func (d *doctor) checkChecksums(ctx context.Context) Finding {
	if d.bucket == nil {
		return skipped("a folder has no upload to check")
	}
	if len(d.probes) == 0 {
		return skipped(noProbe)
	}
	md5, md5Err := d.refusesSpoiled(ctx, func(sums *store.Checksums) { sums.MD5[0]++ })
	sha256, sha256Err := d.refusesSpoiled(ctx, func(sums *store.Checksums) { sums.SHA256[0]++ })
	switch err := cmp.Or(md5Err, sha256Err); {
	case err != nil:
		return warning("an upload with a wrong checksum failed for another reason: "+err.Error(),
			"run doctor again with credentials that may write keys of the form *.gone-*")
	case md5 && sha256:
		return passed("the server enforces Content-MD5 and the signed SHA-256")
	case md5:
		return passed("the server enforces Content-MD5, which is enough, but not the signed SHA-256")
	case sha256:
		return passed("the server enforces the signed SHA-256, which is enough, but not Content-MD5")
	default:
		return warning("the server stores an upload that does not match its checksums, so damage on the way shows only when it is read",
			"use TLS and run `pannier verify` regularly, or use a server that enforces Content-MD5")
	}
}

// refusesSpoiled reports whether the server refuses an upload whose checksums spoil has changed.
func (d *doctor) refusesSpoiled(ctx context.Context, spoil func(*store.Checksums)) (refused bool, err error) {
	p := d.newProbe(layout.Attachments)
	body := store.BytesBody(p.data)
	sums, _ := body.Checksums() // bytes in memory can always be read
	spoil(&sums)
	err = d.write(ctx, p.key, func(ctx context.Context) (bool, error) {
		refused, err = d.bucket.RefusesChecksums(ctx, p.key, body, sums)
		return err == nil && !refused, err
	})
	return refused, err
}

// checkRanges tries the two kinds of range that a spill is read with.
func (d *doctor) checkRanges(ctx context.Context) Finding {
	if !d.canRead {
		return skipped(noReadable)
	}
	p := d.probes[0]
	for _, r := range []store.Range{{Offset: 7, Length: 20}, {Offset: -20}} {
		data, err := d.read(ctx, p.key, r)
		honoured := true
		if err == nil && d.bucket != nil {
			honoured, err = d.bucket.HonoursRange(ctx, p.key, r)
		}
		switch offset, length := r.Within(int64(len(p.data))); {
		case err != nil:
			return d.requestFailed("reading part of an object failed", "", err)
		case !bytes.Equal(data, p.data[offset:offset+length]):
			return misconfigured("a range came back with the wrong bytes, so long spills will read as damaged", transparencyFix)
		case !honoured:
			return warning("the server sends the whole object for a range, so one page can cost the download of a whole spill", transparencyFix)
		}
	}
	return passed("ranges and suffixes are honoured")
}

// checkClock compares this clock with the one that ages are counted from.
func (d *doctor) checkClock(ctx context.Context) Finding {
	const fix = "keep the clocks of this machine and of the store right, with NTP"
	if !d.canRead {
		return skipped(noReadable)
	}
	// checkCondition may have overwritten the first probe, so take the last.
	p := d.probes[len(d.probes)-1]
	info, err := d.backend.Stat(ctx, p.key)
	if err != nil {
		return d.requestFailed("reading an object's age failed", "s3:GetObject", err)
	}
	// The stamp is cut to the second, and was made at some time during the write.
	skew, direction := info.Modified.Sub(p.acked), "behind"
	if skew <= 0 {
		skew, direction = max(0, p.sent.Sub(info.Modified)-time.Second), "ahead of"
	}
	detail := fmt.Sprintf("this machine's clock is %v %s the store's, and misjudges ages by as much", skew.Round(time.Second), direction)
	switch {
	case skew >= failSkew:
		return misconfigured(detail, fix)
	case skew >= warnSkew:
		return warning(detail, fix)
	default:
		return passed("this machine and the store agree to within %v", skew.Truncate(time.Second)+time.Second)
	}
}
