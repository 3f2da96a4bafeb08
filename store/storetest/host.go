package storetest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// A node shares nothing with other nodes but the backend, and uses only the
// host interfaces.
type node struct {
	t           *testing.T
	attachments pannier.AttachmentStore
	spills      pannier.SpillStore
	scope       spill.Scope
}

func newNode(t *testing.T, b store.Backend, o pannier.Options) node {
	t.Helper()
	p, err := pannier.New(b, o)
	must(t, err)
	scope, err := spill.NewScope("session")
	must(t, err)
	return node{t, p.Attachments(), p.Spills(), scope}
}

// An item is an attachment or a spill, for tests that treat them alike.
type item struct {
	prefix             string
	data               []byte
	put                func(node) error
	read               func(node) ([]byte, error)
	keep               func(node) error
	notFound, mismatch errcode.Code
}

func newItems(t *testing.T, b store.Backend, seed uint64) []item {
	t.Helper()
	image, text := testimage.PNG(64, 48, seed), testtext.Log(600_000, seed)
	first := newNode(t, b, pannier.Options{})
	refs, err := first.attachments.Admit(t.Context(), []admission.Input{{Data: image}})
	must(t, err)
	saved, err := first.spills.Save(t.Context(), "session", bytes.NewReader(text))
	must(t, err)
	return []item{{
		prefix: "v1/attachments/", data: image, notFound: errcode.AttachmentNotFound, mismatch: errcode.AttachmentDigestMismatch,
		put: func(n node) error {
			_, err := n.attachments.Admit(n.t.Context(), []admission.Input{{Data: image}})
			return err
		},
		read: func(n node) ([]byte, error) {
			content, err := n.attachments.Open(n.t.Context(), refs[0])
			return content.Bytes(), err
		},
		keep: func(n node) error { return n.attachments.Keep(n.t.Context(), refs...) },
	}, {
		prefix: "v1/spills/", data: text, notFound: errcode.SpillNotFound, mismatch: errcode.SpillDigestMismatch,
		put: func(n node) error {
			_, err := n.spills.Save(n.t.Context(), "session", bytes.NewReader(text))
			return err
		},
		read: func(n node) ([]byte, error) { return n.readSpill(n.scope, saved.Locator) },
		keep: func(n node) error { return n.spills.Keep(n.t.Context(), n.scope, saved.Locator) },
	}}
}

