package preview

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/pannier/pannier/internal/text/shown"
)

// maxDiffFiles bounds memory. The files after so many are only counted.
const maxDiffFiles = 10_000

var (
	diffStart  = regexp.MustCompile(`^(diff |--- |Index: |Only in |(commit|From) [0-9a-f]{7})`)
	hunkHeader = regexp.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
)

// isDiff reports whether start is the start of a unified diff, or of a commit with one.
func isDiff(start []byte) bool {
	plain := shown.StripEscapes(start)
	return diffStart.Match(plain[:min(len(plain), 20)]) && bytes.Contains(plain, []byte("\n+++ ")) && bytes.Contains(plain, []byte("\n@@ -"))
}

// A diffSummary lists the files of a unified diff.
type diffSummary struct {
	lineSplitter
	files          []changedFile
	file           changedFile // the one being read
	count          int
	listings       []listing // set by finish
	added, removed int

	oldLeft, newLeft int  // the lines that the current hunk has yet to show
	inHeader         bool // a "diff" line has begun the file, and no hunk has followed
}

type changedFile struct {
	name, change   string
	line           int64
	added, removed int
}

func newDiffSummary() *diffSummary {
	s := new(diffSummary)
	s.each = s.addLine
	return s
}

func (s *diffSummary) addLine(l *line) {
	text := l.text
	if text[0] == shown.Escape || l.offset == 0 {
		text = shown.StripEscapes(bytes.TrimPrefix(text, byteOrderMark))
	}
	if l.continued || len(text) == 0 {
		return
	}
	// Within a hunk, a line such as "--- x" is a removed line and not a header.
	if s.oldLeft > 0 || s.newLeft > 0 {
		switch text[0] {
		case '+':
			s.newLeft--
			s.file.added++
			return
		case '-':
			s.oldLeft--
			s.file.removed++
			return
		case ' ', '\n', '\r':
			s.oldLeft--
			s.newLeft--
			return
		case '\\': // "\ No newline at end of file"
			return
		}
		s.oldLeft, s.newLeft = 0, 0
	}
	s.addHeader(string(trimLineEnding(text[:min(len(text), 1024)])), l.number)
}

func (s *diffSummary) addHeader(text string, number int64) {
	word, rest, _ := strings.Cut(text, " ")
	switch {
	case word == "@@":
		if sizes := hunkHeader.FindStringSubmatch(text); sizes != nil {
			s.oldLeft, s.newLeft, s.inHeader = hunkSize(sizes[1]), hunkSize(sizes[2]), false
		}
	case word == "diff" && strings.HasPrefix(rest, "-"):
		s.endFile()
		// The line ends with the new name. Only git's "b/" shows where one with spaces starts.
		at := max(strings.LastIndex(rest, " b/"), strings.LastIndex(rest, ` "b/`))
		if at < 0 {
			at = strings.LastIndexByte(rest, ' ')
		}
		s.file, s.inHeader = changedFile{name: fileName(rest[at+1:], "b/"), line: number}, true
	case word == "---" && rest != "" && !s.inHeader:
		s.endFile()
		s.file, s.inHeader = changedFile{name: fileName(rest, "a/"), line: number}, true
	case word == "+++" && s.inHeader && !strings.HasPrefix(rest, "/dev/null"):
		s.file.name = fileName(rest, "b/")
	case s.inHeader && s.file.change == "" && (word == "new" && strings.HasPrefix(rest, "file") || word == "deleted" || word == "Binary"):
		s.file.change = " " + strings.ToLower(word)
	case s.inHeader && word == "rename":
		s.file.change = " renamed"
	}
}

// hunkSize returns a count of lines from a hunk's header, which leaves out a count of 1.
func hunkSize(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return 1
}

// fileName returns a name from a header, without its date, its quotes or git's prefix.
func fileName(field, prefix string) string {
	name, _, _ := strings.Cut(field, "\t")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	return strings.TrimPrefix(name, prefix)
}

func (s *diffSummary) endFile() {
	if s.file.line == 0 {
		return
	}
	s.count, s.added, s.removed = s.count+1, s.added+s.file.added, s.removed+s.file.removed
	if len(s.files) < maxDiffFiles {
		s.files = append(s.files, s.file)
	}
}

func (s *diffSummary) finish() bool {
	s.flush()
	s.endFile()
	s.listings = s.list()
	return s.count > 0
}
