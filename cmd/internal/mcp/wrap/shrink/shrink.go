// Package shrink makes an MCP tool's result fit to give a model. Package history does
// the storing, spilling and fitting. This package adds what is particular to a result
// that goes to the model at once, with no log behind it: media gets its id beside it,
// and text that cannot be saved becomes a preview instead of staying.
//
// It imports the library, and knows nothing of how results travel.
package shrink

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// A Shrinker rewrites results for one session. It is safe for concurrent use.
type Shrinker struct {
	Spills    *spill.Store   // its notices name the tools as the model knows them
	Histories *history.Store // it spills to Spills
	Scope     spill.Scope
	ViewTool  string // the name of view_attachment
	Log       *slog.Logger
}

var errSlowStore = errcode.New(errcode.StoreUnavailable, "the store is too slow")

// Applies reports whether Shrink might change a result. It is cheap.
func (s Shrinker) Applies(result jsonindex.Value) bool {
	return slices.ContainsFunc(blocksOf(result), block.isImage) ||
		len(result.Raw()) > s.threshold() && (result.Get("content").IsArray() || result.Get("structuredContent").Exists())
}

// Shrink returns the edits that make a result small, or none if it already is. With
// keepStructured, its structuredContent neither counts nor changes.
func (s Shrinker) Shrink(ctx context.Context, result jsonindex.Value, keepStructured bool) []jsonindex.Edit {
	content, changes := blocksOf(result), wire.Members{}
	var structured jsonindex.Value
	if !keepStructured {
		structured = result.Get("structuredContent")
	}
	switch over := exceed(content, s.threshold()-len(structured.Raw())); {
	case over && structured.Exists():
		content, changes["structuredContent"] = append(content, structuredAsText(structured, content)...), ""
	case !over && !slices.ContainsFunc(content, block.isImage):
		return nil
	}
	changes["content"] = string(joined("[", s.shrinkBlocks(ctx, content, len(result.Raw())), "]"))
	return []jsonindex.Edit{result.Replace(wire.With(result, changes))}
}

func (s Shrinker) threshold() int { return s.Spills.Limits().Threshold }

// shrinkBlocks shrinks the content of a message of the given size.
func (s Shrinker) shrinkBlocks(ctx context.Context, content []block, size int) []block {
	// Saving may take 10 seconds, and one more for each 2 MiB. Clients commonly give up
	// on a call after a minute, and then the model gets nothing.
	limit := time.Duration(10+size/(2<<20)) * time.Second
	saving, cancel := context.WithTimeoutCause(store.WithPatience(ctx, store.TurnPatience), limit, errSlowStore)
	defer cancel()

	content, failure := s.stowImages(saving, content)
	if exceed(content, s.threshold()) {
		content = s.stowTheRest(saving, content)
	}
	return s.showImages(ctx, content, failure)
}

// stow returns a result's blocks as stowing leaves them, and why any could not be saved.
func (s Shrinker) stow(ctx context.Context, result []byte, o history.StowOptions) (_ []block, failure errcode.Code) {
	o.Namespace = s.Scope.Session()
	stowed, err := s.Histories.Stow(ctx, result, o)
	if err != nil {
		s.Log.Warn("a result was not saved", "error", err)
		return blocksIn(result), cmp.Or(errcode.Of(err), errcode.StoreUnavailable)
	}
	for _, change := range stowed.Report() {
		if change.Code == errcode.StoreUnavailable {
			s.Log.Warn("a result was not saved", "error", change.Detail)
			failure = change.Code
			break
		}
	}
	return blocksIn(stowed.Bytes()), failure
}

// stowTheRest brings what is not an image within the threshold.
func (s Shrinker) stowTheRest(ctx context.Context, content []block) []block {
	for i, b := range content {
		content[i] = b.decoded()
	}
	if !exceed(content, s.threshold()) {
		return content
	}
	// Stow leaves up to one notice more than its threshold. An agent would cut that off, so
	// the threshold is lowered by a notice.
	stowed, failure := s.stow(ctx, resultAround(content), history.StowOptions{Threshold: max(s.threshold()-s.Spills.Limits().NoticeBytes, 1<<10)})
	if stowed = nameFiles(stowed); failure == "" && !exceed(stowed, s.threshold()) && !slices.ContainsFunc(stowed, block.isFile) {
		return stowed
	}

	// The store has failed, or has refused a file. Spilling everything as text either
	// works, or gives a preview that says why it did not.
	var images []block
	var text []byte
	for _, b := range content {
		if b.isImage() {
			images = append(images, b)
		} else if text = append(text, b.text()...); !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
	}
	if ctx.Err() != nil { // the time for saving is up, but a preview needs a moment to read the text
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(context.WithoutCancel(ctx), time.Duration(1+len(text)/(16<<20))*time.Second, context.Cause(ctx))
		defer cancel()
	}
	out, _ := s.Spills.Spill(ctx, s.Scope.Session(), bytes.NewReader(text)) // its text gives the cause of an error
	return append(images, textBlock(out.Text))
}
