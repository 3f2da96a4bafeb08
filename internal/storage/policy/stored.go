package policy

import (
	"bytes"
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

// Terms are the content of policy.json.
type Terms struct {
	Policy
	// Lengthened is when an age may last have been lengthened, after which writers copy
	// what they use (see [Terms.Young]). If the JSON leaves it out, it is the time of
	// the object. It is stored so that giving a new tenant an age causes no such copies.
	Lengthened time.Time `json:"lengthened,omitzero"`
}

// Load returns the stored policy, or [store.ErrNotFound] if there is none.
func Load(ctx context.Context, b store.Backend) (Policy, error) {
	terms, err := read(ctx, b, true)
	return terms.Policy, err
}

// read returns the stored terms. Before a delete or a promise, confirm makes it read
// them until they come twice alike: no checksum covers the policy, and one flipped
// bit turns 30 days into 10.
func read(ctx context.Context, b store.Backend, confirm bool) (Terms, error) {
	const maxReads = 5 // the policy may be set between two of them, which must not fail a write
	var previous []byte
	for i := range maxReads {
		r, info, err := b.Get(ctx, layout.PolicyKey, store.Range{})
		if err != nil {
			return Terms{}, err
		}
		data, err := io.ReadAll(io.LimitReader(r, maxSize))
		r.Close()
		if err != nil {
			return Terms{}, err
		}
		if !confirm || i > 0 && bytes.Equal(data, previous) {
			return parse(data, info.Modified)
		}
		previous = data
	}
	return Terms{}, errcode.New(errcode.StoreUnavailable, "the retention policy changed while it was read; try again")
}

// missingDays stands for an age that the JSON leaves out. It fails the check,
// because a misspelt field must not read as "for ever".
const missingDays = -1

func parse(data []byte, written time.Time) (Terms, error) {
	terms := Terms{Policy{AttachmentDays: missingDays, SpillDays: missingDays}, written}
	// Operators may write this file in an editor that adds a byte order mark.
	err := json.Unmarshal(bom.Bytes(data), &terms)
	if err == nil && terms.Check() != nil {
		err = errors.New("an attachmentDays or spillDays is missing or out of range, or the tenants are not valid")
	}
	if err != nil {
		return Terms{}, errcode.Wrap(errcode.StoreMisconfigured, fmt.Errorf("%w: %w", ErrMalformed, err),
			"the stored retention policy cannot be understood; store it again with `pannier retention set`")
	}
	return terms, nil
}

// UnmarshalJSON sets an age that the JSON leaves out to missingDays, which [Ages.Check] refuses.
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
	terms := Terms{Policy: p}
	switch old, err := read(ctx, b, true); {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, ErrMalformed):
	case err != nil || old.Equal(p):
		return err
	case len(p.Tenants) > 0 && !p.LongerThan(old.Policy):
		terms.Lengthened = old.Lengthened.UTC()
	}
	data, err := json.Marshal(terms)
	if err != nil {
		return err
	}
	return b.Replace(ctx, layout.PolicyKey, store.BytesBody(data))
}
