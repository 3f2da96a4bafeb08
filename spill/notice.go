package spill

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/preview"
)

// An observer gathers what a notice says of one output. The text to be stored is
// read through it, so that the preview sees that text.
type observer struct {
	text      io.Reader
	seen      *preview.Builder
	ended     bool // the text was read to its end
	converted bool // from UTF-16

	// These come from a [Command].
	status   int // -1 if it is unknown
	ending   string
	commands func(Ref, Next) string
}

func (s *Store) observe(text io.Reader, converted bool) *observer {
	return &observer{text: text, converted: converted, seen: &preview.Builder{HeadPercent: s.limits.HeadPercent}, status: -1}
}

func (o *observer) Read(p []byte) (int, error) {
	if o.ended {
		return 0, io.EOF
	}
	n, err := o.text.Read(p)
	_, _ = o.seen.Write(p[:n]) // cannot fail
	o.ended = err == io.EOF
	return n, err
}

// drain reads the rest of the text only to preview it, so a failure loses nothing.
func (o *observer) drain() { _, _ = io.Copy(io.Discard, o) }

// output returns the notice of a text that was saved as ref, or else failed with err.
func (s *Store) output(o *observer, ref Ref, err error) (Output, error) {
	if o.status == 0 {
		o.seen.Exit = preview.Succeeded
	} else if o.status > 0 {
		o.seen.Exit = preview.Failed
	}
	notice := o.seen.Notice(s.limits.NoticeBytes, o.heading(ref, err), func(next Next) string {
		switch {
		case err != nil:
			return "[The rest was not kept and cannot be read. To see more, run the tool again with less output.]"
		case o.commands != nil:
			return o.commands(ref, next)
		}
		return s.toolNames.nextCalls(ref.Locator, next)
	})
	if err != nil {
		return Output{Text: notice}, err
	}
	return Output{Text: notice, Ref: &ref}, nil
}

// heading returns a notice's first line.
func (o *observer) heading(ref Ref, err error) string {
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
	switch lost := o.seen.Size() - ref.Bytes; {
	case err != nil:
		return fmt.Sprintf("%sOutput of %s could not be saved (%s).]\n", start, size, cmp.Or(string(errcode.Of(err)), "it was cancelled"))
	case lost > 0:
		return fmt.Sprintf("%sOutput of %s, over the limit: the last %d were not kept. The first %d, in %d lines, are saved as %s]\n",
			start, size, lost, ref.Bytes, ref.Lines, ref.Locator)
	}
	return fmt.Sprintf("%sOutput of %s in %d lines, saved whole as %s]\n", start, size, ref.Lines, ref.Locator)
}

// nextCalls returns the last line of a notice, which tells a model what to call.
func (n ToolNames) nextCalls(loc Locator, next preview.Next) string {
	search := fmt.Sprintf("To search, call %s with the same locator and a pattern.", n.Grep)
	switch {
	case next.Query != "":
		query, _ := json.Marshal(next.Query) // cannot fail
		format := ""
		if next.CSV {
			format = `,"format":"csv"`
		}
		// The query tool is in a package of its own, which a host may have left out.
		return fmt.Sprintf(`[If you have %s, call it with a jq query, such as {"locator":"%s","query":%s%s}. %s and %s take the same locator.]`,
			n.Query, loc, query, format, n.Read, n.Grep)
	case next.Line > 0:
		return fmt.Sprintf(`[To read from a line, call %s {"locator":"%s","line":%d,"lines":%d}. %s]`, n.Read, loc, next.Line, preview.PassageLines, search)
	}
	return fmt.Sprintf(`[To read on, call %s {"locator":"%s","offset":%d}. %s]`, n.Read, loc, next.Offset, search)
}
