package simulation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"strings"
	"sync"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

const session = "session"

// A sample is an attachment or a spill, and the calls that a host makes on it.
type sample struct {
	base  string
	data  []byte
	write func(context.Context, *pannier.Pannier) error
	keep  func(context.Context, *pannier.Pannier) error
	read  func(ctx context.Context, p *pannier.Pannier, renewing bool) ([]byte, error)
	renew func(context.Context, *pannier.Pannier)
	erase func(context.Context, *pannier.Pannier) (store.Tally, error)
}

// samples must first be called outside a run: the codecs that it starts hold
// channels, which would otherwise belong to that run's fake clock.
var samples = sync.OnceValue(func() []sample {
	return []sample{
		imageSample(1),
		textSample("one short line\n"),
		imageSample(2),
		// Two chunks, so that an object can go between the requests of one read.
		textSample(strings.Repeat("a long log\n", spillfile.ChunkSize/10)),
	}
})

func imageSample(seed uint64) sample {
	data := testimage.PNG(4, 4, seed)
	inputs := []admission.Input{{Data: data}}
	ref := ok(ok(pannier.New(&memstore.Backend{}, pannier.Options{})).Attachments().Admit(context.Background(), inputs))[0]
	return sample{
		base: layout.Tenant("default").Attachment(sha256.Sum256(data)), data: data,
		write: func(ctx context.Context, p *pannier.Pannier) error {
			_, err := p.Attachments().Admit(ctx, inputs)
			return err
		},
		keep: func(ctx context.Context, p *pannier.Pannier) error {
			return p.Attachments().Keep(ctx, attachment.Ref{ID: ref.ID})
		},
		renew: func(ctx context.Context, p *pannier.Pannier) { p.Attachments().Renew(ctx, ref.ID) },
		erase: func(ctx context.Context, p *pannier.Pannier) (store.Tally, error) {
			return p.Attachments().Erase(ctx, ref.ID)
		},
		read: func(ctx context.Context, p *pannier.Pannier, renewing bool) ([]byte, error) {
			s := p.Attachments()
			content, err := s.Open(ctx, ref)
			if err != nil {
				return nil, err
			}
			return io.ReadAll(content.Reader())
		},
	}
}

func textSample(text string) sample {
	scope, scratch := ok(spill.NewScope(session)), &memstore.Backend{}
	spills := ok(pannier.New(scratch, pannier.Options{})).Spills()
	loc := ok(spills.Save(context.Background(), session, strings.NewReader(text))).Locator
	read := func(ctx context.Context, s *spill.Store) ([]byte, error) {
		r, err := s.Read(ctx, scope, loc)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		var b bytes.Buffer
		b.Grow(len(text) + bytes.MinRead)
		_, err = b.ReadFrom(r)
		return b.Bytes(), err
	}
	return sample{
		base: scratch.Keys()[0], data: ok(read(context.Background(), spills)),
		write: func(ctx context.Context, p *pannier.Pannier) error {
			_, err := p.Spills().Save(ctx, session, strings.NewReader(text))
			return err
		},
		keep:  func(ctx context.Context, p *pannier.Pannier) error { return p.Spills().Keep(ctx, scope, loc) },
		renew: func(ctx context.Context, p *pannier.Pannier) { p.Spills().Renew(ctx, scope, loc) },
		erase: func(ctx context.Context, p *pannier.Pannier) (store.Tally, error) {
			return p.Spills().Erase(ctx, scope, loc)
		},
		read: func(ctx context.Context, p *pannier.Pannier, renewing bool) ([]byte, error) {
			if renewing {
				return read(ctx, p.Spills())
			}
			return read(ctx, p.Spills())
		},
	}
}

func ok[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
