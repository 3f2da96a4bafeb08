package message_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"runtime"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

// tenImages returns a history of ten images of a megabyte each.
func tenImages(w *world) (history []message.Entry) {
	for i := range 10 {
		history = append(history, w.user("Look:", padded(testimage.JPEG(64, 64, uint64(i)), 1<<20)))
	}
	return history
}

func TestAWarmTurnCopiesNoImage(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	p.KeepMetadata = true // and so the padding
	history := tenImages(w)
	w.request(p, history...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := w.request(p, history...).WriteTo(&fullDisk{room: 1 << 30})
	must(t, err)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
		t.Errorf("a warm turn allocated %d bytes", allocated)
	}
}

// BenchmarkTurn compares a warm turn with encoding the same ten images by hand,
// which is what a host pays even if it keeps their bytes in memory.
func BenchmarkTurn(b *testing.B) {
	w, p := newWorld(b), preset(b, "anthropic")
	p.KeepMetadata = true // and so the padding
	history := tenImages(w)
	sent := blocks(w.request(p, history...))
	b.Run("by hand", func(b *testing.B) {
		var images [][]byte
		for _, block := range sent {
			images = append(images, block.Bytes())
		}
		for b.Loop() {
			var list []string
			for _, data := range images {
				list = append(list, base64.StdEncoding.EncodeToString(data))
			}
			must(b, json.NewEncoder(io.Discard).Encode(list))
		}
	})
	b.Run("Encode", func(b *testing.B) {
		for b.Loop() {
			w.request(p, history...).Encode()
		}
	})
	b.Run("WriteTo", func(b *testing.B) {
		for b.Loop() {
			_, err := w.request(p, history...).WriteTo(&fullDisk{room: 1 << 30})
			must(b, err)
		}
	})
}
