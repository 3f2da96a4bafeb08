package spill

import (
	"bytes"
	"context"
	"io"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/spool"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/bom"
	"github.com/pannier/pannier/internal/text/redact"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/store"
)

// Save stores text of any length up to the limit under a session's namespace,
// in bounded memory. The same text in the same namespace gives the same locator
// and is not uploaded again; if it is damaged, Save repairs it.
//
// The text is stored exactly, with two exceptions: text that starts with a
// UTF-16 byte order mark is converted to UTF-8, and [Limits.Redact] masks secrets.
//
// Nothing is published unless text is read to its end. If reading it fails, the
// error is SPILL_BAD_REQUEST and wraps the cause. Cancellation is noticed
// between reads, so a source that can block should end with ctx too.
func (s *Store) Save(ctx context.Context, ns string, text io.Reader) (Ref, error) {
	if err := checkNamespace(ns); err != nil {
		return Ref{}, err
	}
	text, _ = s.prepare(text)
	return s.saveExactly(ctx, ns, text)
}

// prepare returns the text that is to be stored for an output, and whether it is
// converted from UTF-16.
func (s *Store) prepare(output io.Reader) (text io.Reader, converted bool) {
	start, err := io.ReadAll(io.LimitReader(output, 2))
	if err != nil {
		output = failedReader{err}
	}
	text = io.MultiReader(bytes.NewReader(start), output)
	if converted = bom.IsUTF16(start); converted {
		text = bom.Reader(text)
	}
	if s.limits.Redact {
		text = redact.NewReader(text)
	}
	return text, converted
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

func (s *Store) saveExactly(ctx context.Context, ns string, text io.Reader) (Ref, error) {
	sp := s.newSpool()
	defer sp.Close()
	ref, err := encode(ctx, sp, ns, text, s.limits.MaxBytes)
	if err == nil {
		err = s.upload(ctx, ref.Locator, sp)
	}
	if err != nil {
		return Ref{}, err
	}
	return ref, nil
}

// upload publishes the object in a spool.
func (s *Store) upload(ctx context.Context, loc Locator, sp *spool.Spool) error {
	ns, id, err := loc.split()
	if err != nil {
		return err
	}
	return s.publish(ctx, ns, id, objects.Content{
		Base:  s.tenant.Spill(ns, id),
		Check: spillfile.Check,
		Write: func(_ context.Context, put objects.Put) error { return put(bodyOf(sp)) },
	})
}

// publish makes sure that a session holds a text, and remembers that it does.
func (s *Store) publish(ctx context.Context, ns string, id layout.Digest, content objects.Content) error {
	err := s.objects.Publish(ctx, content)
	if err == nil {
		s.inventoryOf(ns).add(id)
	}
	return err
}

// encode writes text to dst in the stored format.
func encode(ctx context.Context, dst io.Writer, ns string, text io.Reader, limit int64) (Ref, error) {
	w := spillfile.NewWriter(dst, ns)
	defer w.Abort()
	var size int64
	lastLineOpen := false
	// Not io.ReadFull: it would pass a source's own io.ErrUnexpectedEOF, such as
	// a cut upload's, for the end of the text.
	for end := false; !end; {
		space := w.Space()
		n, err := text.Read(space)
		end = err == io.EOF
		switch size += int64(n); {
		case ctx.Err() != nil:
			return Ref{}, ctx.Err()
		case size > limit:
			return Ref{}, spillfile.TooLarge(limit)
		case err != nil && !end:
			return Ref{}, sourceFailed(err)
		case n > 0:
			lastLineOpen = space[n-1] != '\n'
		}
		if err := w.Commit(n); err != nil {
			return Ref{}, err
		}
	}
	index, err := w.Finish()
	if err != nil {
		return Ref{}, err
	}
	return newRef(ns, index, lastLineOpen), nil
}

func newRef(ns string, index *spillfile.Index, lastLineOpen bool) Ref {
	ref := Ref{Locator: newLocator(ns, index.ID()), Bytes: index.Size(), Lines: index.NewlinesBefore(index.Chunks())}
	if lastLineOpen {
		ref.Lines++
	}
	return ref
}

func sourceFailed(err error) error {
	if errcode.Of(err) != "" {
		return err
	}
	return errcode.Wrap(errcode.SpillBadRequest, err, "the text could not be read to its end, so none of it was kept")
}

// newSpool returns a spool that holds an object until it is complete. A spill's key
// is known only at its end, and a server may lock a key for as long as its upload takes.
func (s *Store) newSpool() *spool.Spool {
	return spool.New(spool.Config{
		InMemory: 1 << 20, Dir: s.tempDir, Prefix: "pannier-spool-",
		Failure: "the spill could not be written to this node's temp folder; free some space there, or point TMPDIR elsewhere",
	})
}

func bodyOf(sp *spool.Spool) store.Body {
	if memory, ok := sp.Memory(); ok {
		return store.BytesBody(memory)
	}
	return store.NewBody(sp.Reader(), sp.Size())
}
