package spill

import (
	"cmp"
	"fmt"
	"io"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/preview"
)

// An outcome is all that a notice says of one output. The text to be stored is
// read through it, so that the preview sees that text.
type outcome struct {
	text      io.Reader
	seen      *preview.Builder
	ended     bool // the text was read to its end
	converted bool // from UTF-16

	ref Ref
	err error // why the text was not saved

	// These come from a [Command].
	status   int // -1 if it is unknown
	ending   string
	commands func(Ref, Next) string
}

func (s *Store) newOutcome(output io.Reader) *outcome {
	o := &outcome{seen: s.newPreview(), status: -1}
	o.text, o.converted = s.prepare(output)
	return o
}

func (o *outcome) Read(p []byte) (int, error) {
	if o.ended {
		return 0, io.EOF
	}
	n, err := o.text.Read(p)
	_, _ = o.seen.Write(p[:n]) // cannot fail
	o.ended = err == io.EOF
	return n, err
}

// notice returns the text that stands for an output.
func (s *Store) notice(o *outcome) string {
	if o.status == 0 {
		o.seen.Exit = preview.Succeeded
	} else if o.status > 0 {
		o.seen.Exit = preview.Failed
	}
	return o.seen.Notice(s.limits.NoticeBytes, o.heading(), func(next Next) string {
		switch {
		case o.err != nil:
			return "[The rest was not kept and cannot be read. To see more, run the tool again with less output.]"
		case o.commands != nil:
			return o.commands(o.ref, next)
		}
		return s.toolNames.nextCalls(o.ref.Locator, next)
	})
}

// heading returns a notice's first line.
func (o *outcome) heading() string {
	start, size := "[", fmt.Sprintf("%d bytes", o.seen.Size())
	if o.ending != "" {
		start += o.ending + " "
	}
	if !o.ended {
		size = "at least " + size
	}
	if o.converted {
		size += " (converted from UTF-16 to UTF-8)"
	}
	switch lost := o.seen.Size() - o.ref.Bytes; {
	case o.err != nil:
		return fmt.Sprintf("%sOutput of %s could not be saved (%s).]\n", start, size, cmp.Or(string(errcode.Of(o.err)), "it was cancelled"))
	case lost > 0:
		return fmt.Sprintf("%sOutput of %s, over the limit: the last %d were not kept. The first %d, in %d lines, are saved as %s]\n",
			start, size, lost, o.ref.Bytes, o.ref.Lines, o.ref.Locator)
	}
	return fmt.Sprintf("%sOutput of %s in %d lines, saved whole as %s]\n", start, size, o.ref.Lines, o.ref.Locator)
}
