package preview

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
)

// This file finds the headings of a page, of source code, and of text that marks them with #.

const (
	minHeadings     = 5
	maxHeadings     = 5000
	maxHeadingBytes = 120
)

// An outline is the headings of a text, best first.
type outline struct {
	headings   []*pick
	reason     string
	isDocument bool // the text is written to be read, so a word such as "error" reports no failure
}

var (
	htmlStart     = lazy.Regexp(`(?i)<(!doctype html|html[ >])`)
	htmlHeading   = lazy.Regexp(`(?is)^<(title|h[1-4])(?:\s[^>]*)?>(.*?)</(?:title|h[1-4])>`)
	htmlTag       = lazy.Regexp(`<[^>]*>`)
	markdownStart = lazy.Regexp(`^\s*(#{1,3} |---\r?\n|<(p|div|h1|!--)[ >]|\[?!\[)`)
	sourceStart   = lazy.Regexp(`^\s*(\d+[\t→])?(//|/\*|#[ !\n]|#(include|if|pragma|define)|r?"""|['"]use |<\?php|(package|import|from|use|using|const|export|module|require)\b)`)
	declaration   = lazy.Regexp(`^(?:\s*\d+[\t→])?( {0,4})(func|def|async|class|fn|pub|type|export|function|impl|interface|struct|enum|trait|public|static) `)
	// totals matches a line such as "Plan: 3 to add, 1 to change".
	totals = lazy.Regexp(`^\S.*\b\d+ [a-z ]+, \d+ [a-z]`)
)

func readOutline(o *output) outline {
	first := o.start[:min(len(o.start), 1000)]
	isMarkup := bytes.HasPrefix(bytes.TrimSpace(first), []byte("<"))
	var headings, tagged []heading
	if isMarkup {
		tagged = htmlHeadings(o.start)
	}
	found := outline{isDocument: true}
	switch {
	case len(tagged) >= minHeadings || isMarkup && htmlStart().Match(first):
		headings = tagged
	case sourceStart().Match(first) && isSource(o.start[:min(len(o.start), sniffBytes)]):
		headings = declarations(o.start)
	default:
		if headings = hashHeadings(o.start); len(headings) < minHeadings {
			return outline{}
		}
		found.isDocument = markdownStart().Match(first)
	}
	slices.SortStableFunc(headings, func(a, b heading) int { return cmp.Compare(a.rank, b.rank) })
	for _, h := range headings {
		found.headings = append(found.headings, &h.pick)
	}
	found.reason = fmt.Sprintf("headings (there are %d%s)", len(headings), o.coverage())
	return found
}

type heading struct {
	pick
	rank int // the lowest is shown first
}

func htmlHeadings(start []byte) (headings []heading) {
	tried := 0
	for l := range linesOf(start) {
		for at := 0; tried < maxHeadings; at++ {
			n := bytes.IndexByte(l.text[at:], '<')
			if n < 0 {
				break
			}
			at += n
			rest := start[int(l.offset)+at:]
			if len(rest) < 3 || !isDigit(rest[2]) && !hasPrefixFold(rest, "<title") {
				continue
			}
			tried++
			if m := htmlHeading().FindSubmatch(rest[:min(len(rest), longLineBytes)]); m != nil {
				text := fmt.Appendf(nil, "<%s> %s", m[1], bytes.Join(bytes.Fields(htmlTag().ReplaceAll(m[2], nil)), []byte(" ")))
				place := line{text: text, number: l.number, offset: l.offset + int64(at), continued: at > longLineBytes}
				headings = append(headings, heading{pick{line: place, hidden: true}, strings.IndexByte("1234", m[1][1])})
			}
		}
	}
	return headings
}

// isSource reports whether many lines end or begin as lines of a program do.
func isSource(start []byte) bool {
	lines, code, declared := 0, 0, len(declarations(start))
	for text := range bytes.Lines(start) {
		if text = bytes.TrimSpace(text); len(text) > 0 {
			if lines++; strings.IndexByte("{};", text[len(text)-1]) >= 0 || hasAnyPrefix(text, "//", "* ") {
				code++
			}
		}
	}
	return 4*code >= lines || declared >= 2*minHeadings
}

func declarations(start []byte) (headings []heading) {
	for l := range linesOf(start) {
		if m := declaration().FindSubmatch(l.text[:min(len(l.text), 30)]); m != nil && len(headings) < maxHeadings {
			if len(l.text) > maxHeadingBytes {
				l.text = []byte(displayed(string(l.text), maxHeadingBytes))
			}
			headings = append(headings, heading{pick{line: l}, len(m[1])})
		}
	}
	return headings
}

// hashHeadings returns the lines that open a paragraph with "# " or "## ", or with totals. Where many end
// with the same two words, as in a plan of changes, one of each kind comes first, and then the rarest kinds.
func hashHeadings(start []byte) (headings []heading) {
	kinds, inFence := map[string][]int{}, false
	for l := range linesOf(start) {
		if l.text[0] == '`' && bytes.HasPrefix(l.text, []byte("```")) {
			inFence = !inFence
		}
		if inFence || len(l.before) > 20 || len(l.text) > longLineBytes || len(headings) == maxHeadings || len(bytes.TrimSpace(plain(l.before))) > 0 {
			continue
		}
		text := bytes.TrimRight(plain(l.text), " \r\n")
		title := bytes.TrimLeft(bytes.TrimPrefix(text, []byte("  ")), "#")
		if level := bytes.Count(text[:len(text)-len(title)], []byte("#")); level > 0 && bytes.HasPrefix(title, []byte(" ")) {
			words := bytes.Fields(title)
			kind := string(bytes.Join(words[max(0, len(words)-2):], nil))
			kinds[kind] = append(kinds[kind], len(headings))
			headings = append(headings, heading{pick{line: l}, level})
		} else if len(headings) > 0 && totals().Match(text) {
			headings = append(headings, heading{pick{line: l}, 1})
		}
	}
	for _, members := range kinds {
		if len(members) > minHeadings {
			headings[members[0]].suffix = fmt.Sprintf(" [×%d]", len(members))
			for _, i := range members[1:] {
				headings[i].rank += len(members)
			}
		}
	}
	return headings
}