func (n node) readSpill(as spill.Scope, loc spill.Locator) ([]byte, error) {
	r, err := n.spills.Read(n.t.Context(), as, loc)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (it item) mustRead(t *testing.T, b store.Backend) {
	t.Helper()
	if got, err := it.read(newNode(t, b, pannier.Options{})); err != nil || !bytes.Equal(got, it.data) {
		t.Fatalf("%s: got %d bytes and %v, want the %d that were stored", it.prefix, len(got), err, len(it.data))
	}
}

func attachmentsCrossNodes(t *testing.T, b store.Backend) {
	ctx := t.Context()
	writer, reader := newNode(t, b, pannier.Options{}), newNode(t, b, pannier.Options{})
	png := admission.Input{Data: testimage.PNG(30, 20, 1)}
	inputs := []admission.Input{png, {Data: testimage.JPEG(31, 21, 2)}, {Data: testimage.GIF(32, 22, 3, 3)}, {Data: testimage.WebP(33, 23, 4)}, png}

	cut := admission.Input{Data: png.Data[:len(png.Data)-20]}
	if refs, err := writer.attachments.Admit(ctx, append(slices.Clone(inputs), cut)); refs != nil || !errors.Is(err, errcode.AttachmentInvalidImage) {
		t.Errorf("a batch with a cut image: got %v, %v", refs, err)
	}
	if written := keys(t, b, ""); len(written) != 0 {
		t.Fatalf("a refused batch wrote %q", written)
	}

	refs, err := writer.attachments.Admit(ctx, inputs)
	must(t, err)
	for i, mediaType := range []string{admission.PNG, admission.JPEG, admission.GIF, admission.WebP, admission.PNG} {
		want := attachment.Ref{ID: refs[i].ID, MediaType: mediaType, Bytes: int64(len(inputs[i].Data)), Width: 30 + i%4, Height: 20 + i%4}
		content, err := reader.attachments.Open(ctx, refs[i])
		if refs[i] != want || err != nil || !bytes.Equal(content.Bytes(), inputs[i].Data) {
			t.Errorf("item %d: got %+v and %v, want %+v and its bytes", i, refs[i], err, want)
		}
	}
	again, err := reader.attachments.Admit(ctx, inputs)
	must(t, err)
	if stored := keys(t, b, ""); !slices.Equal(again, refs) || len(stored) != 4 {
		t.Errorf("admitting again gave %v and left %q", again, stored)
	}
}

func spillsCrossNodes(t *testing.T, b store.Backend) {
	writer, reader := newNode(t, b, pannier.Options{}), newNode(t, b, pannier.Options{})
	child, err := reader.scope.Fork("child")
	must(t, err)
	stranger, err := spill.NewScope("Session")
	must(t, err)
	for _, text := range [][]byte{nil, []byte("a\x00b\xff"), testtext.Log(1<<20, 1)[:512<<10], testtext.Noise(3<<20+1, 1)} {
		ref, err := writer.spills.Save(t.Context(), "session", bytes.NewReader(text))
		must(t, err)
		if got, err := reader.readSpill(child, ref.Locator); err != nil || !bytes.Equal(got, text) || ref.Bytes != int64(len(text)) {
			t.Errorf("%+v: got %d bytes and %v", ref, len(got), err)
		}
		for _, c := range []struct {
			as   spill.Scope
			loc  spill.Locator
			want errcode.Code
		}{
			{stranger, ref.Locator, errcode.SpillForbidden},
			{spill.Scope{}, ref.Locator, errcode.SpillForbidden},
			{child, ref.Locator + "0", errcode.SpillBadLocator},
			{child, spill.Locator("spill://child/" + strings.Repeat("0", 64)), errcode.SpillNotFound},
		} {
			if _, err := reader.readSpill(c.as, c.loc); !errors.Is(err, c.want) {
				t.Errorf("%s as %q: got %v, want %s", c.loc, c.as.Session(), err, c.want)
			}
		}
	}
}

func (s Suite) racingNodes(t *testing.T, b store.Backend) {
	for _, it := range newItems(t, b, 1) {
		base := keys(t, b, it.prefix)
		must(t, b.Delete(t.Context(), base[0]))
		nodes := make([]node, s.Racers)
		for i := range nodes {
			nodes[i] = newNode(t, b, pannier.Options{})
		}
		must(t, errors.Join(race(len(nodes), func(i int) error { return it.put(nodes[i]) })...))
		if got := keys(t, b, it.prefix); !slices.Equal(got, base) {
			t.Errorf("got %q, want %q", got, base)
		}
		it.mustRead(t, b)
	}
}

func damageIsCaughtAndRepaired(t *testing.T, b store.Backend) {
	ctx := t.Context()
	var others [][]byte
	for _, it := range newItems(t, b, 2) {
		key := keys(t, b, it.prefix)[0]
		data, _ := get(t, b, key, store.Range{})
		others = append(others, data)
		must(t, b.Delete(ctx, key))
	}
	for i, it := range newItems(t, b, 1) {
		base := keys(t, b, it.prefix)[0]
		sound, _ := get(t, b, base, store.Range{})
		flipped := bytes.Clone(sound)
		flipped[len(flipped)/2] ^= 4
		for name, damaged := range map[string][]byte{
			"a flipped bit": flipped, "a cut file": sound[:len(sound)-1], "an empty file": nil, "another's bytes": others[i],
		} {
			for _, key := range keys(t, b, base) {
				must(t, b.Delete(ctx, key))
			}
			create(t, b, base, damaged)
			n := newNode(t, b, pannier.Options{})
			if got, err := it.read(n); !errors.Is(err, it.mismatch) || !bytes.HasPrefix(it.data, got) {
				t.Fatalf("%s: got %v; only sound bytes: %t", name, err, bytes.HasPrefix(it.data, got))
			}
			must(t, it.put(n))
			it.mustRead(t, b)
		}
	}
}

func keepRenewsByCopy(t *testing.T, b store.Backend) {
	for _, it := range newItems(t, b, 1) {
		for _, day := range []struct{ number, objects int }{{7, 1}, {8, 2}} {
			later := func() time.Time { return time.Now().Add(time.Duration(day.number) * 24 * time.Hour) }
			must(t, it.keep(newNode(t, b, pannier.Options{Now: later})))
			if got := keys(t, b, it.prefix); len(got) != day.objects {
				t.Fatalf("day %d: got %q", day.number, got)
			}
		}
		stored := keys(t, b, it.prefix)
		must(t, b.Delete(t.Context(), stored[0]))
		it.mustRead(t, b)
		must(t, b.Delete(t.Context(), stored[1]))
		if err := it.keep(newNode(t, b, pannier.Options{})); !errors.Is(err, it.notFound) {
			t.Errorf("keeping what is gone: got %v", err)
		}
	}
}

func tenantsShareNothing(t *testing.T, b store.Backend) {
	other := newNode(t, b, pannier.Options{Tenant: "other"})
	for _, it := range newItems(t, b, 1) {
		if _, err := it.read(other); !errors.Is(err, it.notFound) {
			t.Errorf("another tenant read it: %v", err)
		}
		must(t, it.put(other))
		if got := keys(t, b, it.prefix); len(got) != 2 {
			t.Errorf("got %q, want an object for each tenant", got)
		}
	}
}
