package spillfile

import (
	"bytes"
	"encoding/hex"
	"errors"
	"testing"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testtext"
)

func encode(t testing.TB, text []byte) ([]byte, *Index) {
	var object bytes.Buffer
	if _, err := Write(t.Context(), &object, "ns", bytes.NewReader(text), MaxSize); err != nil {
		t.Fatal(err)
	}
	x, err := parseIndex(object.Bytes(), int64(object.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return object.Bytes(), x
}

func FuzzParseIndex(f *testing.F) {
	for _, text := range [][]byte{nil, []byte("one\ntwo"), bytes.Repeat([]byte("line\n"), ChunkSize/2)} {
		object, _ := encode(f, text)
		f.Add(object)
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		x, err := parseIndex(object, int64(len(object)))
		if err != nil {
			if !errors.Is(err, objects.ErrDamaged) {
				t.Fatal(err)
			}
			return
		}
		if !bytes.HasSuffix(object, x.marshal()) {
			t.Fatal("two spellings of one index")
		}
		// Under the name that its index asks for, only the frames can be wrong.
		var b memstore.Backend
		key := layout.Tenant("default").Spill(x.NS, x.ID())
		b.Set(key, object)
		if err := Check(t.Context(), &b, key); err != nil && !errors.Is(err, objects.ErrDamaged) {
			t.Fatal(err)
		}
	})
}

func TestIndexLongerThanTheFirstRead(t *testing.T) {
	object, one := encode(t, testtext.Log(2*ChunkSize, 1)[:ChunkSize])
	frame := object[:one.frameStart(1)]
	// Only the first frame is read, so the others need only take up room.
	x := &Index{NS: "ns"}
	x.add(one.chunks[0].entry, len(frame))
	for range maxChunks - 1 {
		x.add(one.chunks[0].entry, 1)
	}
	var b memstore.Backend
	key := layout.Tenant("default").Spill("ns", x.ID())
	b.Set(key, append(append(bytes.Clone(frame), make([]byte, maxChunks-1)...), x.marshal()...))

	o, err := Open(t.Context(), &b, key)
	if err != nil || o.Size() != MaxSize || b.TakeCounts().Get != 2 {
		t.Fatalf("got %v", err)
	}
	read := 0
	if err := o.Each(t.Context(), 0, 1, nil, func(c Chunk) error { read += len(c.Text); return nil }); err != nil || read != ChunkSize {
		t.Errorf("got %d bytes and %v", read, err)
	}
}

func TestFrameThatExpandsTooFarIsDamage(t *testing.T) {
	_, x := encode(t, []byte("small"))
	bomb := encoder().EncodeAll(make([]byte, 64<<20), nil)
	if _, err := x.decode(0, bomb); !errors.Is(err, objects.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestTextWithoutRepeatsIsStillCompressed(t *testing.T) {
	text := hex.AppendEncode(nil, testtext.Noise(50_000, 1))
	if object, _ := encode(t, text); len(object) > len(text)*6/10 {
		t.Errorf("%d bytes became %d", len(text), len(object))
	}
}
