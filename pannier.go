// Package pannier keeps an AI agent's big bytes out of its event log: the
// images that users attach and the long output that tools produce. Both go to
// an S3 bucket or a local folder, and the log keeps only a reference.
//
// [New] wires the parts together over a backend. This package links no S3
// client; a backend comes from store/fs, store/s3, store/minio or
// store/storeurl.
//
// The build tag pannier_nopdf leaves out the PDF parser. PDFs are then still stored
// and read, but a request that must send one fails with STORE_MISCONFIGURED.
package pannier

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// AttachmentStore is the part of [attachment.Store] that a host needs to carry
// attachments, for code that should also run on a fake or a wrapper. It never gains
// methods. An implementation must be safe for concurrent use, and fail with a code of
// package errcode or with the context's error.
type AttachmentStore interface {
	// Limits returns the limits that Admit applies, with the defaults filled in.
	Limits() admission.Limits
	// Admit validates and stores the inputs, and returns their references in the same
	// order. It returns one for every input or for none, and only once all are stored.
	// The caller must not change the inputs' bytes during the call.
	Admit(ctx context.Context, inputs []admission.Input) ([]attachment.Ref, error)
	// Open returns bytes that it has verified against the reference, which the caller
	// passes as Admit returned it. What is gone is ATTACHMENT_NOT_FOUND.
	Open(ctx context.Context, ref attachment.Ref) (attachment.Content, error)
	// Keep renews attachments as if they were stored again. The caller uses it for those
	// that it still needs and does not read. If some fail, the rest are still kept, and
	// the error is an [*errcode.Partial].
	Keep(ctx context.Context, refs ...attachment.Ref) error
}

// SpillStore is the part of [spill.Store] that a host needs to carry long output, on
// the same terms as [AttachmentStore]. The caller passes the scope of the session that
// asks, and the store refuses other sessions' spills with SPILL_FORBIDDEN.
type SpillStore interface {
	// Save reads a text to its end, and returns once it is stored under the session ns.
	Save(ctx context.Context, ns string, text io.Reader) (spill.Ref, error)
	// Read streams verified bytes. The caller must close the reader, and heed its
	// errors, since damage may show only part of the way through.
	Read(ctx context.Context, as spill.Scope, loc spill.Locator) (io.ReadCloser, error)
	// Keep is as in [AttachmentStore].
	Keep(ctx context.Context, as spill.Scope, locs ...spill.Locator) error
}

var (
	_ AttachmentStore = (*attachment.Store)(nil)
	_ SpillStore      = (*spill.Store)(nil)
)

// Options set up a [Pannier]. The zero value gives the defaults.
type Options struct {
	Tenant string // "default" if empty

	AttachmentLimits admission.Limits
	SpillLimits      spill.Limits

	// CacheBytes bounds all the node's caches together: 384 MiB by default, and
	// negative for none. CacheAge is how long an entry is kept: 15 minutes.
	CacheBytes int64
	CacheAge   time.Duration

	// MessageCacheBytes is the part of CacheBytes that holds attachments ready to
	// send to a model: five twelfths by default, and negative for none.
	// Base64CacheBytes is a part of that in turn. See [history.Options].
	MessageCacheBytes int64
	Base64CacheBytes  int64

	// DecodeMemory bounds the memory that validating images may use for pixels,
	// and separately the memory that fitting them to a model may.
	DecodeMemory int64

	// DecodeLimit bounds the memory of one conversion, and LoadMemory that of the
	// originals being fetched and converted. See [history.Options].
	DecodeLimit int64
	LoadMemory  int64

	// NoRenew turns off renewal by use, for a host that must delete by a deadline.
	// Content then stays only if it is stored again or passed to Keep.
	NoRenew bool

	// TempDir holds a large spill, compressed, until it is uploaded.
	TempDir string

	Now  func() time.Time // time.Now by default
	Hook observe.Hook     // is told of requests and of the caches' hits; may be nil
}

