package spill

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// notUTF8 explains text that was shown with U+FFFD, or that cannot match.
const notUTF8 = "The output is not all UTF-8 text: it is binary, or in another encoding such as GBK. " +
	"Saving it with --charset NAME would convert it."

// syntaxHints are for patterns that are valid, but seldom mean what was meant.
var syntaxHints = []struct {
	fixed bool
	sign  *regexp.Regexp
	hint  string
}{
	{false, escaped(`[|+?{]`), `A backslash makes | + ? { ( plain characters, as in grep -E: for their special meaning write a|b or [0-9]+.`},
	{false, escaped(`[<>]`), `\< and \> are plain < and >: write \b for the edge of a word.`},
	{false, escaped(`n`), `A match lies within one line, so \n finds nothing: write \\n for a backslash and n, as in JSON.`},
	{false, regexp.MustCompile(`\\w.*[^\x00-\x7f]|[^\x00-\x7f].*\\w`), `\w knows only ASCII: write \pL for any letter.`},
	{true, regexp.MustCompile(`\||\.\*|^\^|\\[bdsw]`), `The pattern was taken as plain text, not as a regular expression.`},
}

// escaped matches a character of a class after a backslash that is not itself escaped.
func escaped(class string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\` + class)
}

func (q Query) syntaxHints() (hints []string) {
	for _, h := range syntaxHints {
		if h.fixed == q.Fixed && !q.Invert && h.sign.MatchString(q.Pattern) {
			hints = append(hints, h.hint)
		}
	}
	return hints
}

// ExplainMiss says in a few sentences why a query may have found nothing,
// although what was sought is there: the pattern is in the syntax of another
// grep, or the text is not UTF-8. It returns "" if it knows no such reason.
// After [Store.SearchAll], give it no locator.
func (s *Store) ExplainMiss(ctx context.Context, as Scope, loc Locator, q Query) string {
	if q.Invert {
		return ""
	}
	hints := q.syntaxHints()
	if t, err := s.open(ctx, as, loc); err == nil {
		// ASCII is spelt the same in most encodings, and the others, such as
		// UTF-16, show at once. Other characters may first appear anywhere.
		end := min(t.size, chunkSize)
		if utf8.RuneCountInString(q.Pattern) < len(q.Pattern) {
			end = t.size
		}
		if t.hasNonText(end) {
			hints = append(hints, notUTF8)
		}
	}
	return strings.Join(hints, " ")
}

// hasNonText reports whether a NUL, or a byte that is not UTF-8, can be found before end.
func (t *text) hasNonText(end int64) bool {
	validator := transform.NewWriter(io.Discard, encoding.UTF8Validator)
	err := t.visit(0, end, func(piece []byte) error {
		if bytes.IndexByte(piece, 0) >= 0 {
			return encoding.ErrInvalidUTF8
		}
		_, err := validator.Write(piece)
		return err
	})
	return errors.Is(err, encoding.ErrInvalidUTF8)
}
