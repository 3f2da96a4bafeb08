package spill

import (
	"bytes"
	"context"
	"io"
	"strings"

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
// The text is stored exactly, with two exceptions: UTF-16 text with a byte order
// mark is converted to UTF-8, and [Limits.Redact] masks secrets.
//
// Nothing is published unless text is read to its end. If reading it fails, the
// error is SPILL_BAD_REQUEST and wraps the cause. Cancellation is noticed
// between reads, so a source that can block should end with ctx too.
func (s *Store) Save(ctx context.Context, ns string, text io.Reader) (Ref, error) {
	text, _ = s.prepare(text)
	return s.save(ctx, ns, text, nil)
}

// prepare returns the text that is to be stored for an output, and whether it is
// converted from UTF-16.
func (s *Store) prepare(output io.Reader) (text io.Reader, converted bool) {
	start, text, _ := peek(output, 2)
	if bom.IsUTF16(start) {
		start, text, _ = peek(text, 4<<10)
	}
	if converted = isUTF16Text(start); converted {
		text = bom.Reader(text)
	}
	if s.limits.Redact {
		text = redact.NewReader(text)
	}
	return text, converted
}

// isUTF16Text reports whether output with this start is UTF-16 with a byte order mark.
// Binary data and UTF-32 can begin with the same two bytes, and converting them would
// lose some of the rest. About 3% of random data does not convert, and text has no NULs.
func isUTF16Text(start []byte) bool {
	if !bom.IsUTF16(start) {
		return false
	}
	text := string(bom.Bytes(start))
	return 100*(strings.Count(text, "\x00")+strings.Count(text, "\uFFFD")) <= len(start)/2
}

// peek returns up to n bytes from the start of r, and a reader that gives all that r
// would have, its error included.
func peek(r io.Reader, n int64) (start []byte, whole io.Reader, err error) {
	if start, err = io.ReadAll(io.LimitReader(r, n)); err != nil {
		r = failedReader{err}
	}
	return start, io.MultiReader(bytes.NewReader(start), r), err
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// save stores a prepared text. It calls beforeUpload, unless that is nil, once it has read
// the whole text and before it makes any request.
func (s *Store) save(ctx context.Context, ns string, text io.Reader, beforeUpload func()) (Ref, error) {
	if err := checkNamespace(ns); err != nil {
		return Ref{}, err
	}
	sp := s.newSpool()
	defer sp.Close()
	written, err := spillfile.Write(ctx, sp, ns, text, s.limits.MaxBytes)
	if err != nil {
		return Ref{}, err
	}
	if beforeUpload != nil {
		beforeUpload()
	}
	err = s.publish(ctx, ns, written.ID, objects.Content{
		Base:  s.tenant.Spill(ns, written.ID),
		Check: spillfile.Check,
		Write: func(_ context.Context, put objects.Put) error { return put(bodyOf(sp)) },
	})
	if err != nil {
		return Ref{}, err
	}
	return newRef(ns, written), nil
}

// publish makes sure that a session holds a text, and remembers that it does.
func (s *Store) publish(ctx context.Context, ns string, id layout.Digest, content objects.Content) error {
	err := s.objects.Publish(ctx, content)
	if err == nil {
		s.inventoryOf(ns).add(id)
	}
	return err
}

func newRef(ns string, text spillfile.Summary) Ref {
	return Ref{Locator: newLocator(ns, text.ID), Bytes: text.Bytes, Lines: text.Lines}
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
