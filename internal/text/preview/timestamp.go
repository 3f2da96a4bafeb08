package preview

import (
	"bytes"
	"strings"

	"github.com/pannier/pannier/internal/text/bom"
)

// timestampLength returns the length of a time, or a date and time, at the start
// of a line. The names of a job and a step may come first, each with a tab after it.
func timestampLength(line []byte) int {
	rest, ok := cutTimestamp(line)
	if !ok {
		_, rest, _ = bytes.Cut(line, []byte("\t"))
		_, rest, _ = bytes.Cut(rest, []byte("\t"))
		if rest, ok = cutTimestamp(rest); !ok {
			return 0
		}
	}
	return len(line) - len(rest)
}

// cutTimestamp is written out because a regular expression would take a third
// of the time that a notice needs.
func cutTimestamp(text []byte) (rest []byte, ok bool) {
	text, _ = cutForm(bom.Trim(text), "[") // in GitHub's logs, the first timestamp of each job has a byte order mark
	text, _ = cutForm(text, "9999-99-99T", "9999-99-99 ", "9999/99/99 ")
	if text, ok = cutForm(text, "99:99:99"); !ok {
		return nil, false
	}
	for len(text) > 0 && (isDigit(text[0]) || strings.IndexByte(".,Z+-:]", text[0]) >= 0) { // a fraction and a zone
		text = text[1:]
	}
	// GitLab adds the number of a stream, and a letter for stdout or stderr.
	rest, ok = cutForm(text, " 99O ", " 99E ", " 99O+", " 99E+", " ")
	return rest, ok || len(text) == 0
}

// cutForm returns what follows the first of the forms that text starts with, or
// else the whole text. In a form, 9 stands for any digit.
func cutForm(text []byte, forms ...string) (rest []byte, ok bool) {
	for _, form := range forms {
		n := 0
		for n < len(form) && n < len(text) && (text[n] == form[n] || form[n] == '9' && isDigit(text[n])) {
			n++
		}
		if n == len(form) {
			return text[n:], true
		}
	}
	return text, false
}
