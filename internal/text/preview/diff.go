package preview

import (
	"strconv"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/shown"
)

// These bound memory.
const maxDiffFiles, maxCommits = 10_000, 1000

var (
	diffStart  = lazy.Regexp(`^(diff |--- |Index: |Only in |(commit|From) [0-9a-f]{7})`)
	commitLine = lazy.Regexp(`^(commit|From) [0-9a-f]{7}`)
	hunkHeader = lazy.Regexp(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
)

// A diffSummary lists the files of a unified diff, and the commits that it is part of.
type diffSummary struct {
	files          []*changedFile // each once, however many commits change it
	byName         map[string]*changedFile
	file           changedFile // the one being read
	uncounted      bool        // there are more than maxDiffFiles
	added, removed int

	commits     []commit // the first ones
	commitCount int

	oldLeft, newLeft int  // the lines that the current hunk has yet to show
	inHeader         bool // a "diff" line has begun the file, and no hunk has followed
}

type changedFile struct {
	name, change   string
	line           int64
	added, removed int
}

type commit struct {
	line        int64
	id, subject string
	files       int
}

// newDiffSummary returns nil unless start is the start of a unified diff, or of a list of commits.
func newDiffSummary(start []byte) *diffSummary {
	if !diffStart().Match(shown.StripEscapes(start[:min(len(start), 40)])) {
		return nil
	}
	text := shown.StripEscapes(start)
	if containsAny(text, "\nAuthor: ") && commitLine().Match(text) || containsAny(text, "\n+++ ") && containsAny(text, "\n@@ -") {
		return &diffSummary{byName: map[string]*changedFile{}}
	}
	return nil
}

func (s *diffSummary) read(b *block) {
	for l := range b.lines() {
		s.addLine(l)
	}
}

func (s *diffSummary) addLine(l line) {
	text := l.text
	if text[0] == shown.Escape {
		text = shown.StripEscapes(text)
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
	switch current := s.currentCommit(); {
	case (word == "commit" || word == "From") && commitLine().MatchString(text):
		s.endFile()
		if s.commitCount++; len(s.commits) < maxCommits {
			s.commits = append(s.commits, commit{line: number, id: rest[:7]})
		}
	case current != nil && current.subject == "" && (word == "Subject:" || strings.HasPrefix(text, "    ")):
		current.subject = strings.TrimSpace(rest)
	case word == "@@":
		if sizes := hunkHeader().FindStringSubmatch(text); sizes != nil {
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

// currentCommit returns the commit that is being read, if there is one and it is remembered.
func (s *diffSummary) currentCommit() *commit {
	if s.commitCount == 0 || s.commitCount > len(s.commits) {
		return nil
	}
	return &s.commits[s.commitCount-1]
}

func (s *diffSummary) endFile() {
	f := s.file
	if s.file, s.inHeader = (changedFile{}), false; f.line == 0 {
		return
	}
	s.added, s.removed = s.added+f.added, s.removed+f.removed
	if c := s.currentCommit(); c != nil {
		c.files++
	}
	switch earlier := s.byName[f.name]; {
	case earlier != nil:
		earlier.added, earlier.removed = earlier.added+f.added, earlier.removed+f.removed
	case len(s.files) < maxDiffFiles:
		s.files, s.byName[f.name] = append(s.files, &f), &f
	default:
		s.uncounted = true
	}
}
