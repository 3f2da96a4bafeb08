package spill

import (
	"cmp"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/spillfile"
)

// minBudget leaves room for some text beside the longest locator and the words around it.
const minBudget = 1 << 10

// Limits bound what is saved and what a model is shown. A zero field means its default.
type Limits struct {
	// MaxBytes is the longest text that is saved: 1 GiB, and at most 4 GiB.
	MaxBytes int64

	// Threshold is the longest output that [Store.Offload] leaves alone: 50,000 bytes.
	Threshold int

	// NoticeBytes bounds the text that replaces longer output: 4 KiB.
	// PageBytes bounds a tool's whole reply: 16 KiB.
	// Both are at least 1 KiB and at most Threshold, so that neither is ever
	// spilled in its turn.
	NoticeBytes, PageBytes int

	// HeadPercent, if it is set, makes every notice show only the two ends of
	// the output, and is the share that the start gets. With 100, only the start
	// is shown. By default a notice shows what suits the output: the failures in
	// a log, the shape of JSON, the columns of a table or the files of a diff.
	HeadPercent int

	// Redact masks secrets in a text before it is saved, as every notice does in
	// what it shows. By default the saved text is exact.
	Redact bool
}

func (l Limits) withDefaults() (Limits, error) {
	l.MaxBytes = cmp.Or(l.MaxBytes, 1<<30)
	l.Threshold = cmp.Or(l.Threshold, 50_000)
	l.NoticeBytes = cmp.Or(l.NoticeBytes, min(4<<10, l.Threshold))
	l.PageBytes = cmp.Or(l.PageBytes, min(16<<10, l.Threshold))
	var problem string
	switch {
	case l.MaxBytes < 0 || l.MaxBytes > spillfile.MaxSize:
		problem = "the longest spill must be between 1 byte and 4 GiB"
	case min(l.NoticeBytes, l.PageBytes) < minBudget || max(l.NoticeBytes, l.PageBytes) > l.Threshold:
		problem = "the spill threshold, notice and page must each be at least 1,024 bytes, and the last two at most the threshold"
	case l.HeadPercent < 0 || l.HeadPercent > 100:
		problem = "the head's share of a preview must be 1 to 100 percent"
	default:
		return l, nil
	}
	return l, errcode.New(errcode.StoreMisconfigured, "%s", problem)
}
