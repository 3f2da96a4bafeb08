package message

import (
	"context"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/request/plan"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
)

// A Source returns attachments' verified bytes. [*attachment.Store] is one.
type Source interface {
	Open(ctx context.Context, ref attachment.Ref) (attachment.Content, error)
}

// Options set up a [Materializer]. The zero value gives the defaults.
type Options struct {
	// CacheBytes bounds the attachments that are kept ready to send: 128 MiB by
	// default, and negative for no cache.
	CacheBytes int64

	// Base64CacheBytes is the part of CacheBytes that holds base64, which is quick
	// to make again: a third by default, and negative for none. The rest holds
	// converted images, which are not.
	Base64CacheBytes int64

	// CacheAge is how long an entry is kept after its last use: 15 minutes by default.
	CacheAge time.Duration

	// DecodeMemory bounds the memory that all conversions together may use for
	// pixels: 512 MiB by default. Those that do not fit wait their turn, and
	// one that needs more than all of it runs alone.
	DecodeMemory int64

	// DecodeLimit, unless it is 0, is the most that one conversion may use. An
	// image is made smaller than the model allows to stay within it, and becomes
	// a note if that is not enough. Give every node the same value.
	DecodeLimit int64

	// LoadMemory, unless it is 0, bounds the originals that all requests together
	// hold while they fetch and convert them. Each counts twice its size.
	LoadMemory int64

	Now  func() time.Time // time.Now by default
	Hook observe.Hook
}

// RequestOptions are a host's choices for one request.
type RequestOptions struct {
	// NoteDamage turns an attachment that fails verification into a note, where
	// it would fail the request with ATTACHMENT_DIGEST_MISMATCH or
	// ATTACHMENT_BAD_REF. An outage is an error either way.
	NoteDamage bool `json:"noteDamage,omitempty"`

	// Scope, unless it is nil, limits the spills that the request renews to those
	// that a session may read. Set it if the history is not the host's own.
	Scope *spill.Scope `json:"-"`
}

// A Materializer builds model requests from conversations. It keeps no state
// but caches, so any node gives the same request. It is safe for concurrent use.
type Materializer plan.Planner

// NewMaterializer returns a materializer of the attachments in source, which
// may be nil for a host that has no store.
func NewMaterializer(source Source, o Options) *Materializer {
	return (*Materializer)(plan.New(source, plan.Options(o)))
}

func (m *Materializer) planner() *plan.Planner { return (*plan.Planner)(m) }

// ForTenant returns a materializer of another tenant's source. It is cheap. The
// two draw on the same memory bounds, and never share a cache entry.
func (m *Materializer) ForTenant(tenant string, source Source) *Materializer {
	return (*Materializer)(m.planner().ForTenant(tenant, source))
}

// Materialize puts each attachment in its slot, and fits the whole to the
// profile, which is copied at the start. The same conversation, profile and
// stored attachments always give the same request.
//
// An attachment that has expired, or that cannot be made to fit, becomes a
// note; [Request.Report] lists every change. Damage and outages are errors. An
// invalid profile, or text that alone passes the request's limit, is
// MESSAGE_INVALID.
//
// Every attachment that is sent is opened in the source, even if it is cached
// here. All are renewed as by [attachment.Store.Renew], also those that became
// notes; a Source without that method renews only what was opened. The
// materializer of a Pannier also renews the spills whose locators are in the
// text. A failure to renew does not fail the request.
func (m *Materializer) Materialize(ctx context.Context, c Conversation, profile Profile, o RequestOptions) (*Request, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	limits, err := profile.limits()
	if err != nil {
		return nil, err
	}
	l := layOut(c, dialects[profile.API], profile.Detail)
	outcomes, err := m.planner().Plan(ctx, plan.Request{Limits: limits, Slots: l.slots, OtherBytes: l.otherBytes(), NoteDamage: o.NoteDamage})
	if err != nil {
		return nil, err
	}
	for i, outcome := range outcomes {
		l.open[i].set(outcome)
	}
	var texts []string
	for _, e := range c.entries {
		texts = append(texts, e.Message.text...)
	}
	m.planner().RenewLocators(ctx, o.Scope, texts)
	return l.request(), nil
}
