package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// results shortens the tools' results. It also returns the values that it has dealt
// with, whether by changing, keeping or reporting them.
func (j *stowing) results(ctx context.Context, results []*dialect.Result) (revisions []revision, explained []jsonindex.Value, err error) {
	var mu sync.Mutex
	var removed []jsonindex.Value
	keptCalls := make(map[string]bool, len(j.KeepCalls))
	for _, id := range j.KeepCalls {
		keptCalls[id] = id != ""
	}
	var long []*dialect.Result
	for _, r := range results {
		if passage(r.Pieces).written() < leastImageBytes {
			continue
		}
		for _, piece := range r.Pieces {
			explained = append(explained, piece.Value)
		}
		if !j.KeepText && !r.ForProgram && !keptCalls[r.CallID] && (r.Tool == "" || !slices.Contains(j.KeepTools, r.Tool)) {
			long = append(long, r)
		}
	}
	err = each(ctx, long, func(ctx context.Context, r *dialect.Result) error {
		revised, blocks, err := j.result(ctx, r)
		mu.Lock()
		defer mu.Unlock()
		revisions, removed = append(revisions, revised...), append(removed, blocks...)
		return j.errorAt(r.Pieces[0].Value, err)
	})
	return append(revisions, revision{edits: jsonindex.Remove(removed)}), explained, err
}

// result shortens one result, if it needs that. It also returns the blocks to remove.
func (j *stowing) result(ctx context.Context, r *dialect.Result) (revisions []revision, removed []jsonindex.Value, err error) {
	if deferred := j.deferredIn(r); deferred != nil {
		revisions, err = j.saveDeferred(ctx, deferred)
		return revisions, nil, err
	}
	if revisions, err = j.takeImages(ctx, r); revisions != nil || err != nil {
		return revisions, nil, err
	}
	passages, fits := j.toSpill(r)
	if !fits {
		revisions = append(revisions, revision{of: r.Pieces[0].Value, change: Change{
			Action: Inline, Detail: "the result is over the threshold, and is made of short values whose shape its reader needs",
		}})
	}
	for _, p := range passages {
		text, change, err := j.spill(ctx, p.text())
		if err != nil {
			return nil, nil, err
		}
		revised := revision{of: p.first(), change: change}
		if text != "" {
			var blocks []jsonindex.Value
			revised.edits, blocks = dialect.Join(p, dialect.Quote(text))
			removed = append(removed, blocks...)
		}
		revisions = append(revisions, revised)
	}
	return revisions, removed, nil
}

// spill saves a text, and returns what stands in its place, or "" if it stays.
func (j *stowing) spill(ctx context.Context, text []byte) (string, Change, error) {
	saved, err := j.spills.Spill(ctx, j.Namespace, bytes.NewReader(text))
	switch {
	case errors.Is(err, errcode.SpillTooLarge):
		return "", Change{Action: Inline, Code: errcode.SpillTooLarge, Detail: messageOf(err)}, nil
	case errors.Is(err, errcode.StoreUnavailable):
		return deferText(j.Namespace, text), Change{Action: Inline, Code: errcode.StoreUnavailable, Detail: messageOf(err)}, nil
	case err != nil:
		return "", Change{}, err
	}
	return saved.Text, Change{Action: Spilled, Locator: saved.Ref.Locator, Detail: fmt.Sprintf("%d bytes in %d lines", saved.Ref.Bytes, saved.Ref.Lines)}, nil
}

const longestEscape = len(`\u0000`)

// toSpill returns the passages whose notices bring a result within the threshold, and
// whether they do. It changes the result's shape as little as it can: it takes the
// strings that are over the threshold, or else all that are longer than a notice, or
// else the whole.
//
// One notice is not counted. So a result with one long string keeps its shape even
// if the threshold is as low as a notice, and a second stow finds nothing to do.
func (j *stowing) toSpill(r *dialect.Result) (passages []passage, fits bool) {
	if passage(r.Pieces).written() <= j.Threshold {
		return nil, true
	}
	size, aNotice := passage(r.Pieces).written(), 0
	lengths := map[jsonindex.Value]int{}
	for _, piece := range r.Pieces {
		for s := range piece.Value.Strings() {
			text := s.Raw()
			if len(text) <= longestEscape*j.Threshold+len(`""`) {
				text = s.Text() // anything longer is over the threshold whatever it decodes to
			}
			if size += len(text) - len(s.Raw()); j.isNotice(text) {
				aNotice = max(aNotice, len(text))
			} else if len(text) > min(j.Threshold, j.noticeBytes) {
				lengths[s] = len(text)
				passages = append(passages, passage{{Value: s}})
			}
		}
	}
	if size-aNotice <= j.Threshold {
		return nil, true
	}
	for _, longerThan := range []int{j.Threshold, 0} {
		long := slices.DeleteFunc(slices.Clone(passages), func(p passage) bool { return lengths[p.first()] <= longerThan })
		left := size - j.noticeBytes
		for _, p := range long {
			left += j.noticeBytes - lengths[p.first()]
		}
		if len(long) > 0 && left <= j.Threshold {
			return long, true
		}
	}
	passages = slices.DeleteFunc(passagesOf(r, j.noticeBytes/2), func(p passage) bool {
		return p.written() <= min(j.Threshold, j.noticeBytes) || len(p) == 1 && p.first().IsString() && lengths[p.first()] == 0
	})
	left := passage(r.Pieces).written() - j.noticeBytes
	for _, p := range passages {
		left += j.noticeBytes - p.written()
	}
	return passages, len(passages) > 0 && left <= j.Threshold
}

// isNotice reports whether a text may be a notice. One that only looks like it is as short.
func (j *stowing) isNotice(text []byte) bool {
	return len(text) <= j.noticeBytes && bytes.Contains(text, []byte("spill://"))
}
