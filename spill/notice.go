package spill

import (
	"encoding/json"
	"fmt"

	"github.com/pannier/pannier/internal/text/preview"
)

// newPreview returns a builder for the notice of one output.
func (s *Store) newPreview() *preview.Builder {
	return &preview.Builder{HeadPercent: s.limits.HeadPercent}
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