// A Pannier is one tenant's stores in a backend. A node needs only one, and
// [Pannier.ForTenant] for other tenants. It is safe for concurrent use and needs
// no closing. Only a slow renewal outlives its call; see [Pannier.FinishRenewals].
type Pannier struct {
	attachments *attachment.Store
	spills      *spill.Store
	histories   *history.Store
}

// New returns the stores in a backend. It makes no request.
func New(backend store.Backend, o Options) (*Pannier, error) {
	if backend == nil {
		return nil, errcode.New(errcode.StoreMisconfigured, "no backend was given")
	}
	attachmentCache, spillCache, messageCache := o.cacheShares()
	attachments, err := attachment.New(backend, attachment.Options{
		Tenant: o.Tenant, Limits: o.AttachmentLimits, DecodeMemory: o.DecodeMemory, NoRenew: o.NoRenew,
		CacheBytes: attachmentCache, CacheAge: o.CacheAge, Now: o.Now, Hook: o.Hook,
	})
	if err != nil {
		return nil, err
	}
	spills, err := spill.New(backend, spill.Options{
		Tenant: o.Tenant, Limits: o.SpillLimits, TempDir: o.TempDir, NoRenew: o.NoRenew,
		CacheBytes: spillCache, CacheAge: o.CacheAge, Now: o.Now, Hook: o.Hook,
	})
	if err != nil {
		return nil, err
	}
	histories := history.New(attachments, spills, history.Options{
		DecodeMemory: o.DecodeMemory, DecodeLimit: o.DecodeLimit, LoadMemory: o.LoadMemory,
		CacheBytes: messageCache, Base64CacheBytes: o.Base64CacheBytes, CacheAge: o.CacheAge, Now: o.Now, Hook: o.Hook,
	})
	return &Pannier{attachments, spills, histories}, nil
}

// cacheShares divides CacheBytes. After the share of requests, attachments get
// six parts of the rest and spills one. An empty share is returned as -1, because
// zero would ask for a default.
func (o Options) cacheShares() (attachments, spills, messages int64) {
	total := max(cmp.Or(o.CacheBytes, 384<<20), 0)
	messages = min(max(cmp.Or(o.MessageCacheBytes, total/12*5), 0), total)
	seventh := (total - messages) / 7
	return cmp.Or(6*seventh, -1), cmp.Or(seventh, -1), cmp.Or(messages, -1)
}

// ForTenant returns another tenant's stores. It is cheap enough to call for
// each request. All tenants draw on the same memory bounds, and none sees
// another's content, stored or cached.
func (p *Pannier) ForTenant(name string) (*Pannier, error) {
	attachments, err := p.attachments.ForTenant(name)
	if err != nil {
		return nil, err
	}
	spills, err := p.spills.ForTenant(name)
	if err != nil {
		return nil, err
	}
	return &Pannier{attachments, spills, p.histories.With(attachments, spills)}, nil
}

// Attachments returns the tenant's attachment store.
func (p *Pannier) Attachments() *attachment.Store { return p.attachments }

// Spills returns the tenant's spill store.
func (p *Pannier) Spills() *spill.Store { return p.spills }

// Messages returns what turns the tenant's history into model requests.
func (p *Pannier) Messages() *message.Materializer { return message.Over(p.histories, p.attachments) }

// Histories returns what stows and restores the tenant's histories in a vendor's
// own format. It shares the caches of [Pannier.Messages].
func (p *Pannier) Histories() *history.Store { return p.histories }

// FinishRenewals waits for any tenant's renewals that went on in the background.
// A process that is about to exit may call it. If it does not, those are left for
// the next use, and nothing is half written. Its only error is ctx's.
func (p *Pannier) FinishRenewals(ctx context.Context) error {
	return cmp.Or(p.attachments.FinishRenewals(ctx), p.spills.FinishRenewals(ctx))
}
