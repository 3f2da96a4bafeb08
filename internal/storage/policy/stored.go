package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/text/bom"
	"github.com/pannier/pannier/store"
)

const maxSize = 256 << 10

// ErrMalformed is among the causes of the error for a policy that was read but
// cannot be understood.
var ErrMalformed = errors.New("malformed policy")

// A document is the content of policy.json.
type document struct {
	Policy
	// Lengthened is when an age may last have been lengthened, which makes writers
	// copy what they use (see [Terms.Young]). If it is left out, it is the time of
	// the object. It keeps each new customer's age from causing such copies.
	Lengthened time.Time `json:"lengthened,omitzero"`
}

// Load returns the stored policy, or [store.ErrNotFound] if there is none.
func Load(ctx context.Context, b store.Backend) (Policy, error) {
	doc, err := readTwice(ctx, b)
	return doc.Policy, err
}

// readTwice is the read that comes before a delete or a promise. No checksum
// covers the policy, and one flipped bit turns 30 days into 10.
func readTwice(ctx context.Context, b store.Backend) (document, error) {
	first, err := read(ctx, b)
	if err != nil {
		return document{}, err
	}
	second, err := read(ctx, b)
	if err == nil && !first.Equal(second.Policy) {
		// The policy may have been set between the two, which must not fail a write.
		first = second
		if second, err = read(ctx, b); err == nil && !first.Equal(second.Policy) {
			err = errcode.New(errcode.StoreUnavailable, "the retention policy changed while it was read; try again")
		}
	}
	return second, err
}

// read returns the stored policy, with one request.
func read(ctx context.Context, b store.Backend) (document, error) {
	r, info, err := b.Get(ctx, layout.PolicyKey, store.Range{})
	if err != nil {
		return document{}, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, maxSize))
	if err != nil {
		return document{}, err
	}
	doc, err := parse(data)
	if err != nil {
		return document{}, errcode.Wrap(errcode.StoreMisconfigured, fmt.Errorf("%w: %w", ErrMalformed, err),
			"the stored retention policy cannot be understood; store it again with `pannier retention set`")
	}
	doc.Lengthened = cmp.Or(doc.Lengthened, info.Modified)
	return doc, nil
}

// missingDays stands for an age that the JSON leaves out. It fails the check,
// because a misspelt field must not read as "for ever".
const missingDays = -1

func parse(data []byte) (document, error) {
	doc := document{Policy: Policy{AttachmentDays: missingDays, SpillDays: missingDays}}
	// Operators may write this file in an editor that adds a byte order mark.
	if err := json.Unmarshal(bom.Bytes(data), &doc); err != nil {
		return doc, err
	}
	if doc.Check() != nil {
		return doc, errors.New("an attachmentDays or spillDays is missing or out of range, or the tenants are not valid")
	}
	return doc, nil
}

// UnmarshalJSON leaves an age that is missing out of range.
func (a *Ages) UnmarshalJSON(data []byte) error {
	type fields Ages
	*a = Ages{missingDays, missingDays}
	return json.Unmarshal(data, (*fields)(a))
}

// Save stores a policy, unless it is stored already. It replaces one that is
// malformed, and changes nothing if the store cannot be read.
func Save(ctx context.Context, b store.Backend, p Policy) error {
	if err := p.Check(); err != nil {
		return err
	}
	doc := document{Policy: p}
	switch old, err := read(ctx, b); {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, ErrMalformed):
	case err != nil || old.Equal(p):
		return err
	case len(p.Tenants) > 0 && !p.LongerThan(old.Policy):
		doc.Lengthened = old.Lengthened.UTC()
	}
	data, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	return b.Replace(ctx, layout.PolicyKey, store.BytesBody(data))
}
