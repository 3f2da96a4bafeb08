package remote

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"net/http"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// minimumSizeHeader comes with a bucket's rules. AWS resets it if a PUT leaves it out.
const minimumSizeHeader = "X-Amz-Transition-Default-Minimum-Object-Size"

// Rules implements [store.RuleKeeper].
func (b *Backend) Rules(ctx context.Context) ([]store.Rule, error) {
	doc, _, err := b.loadRules(ctx)
	if err != nil {
		return nil, err
	}
	return doc.reaching(b.prefix), nil
}

// SetRules implements [store.RuleKeeper].
func (b *Backend) SetRules(ctx context.Context, days map[string]int) error {
	wanted := make(map[string]int, len(days))
	for prefix, n := range days {
		if err := store.CheckPrefix(prefix); err != nil {
			return err
		}
		if n < 0 {
			return errcode.New(errcode.StoreMisconfigured, "a bucket rule's days must not be negative")
		}
		wanted[b.prefix+prefix] = n
	}
	// The configuration cannot be written on a condition, and AWS takes a moment
	// to show a new one. So it is read back until it holds what was asked.
	const writes = 6
	for written := 0; ; written++ {
		doc, minimumSize, err := b.loadRules(ctx)
		if err != nil || doc.has(wanted) {
			return err
		}
		if doc.otherSchema() {
			return rulesRefused(nil)
		}
		if written == writes {
			return errcode.New(errcode.StoreUnavailable,
				"the bucket does not show the lifecycle rules it was given; try again, or leave expiry to `pannier sweep`")
		}
		if err := b.storeRules(ctx, doc.with(wanted), minimumSize); err != nil {
			return err
		}
		pause := time.Duration(written) * time.Second
		if doc.servesAnotherStore(b.prefix) {
			// That store's command may have read the rules before this write, and be about to undo it.
			pause += time.Second
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Versioned implements [store.RuleKeeper].
func (b *Backend) Versioned(ctx context.Context) (bool, error) {
	var versioning struct{ Status string } // empty if it was never on
	err := b.retry.do(ctx, func(w *watchdog) error {
		s, err := b.driver.Setting(w.ctx, http.MethodGet, "versioning", Setting{})
		switch {
		case unsupported(err):
			return nil
		case err == nil && len(s.XML) > 0:
			return xml.Unmarshal(s.XML, &versioning)
		}
		return explainDenial(err, "s3:GetBucketVersioning")
	})
	return versioning.Status == "Enabled" || versioning.Status == "Suspended", err
}

func (b *Backend) loadRules(ctx context.Context) (doc ruleDocument, minimumSize string, err error) {
	var s Setting
	err = b.retry.do(ctx, func(w *watchdog) (err error) {
		if s, err = b.driver.Setting(w.ctx, http.MethodGet, "lifecycle", Setting{}); unsupported(err) || hasNoRules(err) {
			s, err = Setting{XML: []byte(noRules)}, nil
		}
		return explainDenial(err, "s3:GetLifecycleConfiguration")
	})
	if err != nil {
		return doc, "", err
	}
	if doc, err = parseRules(s.XML); err != nil {
		return doc, "", errcode.Wrap(errcode.StoreMisconfigured, err,
			"the bucket's lifecycle rules cannot be understood; check the endpoint, and the rules themselves")
	}
	return doc, s.Header.Get(minimumSizeHeader), nil
}

// storeRules replaces the bucket's lifecycle configuration, or deletes it if text is nil.
func (b *Backend) storeRules(ctx context.Context, text []byte, minimumSize string) error {
	method, header := http.MethodDelete, http.Header{}
	if text != nil {
		method = http.MethodPut
		sum := md5.Sum(text) // the one checksum that every server knows
		header.Set("Content-MD5", base64.StdEncoding.EncodeToString(sum[:]))
		header.Set("Content-Type", "application/xml")
		if minimumSize != "" {
			header.Set(minimumSizeHeader, minimumSize)
		}
	}
	return b.retry.do(ctx, func(w *watchdog) error {
		_, err := b.driver.Setting(w.ctx, method, "lifecycle", Setting{text, header})
		if unsupported(err) || refusal(err).is("MalformedXML", "MalformedLifecycleConfiguration", "InvalidRequest", "InvalidArgument") {
			return rulesRefused(err)
		}
		return explainDenial(err, "s3:PutLifecycleConfiguration")
	})
}

func rulesRefused(cause error) error {
	return errcode.Wrap(errcode.StoreMisconfigured, cause, "the server does not take these lifecycle rules; leave expiry to `pannier sweep`")
}

// hasNoRules reports whether err is a server's way to say that the bucket has no
// rules. Garage's way is an empty 404. Any other 404 may be a proxy's page, and
// taking that for no rules would wipe out the real ones at the next write.
func hasNoRules(err error) bool {
	r := refusal(err)
	return r.is("NoSuchLifecycleConfiguration", "NoSuchLifecycle") || r.Status == http.StatusNotFound && r.NoBody
}

func unsupported(err error) bool {
	r := refusal(err)
	return r.notImplemented() || r.Status == http.StatusMethodNotAllowed
}

// explainDenial names the permission, as credentials that serve for objects often lack it.
func explainDenial(err error, permission string) error {
	if refusal(err).is("AccessDenied") {
		return errcode.Wrap(errcode.StoreDenied, err, "the store refused the request; the credentials need %s on the bucket", permission)
	}
	return err
}
