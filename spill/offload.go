package spill

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/pannier/pannier/internal/text/preview"
)

// Output is what a host logs, and gives the model, for a tool's output.
type Output struct {
	// Text is the output itself if Ref is nil and there was no error. Otherwise
	// it is a notice of at most NoticeBytes, in valid UTF-8 with no NUL, that
	// previews the output.
	Text string

	// Ref is set only if the output was saved.
	Ref *Ref
}

// Offload is the one call that a host's tool pipeline needs. Output at or under
// the threshold comes back untouched, and the store is not contacted. Longer
// output goes to [Store.Spill].
//
// Output.Text is fit to give the model even when there is an error.
func (s *Store) Offload(ctx context.Context, ns string, output io.Reader) (Output, error) {
	var start bytes.Buffer
	n, err := start.ReadFrom(io.LimitReader(output, int64(s.limits.Threshold)+1))
	if err != nil {
		seen := s.newPreview()
		_, _ = start.WriteTo(seen) // cannot fail
		if err = sourceFailed(err); ctx.Err() != nil {
			err = ctx.Err()
		}
		return Output{Text: s.unsavedNotice(seen, err, false)}, err
	}
	if n <= int64(s.limits.Threshold) {
		return Output{Text: start.String()}, nil
	}
	return s.Spill(ctx, ns, io.MultiReader(&start, output))
}

// OffloadString is [Store.Offload] for output that is already in memory.
func (s *Store) OffloadString(ctx context.Context, ns, output string) (Output, error) {
	if len(output) <= s.limits.Threshold {
		return Output{Text: output}, nil
	}
	return s.Spill(ctx, ns, strings.NewReader(output))
}

// Spill saves output whatever its length, as [Store.Save] does, and returns the
// notice that replaces it: the locator, size and line count, a preview, and the
// tool call to make next. The same text always gives the same notice.
//
// If saving fails, the error comes with a notice that shows what it can, says
// that the rest was not kept, and holds no locator.
func (s *Store) Spill(ctx context.Context, ns string, output io.Reader) (Output, error) {
	src := &previewReader{src: output, seen: s.newPreview()}
	ref, err := s.Save(ctx, ns, src)
	if err != nil {
		if src.seen.Size() == 0 && ctx.Err() == nil {
			// Save refused before it read anything. There is still a start to show.
			_, _ = io.CopyN(io.Discard, src, int64(s.limits.NoticeBytes))
		}
		return Output{Text: s.unsavedNotice(src.seen, err, src.ended)}, err
	}
	return Output{Text: s.savedNotice(src.seen, ref), Ref: &ref}, nil
}

// A previewReader passes all that is read from it to a preview.
type previewReader struct {
	seen  *preview.Builder
	src   io.Reader
	ended bool
}

func (r *previewReader) Read(p []byte) (int, error) {
	n, err := r.src.Read(p)
	_, _ = r.seen.Write(p[:n]) // cannot fail
	r.ended = err == io.EOF
	return n, err
}
