package table

import (
	"bufio"
	"io"
	"strings"
)

// manyLines is how many lines that look like rows a quoted cell must hold for its
// opening quote to be taken as a stray one.
const manyLines = 8

// A row is the cells of a line, or of several if a quoted cell has line breaks.
type row struct {
	cells []string
	line  int
}

// used counts the cells up to the last one that is not empty.
func (r row) used() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// filled counts the cells that are not empty.
func (r row) filled() (n int) {
	for _, cell := range r.cells {
		n += min(1, len(cell))
	}
	return n
}

// cell returns a cell without the space that quotes may have kept, or "" if the row is too short.
func (r row) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[i])
}

// A scanner splits text into rows. Package encoding/csv will not do, because
// after a stray quote it either fails or takes the rest of the text for one cell.
type scanner struct {
	layout
	text  *bufio.Reader
	err   error    // why text has no more
	ahead []string // lines that were read but not yet taken
	taken int

	// searched is how many lines were searched for the end of a quoted cell. None of
	// them starts another, so no line is searched twice.
	searched int

	strayQuotes, doubtfulQuotes lineList
}

func newScanner(text io.Reader, l layout) *scanner {
	return &scanner{layout: l, text: bufio.NewReader(text)}
}

// peek returns a line that has not been taken, without its line ending.
func (s *scanner) peek(i int) (line string, ok bool) {
	for len(s.ahead) <= i && s.err == nil {
		if line, s.err = s.text.ReadString('\n'); s.err == nil || s.err == io.EOF && line != "" { //nolint:errorlint // a reader returns exactly io.EOF
			s.ahead = append(s.ahead, strings.TrimRight(line, "\r\n"))
		}
	}
	if len(s.ahead) <= i {
		return "", false
	}
	return s.ahead[i], true
}

// next returns the next row that is not blank, and is no drawn rule.
func (s *scanner) next() (row, bool) {
	for {
		line, ok := s.peek(0)
		if !ok {
			return row{}, false
		}
		r, lines := row{line: s.taken + 1}, 1
		if !s.drawn {
			r.cells, lines = s.splitQuoted(line)
		} else if !isRule(line) {
			r.cells = splitDrawn(line)
		}
		s.ahead, s.taken = s.ahead[lines:], s.taken+lines
		if r.used() > 0 {
			return r, true
		}
	}
}

// splitQuoted returns the cells of the row that starts with a line, and how many lines it takes.
func (s *scanner) splitQuoted(line string) (cells []string, lines int) {
	cells, flaw := s.split(line, false)
	if flaw == unclosed && s.taken >= s.searched {
		if whole, lines := s.joinLines(len(cells)); lines > 0 {
			return whole, lines
		}
	}
	if flaw != none && len(cells) != s.width {
		if lenient, flaw := s.split(line, true); flaw == none && len(lenient) == s.width {
			return lenient, 1
		}
	}
	if flaw == unclosed {
		s.strayQuotes.add(s.taken + 1)
	}
	return cells, 1
}

// joinLines reads a row whose first line ends inside quotes. Width is how many cells that
// line has if the quote is a stray one. It returns no lines if that is the likelier case,
// because the quote never closes properly or the lines that it holds look like rows.
func (s *scanner) joinLines(width int) (cells []string, lines int) {
	rowLike := 0
	for lines = 1; ; {
		line, ok := s.peek(lines)
		if own, _ := s.split(line, false); len(own) == width && width > 1 {
			rowLike++
		}
		s.searched = s.taken + lines
		_, end := s.closingQuote(`"`+line, false)
		if !ok || end == misplaced || rowLike >= manyLines && 10*rowLike >= 9*lines {
			return nil, 0
		}
		lines++
		if _, rest := s.split(`"`+line, false); rest != unclosed {
			break
		}
	}
	cells, flaw := s.split(strings.Join(s.ahead[:lines], "\n"), false)
	if flaw != none || width == s.width && len(cells) != width {
		return nil, 0
	}
	if width == s.width && rowLike == lines-1 {
		s.doubtfulQuotes.add(s.taken + 1)
	}
	return cells, lines
}

// A flaw is what is wrong with a cell that starts with a quote.
type flaw int

const (
	none      flaw = iota
	misplaced      // its next quote is not at the end of a cell
	unclosed
)

// split divides text into cells, without the space around them. The quotes of a flawed
// cell are taken as plain text. If lenient is set, a quoted cell goes on past a quote that is misplaced.
func (l layout) split(text string, lenient bool) (cells []string, worst flaw) {
	cells = make([]string, 0, min(l.width, len(text)+1))
	for more := true; more; {
		text = strings.TrimLeft(text, " ")
		if strings.HasPrefix(text, `"`) && worst != unclosed {
			end, flaw := l.closingQuote(text, lenient)
			if worst = max(worst, flaw); flaw == none {
				cells = append(cells, strings.ReplaceAll(text[1:end], `""`, `"`))
				_, text, more = strings.Cut(text[end:], l.delimiter)
				continue
			}
		}
		var cell string
		cell, text, more = strings.Cut(text, l.delimiter)
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells, worst
}

func (l layout) closingQuote(text string, lenient bool) (int, flaw) {
	for at := 1; ; at++ {
		n := strings.IndexByte(text[at:], '"')
		if n < 0 {
			return 0, unclosed
		}
		at += n
		switch rest := strings.TrimLeft(text[at+1:], " "); {
		case strings.HasPrefix(text[at+1:], `"`):
			at++
		case rest == "" || strings.HasPrefix(rest, l.delimiter):
			return at, none
		case !lenient:
			return 0, misplaced
		}
	}
}

// isRule recognises a line such as |---|:--:| or +----+----+.
func isRule(line string) bool {
	if strings.Trim(line, "-=:|+ ") != "" || !strings.ContainsAny(line, "|+") {
		return false
	}
	return strings.Contains(line, "--") || strings.Contains(line, "==") || strings.Contains(line, "|-|") || strings.Contains(line, ":-")
}

// splitDrawn returns the cells between a line's bars, without padding or bold marks.
func splitDrawn(line string) []string {
	const standIn = "\n" // for an escaped bar, since no line has one
	line = strings.ReplaceAll(line, `\|`, standIn)
	if inner, framed := strings.CutPrefix(strings.TrimSpace(line), "|"); framed && strings.HasSuffix(inner, "|") {
		line = strings.TrimSuffix(inner, "|")
	} else {
		line = strings.TrimPrefix(line, "|")
	}
	cells := strings.Split(line, "|")
	for i, cell := range cells {
		cell = strings.ReplaceAll(strings.TrimSpace(cell), standIn, "|")
		if inner, bold := strings.CutPrefix(cell, "**"); bold && strings.Index(inner, "**") == len(inner)-2 {
			cell = strings.TrimSuffix(inner, "**")
		}
		cells[i] = cell
	}
	return cells
}
