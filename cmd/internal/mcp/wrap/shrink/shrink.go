// Package shrink makes an MCP tool's result fit to give a model. It stores and
// fits the images, and spills whatever takes the rest over the threshold. If the
// store fails, the result is still small, and says what was not kept.
//
// It imports the library, and knows nothing of how results travel.
package shrink

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// A Shrinker rewrites results for one session. It is safe for concurrent use.
type Shrinker struct {
	Stores    *pannier.Pannier
	Spills    *spill.Store // its notices name the tools as the model knows them
	Namespace string
	ViewTool  string // the name of view_attachment
	Log       *slog.Logger
}

// Applies reports whether Shrink might change a result. It is cheap.
func (s Shrinker) Applies(result jsonindex.Value) bool {
	for v := range result.Get("content").Children() {
		if isImage(v) {
			return true
		}
	}
	return len(result.Raw()) > s.threshold() && (result.Get("content").IsArray() || result.Get("structuredContent").Exists())
}

// Shrink returns the edits that make a result small, or none if it already is.
// Each step is taken only if the result is still over the threshold.
func (s Shrinker) Shrink(ctx context.Context, result jsonindex.Value, keepStructured bool) []jsonindex.Edit {
	ctx = store.WithPatience(ctx, store.TurnPatience)
	var original []block
	for v := range result.Get("content").Children() {
		original = append(original, readBlock(v))
	}
	var structured jsonindex.Value
	if !keepStructured {
		structured = result.Get("structuredContent")
	}
	// All the attachments share one time limit, so a dead store is waited for once.
	saves := &storeTime{left: storeTimeout(len(result.Raw()))}

	blocks, hasImages := s.fitImages(ctx, saves, original)
	var forStructured []block // it may be a notice, so it is never spilled in its turn
	over := func() bool { return sizeOf(blocks)+sizeOf(forStructured)+len(structured.Raw()) > s.threshold() }
	if !hasImages && !over() {
		return nil
	}
	changes := wire.Members{}
	if over() {
		blocks = s.storeFiles(ctx, saves, blocks)
	}
	if over() && structured.Exists() {
		forStructured = s.replaceStructured(ctx, structured, original)
		changes["structuredContent"], structured = "", jsonindex.Value{}
	}
	if over() && sizeOf(blocks) > s.smallBytes() {
		blocks = s.spillBlocks(ctx, blocks)
	}
	var content []string
	for _, b := range slices.Concat(blocks, forStructured) {
		content = append(content, b.json())
	}
	changes["content"] = wire.Array(content)
	return []jsonindex.Edit{result.Replace(wire.With(result, changes))}
}

func (s Shrinker) threshold() int { return s.Spills.Limits().Threshold }

// smallBytes is the size of a part that may stay beside a notice.
func (s Shrinker) smallBytes() int { return min(2<<10, s.threshold()/4) }

// spillBlocks replaces the bulk of the blocks with one notice.
func (s Shrinker) spillBlocks(ctx context.Context, blocks []block) []block {
	// A block that is nearly all of the result is saved alone and exactly, so
	// that JSON or CSV under a short heading can still be queried.
	total := sizeOf(blocks)
	if i := slices.IndexFunc(blocks, func(b block) bool { return b.size() > 0 && total-b.size() <= s.smallBytes() }); i >= 0 {
		b := blocks[i]
		blocks[i] = b.replacedBy(b.heading + s.spill(ctx, b.text))
		return blocks
	}

	// Links and the like mean something to the client, so a few of them stay.
	keepOthers := sizeOf(slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.kind != otherBlock })) <= s.smallBytes()
	var kept []block
	var parts [][]byte
	first := -1
	for _, b := range blocks {
		if b.kind == imageBlock || b.kind == otherBlock && keepOthers {
			kept = append(kept, b)
			continue
		}
		if first < 0 {
			first = len(kept)
		}
		parts = append(parts, []byte(b.heading), b.text)
		if !bytes.HasSuffix(b.text, []byte("\n")) {
			parts = append(parts, []byte("\n"))
		}
	}
	return slices.Insert(kept, first, note(s.spill(ctx, parts...)))
}

// spill saves the parts as one text and returns its notice, which is a preview
// without a locator if the store fails.
func (s Shrinker) spill(ctx context.Context, parts ...[]byte) string {
	readers, size := make([]io.Reader, len(parts)), 0
	for i, part := range parts {
		readers[i] = bytes.NewReader(part)
		size += len(part)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout(size))
	defer cancel()
	out, err := s.Spills.Spill(ctx, s.Namespace, io.MultiReader(readers...))
	if err != nil {
		s.Log.Warn("a result was not saved", "error", err)
	}
	return out.Text
}

// storeTimeout allows 10 seconds, and one more for each 2 MiB. Clients
// commonly give up on a call after a minute, and then the model gets nothing.
func storeTimeout(size int) time.Duration { return time.Duration(10+size>>21) * time.Second }

// A storeTime is a time limit that several saves share. The time between them,
// in which images are checked and fitted, does not count.
type storeTime struct{ left time.Duration }

func (t *storeTime) spend(ctx context.Context, save func(context.Context) error) error {
	deadline := time.Now().Add(t.left)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := save(ctx)
	t.left = time.Until(deadline)
	return err
}
