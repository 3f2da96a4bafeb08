package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// stowResults shortens the tools' results that are long and are not to be kept.
func (j *stowing) stowResults(ctx context.Context, results []*dialect.Result) error {
	keptCalls := make(map[string]bool, len(j.KeepCalls))
	for _, id := range j.KeepCalls {
		keptCalls[id] = id != ""
	}
	var long []*dialect.Result
	var unsaved []deferred
	for _, r := range results {
		for _, piece := range r.Pieces {
			j.explain(piece.Value)
		}
		if r.Pieces.Size() < leastImageBytes || j.KeepText || r.ForProgram || keptCalls[r.CallID] || r.Tool != "" && slices.Contains(j.KeepTools, r.Tool) {
			continue
		}
		if texts := j.deferredIn(r); texts != nil {
			unsaved = append(unsaved, texts...)
		} else {
			long = append(long, r)
		}
	}
	if err := j.saveDeferred(ctx, unsaved); err != nil {
		return err
	}
	steps := make([]revision, len(long))
	err := each(ctx, long, func(ctx context.Context, i int, r *dialect.Result) error {
		return j.errorAt(r.Pieces.First(), j.shorten(ctx, r, &steps[i]))
	})
	for _, step := range steps {
		j.add(step)
	}
	return err
}

// shorten takes the images out of a result, or else spills what it must. It runs beside
// others, and so writes to a revision of its own.
func (j *stowing) shorten(ctx context.Context, r *dialect.Result, out *revision) error {
	if taken, err := j.takeImages(ctx, r, out); taken || err != nil {
		return err
	}
	passages, fits := j.toSpill(r)
	if !fits {
		out.report(r.Pieces.First(), Change{Action: Inline, Detail: "the result is over the threshold, and is made of short values whose shape its reader needs"})
	}
	for _, p := range passages {
		text := p.Text()
		switch saved, err := j.spills.Spill(ctx, j.Namespace, bytes.NewReader(text)); {
		case errors.Is(err, errcode.SpillTooLarge):
			out.report(p.First(), failure(Inline, err))
		case errors.Is(err, errcode.StoreUnavailable):
			out.replace(p, deferText(j.Namespace, text))
			out.report(p.First(), failure(Inline, err))
		case err != nil:
			return err
		default:
			out.replace(p, saved.Text)
			out.report(p.First(), Change{Action: Spilled, Locator: saved.Ref.Locator, Detail: fmt.Sprintf("%d bytes in %d lines", saved.Ref.Bytes, saved.Ref.Lines)})
		}
	}
	return nil
}

// toSpill returns the passages whose notices bring a result within the threshold, and
// whether they do. It changes the result's shape as little as it can: it takes the
// strings that are over the threshold, or else all that are longer than a notice, or
// else the whole.
//
// The size of one notice does not count against the threshold. So a result with one
// long string keeps its shape even if the threshold is as low as a notice, and a second
// stow finds nothing to do.
func (j *stowing) toSpill(r *dialect.Result) (passages []dialect.Passage, fits bool) {
	if r.Pieces.Size() <= j.Threshold {
		return nil, true
	}
	const longestEscape = len(`\u0000`)
	size, longestNotice := r.Pieces.Size(), 0 // size comes to count strings without their escapes
	lengths := map[jsonindex.Value]int{}      // of the strings that a notice would shorten
	for s := range r.Pieces.Strings {
		text := s.Raw()
		if len(text) <= longestEscape*j.Threshold+len(`""`) {
			text = s.Text() // anything longer is over the threshold whatever it decodes to
		}
		if size += len(text) - len(s.Raw()); j.isNotice(text) {
			longestNotice = max(longestNotice, len(text))
		} else if len(text) > min(j.Threshold, j.noticeBytes) {
			lengths[s], passages = len(text), append(passages, dialect.Passage{{Value: s}})
		}
	}
	if size-longestNotice <= j.Threshold {
		return nil, true
	}
	// suffice reports whether notices for the passages bring a size within the threshold.
	suffice := func(passages []dialect.Passage, size int, length func(dialect.Passage) int) bool {
		for _, p := range passages {
			size += j.noticeBytes - length(p)
		}
		return len(passages) > 0 && size-j.noticeBytes <= j.Threshold
	}
	length := func(p dialect.Passage) int { return lengths[p.First()] }
	for _, longerThan := range []int{j.Threshold, 0} {
		long := slices.DeleteFunc(slices.Clone(passages), func(p dialect.Passage) bool { return length(p) <= longerThan })
		if suffice(long, size, length) {
			return long, true
		}
	}
	passages = slices.DeleteFunc(r.Passages(j.noticeBytes/2), func(p dialect.Passage) bool {
		return p.Size() <= min(j.Threshold, j.noticeBytes) || len(p) == 1 && p.First().IsString() && length(p) == 0
	})
	return passages, suffice(passages, r.Pieces.Size(), dialect.Passage.Size)
}

// isNotice reports whether a text may be a notice. A wrong guess does no harm, since
// the text is then no longer than its notice would be.
func (j *stowing) isNotice(text []byte) bool {
	return len(text) <= j.noticeBytes && bytes.Contains(text, []byte("spill://"))
}
