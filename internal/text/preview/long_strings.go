package preview

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// longStrings previews the longest string of a JSON document as a text of its own,
// since tools often return a whole log as one field.
type longStrings struct {
	off              bool
	current, longest *longText
}

type longText struct {
	Builder
	path    string
	encoded []byte // what has not been decoded yet
}

// add takes the next part of a long string, which began with start. The containers lead to it.
func (t *longStrings) add(open []container, start, part []byte, isLast bool) {
	if t.off {
		return
	}
	if t.current == nil {
		t.current = &longText{Builder: Builder{nested: true}, path: pathOf(open), encoded: slices.Clone(start[1:])}
	}
	text := t.current
	text.encoded = append(text.encoded, part...)
	end := len(text.encoded) - len(`"`)
	if !isLast { // the part may end within an escape, so only whole lines are decoded
		if end = bytes.LastIndex(text.encoded, []byte(`\n`)) + 2; end < 2 {
			text.encoded, text.path = nil, "" // it has no lines
			return
		}
	}
	_, _ = text.Write(jsonindex.Unescape(text.encoded[:end])) // cannot fail
	text.encoded = slices.Delete(text.encoded, 0, end)
	if isLast {
		if t.current = nil; text.path != "" && (t.longest == nil || text.size > t.longest.size) {
			t.longest = text
		}
	}
}

// pathOf returns the jq path of the value that is being read, or "" if it is unknown or a secret.
func pathOf(open []container) (path string) {
	for _, c := range open {
		switch {
		case c.next == nil || c.isSecret || c.isObject && c.next.key == "":
			return ""
		case c.isObject:
			path = fieldPath(path, c.next.name())
		case path == "":
			path = fmt.Sprintf(".[%d]", c.length-1)
		default:
			path += fmt.Sprintf("[%d]", c.length-1)
		}
	}
	return path
}

// view returns nil unless one string with many lines is most of the output.
func (t *longStrings) view(o *output, exit Exit) view {
	text := t.longest
	if text == nil || 2*text.size < o.size || len(text.path) > 2*maxValueBytes {
		return nil
	}
	text.Exit = exit
	inner := text.finish()
	if text.lines < minFindings {
		return nil
	}
	title := fmt.Sprintf("[%s is a text of %d lines. The numbers below count those.]\n", text.path, text.lines)
	return func(room int) body {
		p := inner(max(0, room-len(title)))
		from := max(0, p.next.Line-1)
		p.text, p.next = title+p.text, Next{Query: fmt.Sprintf(`%s | split("\n")[%d:%d][]`, text.path, from, from+PassageLines)}
		return p
	}
}
