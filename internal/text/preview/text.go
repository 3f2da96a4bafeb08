package preview

import "slices"

// finish previews text that is neither data nor a diff: a document, a list of findings,
// rows with columns, or a log. A text may be several of these, which then share the room.
func (s *logScanner) finish(o *output, exit Exit) view {
	o.maskAlignedSecrets()
	lines := s.candidates(&o.last)
	has := func(weight float64) bool {
		return slices.ContainsFunc(lines, func(c *candidate) bool { return c.exit || c.weight >= weight })
	}
	// With no exit status to go by, a line of the text may report a failed one.
	var exitLine int64
	for _, c := range lines {
		if c.exit && exit == UnknownExit {
			exitLine = c.number
		}
	}
	reportsExit := exitLine > 0
	failed := reportsExit || exit == Failed && has(clearWeight)
	l := new(layout)

	// In a document, words such as "error" report nothing, and neither does an exit status far from its end.
	if !failed || reportsExit && exitLine < o.lines-linesBeforeExit {
		outline := readOutline(o)
		if !failed || outline.isDocument {
			l.add(outline.reason, outline.headings)
		}
		if outline.isDocument {
			return l.view(o)
		}
	}

	found := readFindings(o)
	if reportsExit && !found.areErrors {
		found = findings{} // warnings are not why a long build failed
	}
	l.intro = found.summary
	if found.isSearch && !failed { // its matches only quote such words
		return l.view(o)
	}
	l.add("examples", found.examples)
	if found.summary == "" {
		l.addAlignedColumns(o, failed || exit == UnknownExit && has(stressedWeight))
	}

	// Where the command succeeded, or there is something better to show, only a clear failure counts.
	isOnlyLog := len(l.sections) == 0 && !found.areErrors
	if !reportsExit && (exit == Succeeded || found.areErrors || !isOnlyLog && !failed) {
		for _, c := range lines {
			c.exit = c.exit && failed
			if c.weight < clearWeight {
				c.weight = 0
			}
		}
	}
	if has(troubleWeight) {
		reason := "lines that may say what went wrong"
		if exit == Succeeded {
			reason = "lines that mention errors"
		}
		isClear := exit == Failed || exit == UnknownExit && has(clearWeight)
		l.add(reason, s.rank(lines, reportsExit || isClear && (isOnlyLog || failed && found.summary == "")))
		l.longEnds = isOnlyLog && !isClear
	}
	return l.view(o)
}
