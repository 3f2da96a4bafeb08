package simulation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// sessions are all that there are. Each may read the others' spills, as a fork may.
var sessions = []string{"a", "b", "c", "fork"}

// A sample is an attachment or a spill as one owner has it, and the calls that a host
// makes on it for that owner.
type sample struct {
	tenant  layout.Tenant
	session string // "" for an attachment of the tenant's own
	base    string
	data    []byte

	write func(context.Context, *pannier.Pannier) error
	keep  func(context.Context, *pannier.Pannier) error
	adopt func(context.Context, *pannier.Pannier) error
	read  func(context.Context, *pannier.Pannier) ([]byte, error)
	renew func(context.Context, *pannier.Pannier)
	erase func(context.Context, *pannier.Pannier) (store.Tally, error) // an attachment goes for every owner
}

func (s sample) isSpill() bool { return strings.HasPrefix(s.base, layout.Spills.Prefix()) }

// A source gives the sample of one image or text for each owner.
type source func(tenant layout.Tenant, session string) sample

// sources must first be called outside a run: the codecs that it starts hold
// channels, which would otherwise belong to that run's fake clock.
var sources = sync.OnceValue(func() []source {
	return []source{
		imageSource(1),
		textSource("one short line\n"),
		imageSource(2),
		// Two chunks, so that an object can go between the requests of one read.
		textSource(strings.Repeat("a long log\n", spillfile.ChunkSize/10)),
	}
})

func imageSource(seed uint64) source {
	data := testimage.PNG(4, 4, seed)
	inputs := []admission.Input{{Data: data}}
	ref := ok(ok(pannier.New(&memstore.Backend{}, pannier.Options{})).Attachments().Admit(context.Background(), inputs))[0]
	return func(tenant layout.Tenant, session string) sample {
		view := func(p *pannier.Pannier) *attachment.Store {
			if session == "" {
				return p.Attachments()
			}
			return ok(p.Attachments().ForSession(session))
		}
		s := sample{
			tenant: tenant, session: session, base: tenant.Attachment(sha256.Sum256(data)), data: data,
			write: func(ctx context.Context, p *pannier.Pannier) error {
				_, err := view(p).Admit(ctx, inputs)
				return err
			},
			keep: func(ctx context.Context, p *pannier.Pannier) error {
				return view(p).Keep(ctx, attachment.Ref{ID: ref.ID})
			},
			renew: func(ctx context.Context, p *pannier.Pannier) { view(p).Renew(ctx, ref.ID) },
			erase: func(ctx context.Context, p *pannier.Pannier) (store.Tally, error) { return view(p).Erase(ctx, ref.ID) },
			read: func(ctx context.Context, p *pannier.Pannier) ([]byte, error) {
				content, err := view(p).Open(ctx, ref)
				return content.Bytes(), err
			},
		}
		if session != "" {
			s.base, s.adopt = layout.SessionOwner(session).Base(s.base), adopter(session, string(ref.ID), errcode.AttachmentNotFound)
		}
		return s
	}
}

func textSource(text string) source {
	read := func(ctx context.Context, p *pannier.Pannier, as spill.Scope, loc spill.Locator) ([]byte, error) {
		r, err := p.Spills().Read(ctx, as, loc)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		var b bytes.Buffer
		b.Grow(len(text) + bytes.MinRead)
		_, err = io.Copy(&b, r)
		return b.Bytes(), err
	}
	scratch := ok(pannier.New(&memstore.Backend{}, pannier.Options{}))
	first := ok(scratch.Spills().Save(context.Background(), sessions[0], strings.NewReader(text))).Locator
	data := ok(read(context.Background(), scratch, ok(spill.NewScope(sessions[0])), first))
	id, _ := layout.ParseDigest(path.Base(string(first)))
	return func(tenant layout.Tenant, session string) sample {
		session = cmp.Or(session, "c")
		alone, family := ok(spill.NewScope(session)), ok(spill.NewScope(session, sessions...))
		own := spill.Locator(layout.Locator(session, id))
		return sample{
			tenant: tenant, session: session, base: tenant.Spill(session, id), data: data,
			write: func(ctx context.Context, p *pannier.Pannier) error {
				_, err := p.Spills().Save(ctx, session, strings.NewReader(text))
				return err
			},
			keep:  func(ctx context.Context, p *pannier.Pannier) error { return p.Spills().Keep(ctx, alone, own) },
			adopt: adopter(session, string(first), errcode.SpillNotFound),
			// A log names the session that first saved the text, whoever holds it now.
			read:  func(ctx context.Context, p *pannier.Pannier) ([]byte, error) { return read(ctx, p, family, first) },
			renew: func(ctx context.Context, p *pannier.Pannier) { p.Spills().Renew(ctx, family, first) },
			erase: func(ctx context.Context, p *pannier.Pannier) (store.Tally, error) {
				return p.Spills().Erase(ctx, alone, own)
			},
		}
	}
}

func adopter(session, document string, gone errcode.Code) func(context.Context, *pannier.Pannier) error {
	return func(ctx context.Context, p *pannier.Pannier) error {
		done, err := p.Adopt(ctx, ok(spill.NewScope(session, sessions...)), strings.NewReader(document))
		switch {
		case err == nil && len(done.Gone) > 0:
			return errcode.New(gone, "it is gone")
		case err == nil && done.Attachments+done.Spills != 1:
			return fmt.Errorf("adopted %+v", done)
		}
		return err
	}
}

func ok[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
