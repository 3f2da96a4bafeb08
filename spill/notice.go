package spill

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/preview"
)

// newPreview returns a builder for the notice of one output.
func (s *Store) newPreview() *preview.Builder {
	return &preview.Builder{HeadPercent: s.limits.HeadPercent}
}

// savedNotice returns the text that stands for a saved output.
func (s *Store) savedNotice(seen *preview.Builder, ref Ref) string {
	heading := fmt.Sprintf("[Output of %d bytes in %d lines, saved whole as %s]\n", ref.Bytes, ref.Lines, ref.Locator)
	return seen.Notice(s.limits.NoticeBytes, heading, func(next preview.Next) string {
		return s.toolNames.nextCalls(ref.Locator, next)
	})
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

// unsavedNotice returns the text that stands for an output that could not be
// saved. The output is complete if it was read to its end.
func (s *Store) unsavedNotice(seen *preview.Builder, cause error, complete bool) string {
	size := fmt.Sprintf("%d bytes", seen.Size())
	if !complete {
		size = "at least " + size
	}
	heading := fmt.Sprintf("[Output of %s could not be saved (%s).]\n", size, cmp.Or(string(errcode.Of(cause)), "it was cancelled"))
	return seen.Notice(s.limits.NoticeBytes, heading, func(preview.Next) string {
		return "[The rest was not kept and cannot be read. To see more, run the tool again with less output.]"
	})
}
