package remote

import (
	"context"
	"net/http"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// MaxRulesSize bounds a lifecycle configuration. S3 allows 1,000 rules.
const MaxRulesSize = 8 << 20

// A RuleConfig is a lifecycle configuration as raw XML. A PUT replaces all of a
// bucket's rules, so they must not pass through a client's types, which drop
// the elements that they do not know.
type RuleConfig struct {
	XML []byte
	// MinimumSize is x-amz-transition-default-minimum-object-size, which AWS
	// resets if a PUT leaves it out.
	MinimumSize string
}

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
		if err := b.storeRules(ctx, RuleConfig{XML: doc.with(wanted), MinimumSize: minimumSize}); err != nil {
			return err
		}
		select {
		case <-time.After(time.Duration(written) * time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Versioned implements [store.RuleKeeper].
func (b *Backend) Versioned(ctx context.Context) (bool, error) {
	var state string
	err := b.retry.do(ctx, func(w *watchdog) (err error) {
		if state, err = b.driver.GetVersioning(w.ctx); unsupported(err) {
			return nil
		}
		return explainDenial(err, "s3:GetBucketVersioning")
	})
	return state == "Enabled" || state == "Suspended", err
}

func (b *Backend) loadRules(ctx context.Context) (doc ruleDocument, minimumSize string, err error) {
	var c RuleConfig
	err = b.retry.do(ctx, func(w *watchdog) (err error) {
		if c, err = b.driver.GetRules(w.ctx); unsupported(err) || hasNoRules(err) {
			c, err = RuleConfig{XML: []byte(noRules)}, nil
		}
		return explainDenial(err, "s3:GetLifecycleConfiguration")
	})
	if err != nil {
		return doc, "", err
	}
	if doc, err = parseRules(c.XML); err != nil {
		return doc, "", errcode.Wrap(errcode.StoreMisconfigured, err,
			"the bucket's lifecycle rules cannot be understood; check the endpoint, and the rules themselves")
	}
	return doc, c.MinimumSize, nil
}

func (b *Backend) storeRules(ctx context.Context, c RuleConfig) error {
	return b.retry.do(ctx, func(w *watchdog) (err error) {
		if c.XML == nil {
			err = b.driver.DeleteRules(w.ctx)
		} else {
			err = b.driver.PutRules(w.ctx, c)
		}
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
