package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/base/lazy"
)

// leastImageBytes is the length of base64 below which an image in a text is left there.
const leastImageBytes = 1 << 10

var (
	imageSignature = lazy.Regexp(`^(?:` + dialect.Signatures + `)`)
	dataURLOpening = lazy.Regexp(`data:[\w/+.-]*;base64,$`)
)

// An embedded is a string of a result, and the ranges of it that are images in base64.
type embedded struct {
	value  jsonindex.Value
	text   []byte
	ranges [][2]int
}

// takeImages stores the images that a result holds as base64 inside its text or JSON,
// and puts a few words with the reference in each one's place. A model can then view
// them. It does so only if they are most of the result and the rest needs no spill,
// since a page with a few icons is better kept exactly. It reports whether it did.
func (j *stowing) takeImages(ctx context.Context, r *dialect.Result, out *revision) (taken bool, err error) {
	var found []embedded
	total, inImages := r.Pieces.Size(), 0
	for v := range r.Pieces.Strings {
		if len(v.Raw()) < leastImageBytes || !dialect.HasSignature(v.Raw()) {
			continue
		}
		e := embedded{value: v, text: v.Text()}
		if e.ranges = imageRanges(e.text); e.ranges != nil {
			found = append(found, e)
		}
		for _, at := range e.ranges {
			inImages += at[1] - at[0]
			total += 200 // for the words that replace it
		}
	}
	if inImages <= total/2 || total-inImages > j.Threshold || j.attachments == nil {
		return false, nil
	}
	var own revision // it counts only if all the images are stored
	for _, e := range found {
		var text []byte
		done := 0
		for _, at := range e.ranges {
			content, save, err := j.attachments.Check(ctx, admission.Input{Base64: string(e.text[at[0]:at[1]])})
			if err == nil {
				err = save(ctx)
			}
			if isRefusal(err) || errors.Is(err, errcode.StoreUnavailable) {
				return false, nil // the result is spilled as any other is
			} else if err != nil {
				return false, err
			}
			ref, before := content.Ref(), e.text[done:at[0]]
			before = bytes.TrimSuffix(before, dataURLOpening().Find(before[max(len(before)-64, 0):]))
			text, done = fmt.Appendf(text, "%s[image (%s) saved as %s; view_attachment shows it]", before, describe(ref.MediaType, ref.Width, ref.Height), bareReference(ref.ID)), at[1]
			own.report(e.value, Change{Action: Stowed, ID: ref.ID, Detail: fmt.Sprintf("%s, %d bytes, from inside a result", ref.MediaType, ref.Bytes)})
		}
		own.edit(e.value.Replace(dialect.Quote(string(append(text, e.text[done:]...)))))
	}
	out.add(own)
	return true, nil
}

// imageRanges returns the long runs of base64 in a text that start as an image does.
func imageRanges(text []byte) (ranges [][2]int) {
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && isBase64Digit(text[end]) {
			end++
		}
		if end-start >= leastImageBytes && imageSignature().Match(text[start:start+32]) {
			end = len(text) - len(bytes.TrimLeft(text[end:], "="))
			ranges = append(ranges, [2]int{start, end})
		}
		start = end + 1
	}
	return ranges
}

func isBase64Digit(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}
