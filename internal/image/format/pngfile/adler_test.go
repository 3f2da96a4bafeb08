package pngfile

import (
	"bytes"
	"hash/adler32"
	"testing"

	"github.com/pannier/pannier/internal/testing/testtext"
)

func FuzzAdler(f *testing.F) {
	for _, size := range []int{0, 1, adlerBlock - 1, adlerBlock, 3*adlerBlock + 5, 6000} {
		f.Add(testtext.Noise(size, 1), uint(size/3))
		f.Add(bytes.Repeat([]byte{0xff}, size), uint(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		cut %= uint(len(data) + 1)
		if got, want := updateAdler(updateAdler(adlerStart, data[:cut]), data[cut:]), adler32.Checksum(data); got != want {
			t.Errorf("got %08x, want %08x", got, want)
		}
	})
}

func TestAdlerOfTheHighestBytesDoesNotOverflow(t *testing.T) {
	data := bytes.Repeat([]byte{0xff}, 3*adlerStretch+1)
	if got, want := updateAdler(adlerStart, data), adler32.Checksum(data); got != want {
		t.Errorf("got %08x, want %08x", got, want)
	}
}
