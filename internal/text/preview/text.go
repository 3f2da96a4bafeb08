package preview

import "slices"

// A textSummary previews text that is not data or a diff: a document, a list of
// findings, rows with columns, or a log. It may be several of these at once.
type textSummary struct{ logScanner }

func (s *textSummary) finish(o *output, exit Exit) view {
	lines := s.candidates(&o.last)
	has := func(weight float64) bool {
		return slices.ContainsFunc(lines, func(c *candidate) bool { return c.exit || c.weight >= weight })
	}
	// With no exit status to go by, the text may report one.
	exitsFrom := func(number int64) bool {
		return exit == UnknownExit && slices.ContainsFunc(lines, func(c *candidate) bool { return c.exit && c.number >= number })
	}
	failed := exit == Failed && has(clearWeight) || exitsFrom(0)
	l := new(layout)

	// Words such as "error" report nothing in a document, or in the matches of a search.
	if !failed || exit == UnknownExit && !exitsFrom(o.lines-linesBeforeExit) {
		outline := readOutline(o)
		if !failed || outline.isDocument {
			l.add(outline.reason, outline.headings)
		}
		if outline.isDocument {
			return l.view(o)
		}
	}
	var found findings
	if slices.ContainsFunc(lines, (*candidate).namesPlace) {
		found = readFindings(o)
	}
	if exitsFrom(0) && !found.areErrors {
		found = findings{} // they are not why a long build failed
	}
	if l.intro = found.summary; found.isSearch && !failed {
		return l.view(o)
	}
	if l.add("examples", found.examples); found.summary == "" {
		l.addAlignedColumns(o, failed || exit == UnknownExit && has(stressedWeight))
	}

	// Where the command succeeded, or there is something better to show, only a clear failure counts.
	isOnlyLog := len(l.sections) == 0 && !found.areErrors
	if !exitsFrom(0) && (exit == Succeeded || found.areErrors || !isOnlyLog && !failed) {
		for _, c := range lines {
			if c.exit = c.exit && failed; c.weight < clearWeight {
				c.weight = 0
			}
		}
	}
	if has(troubleWeight) {
		reason, isClear := "lines that may say what went wrong", exit == Failed || exit == UnknownExit && has(clearWeight)
		if exit == Succeeded {
			reason = "lines that mention errors"
		}
		l.add(reason, s.rank(lines, exitsFrom(0) || isClear && (isOnlyLog || failed && found.summary == "")))
		l.longEnds = isOnlyLog && !isClear
	}
	return l.view(o)
}
