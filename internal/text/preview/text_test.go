package preview

import (
	"fmt"
	"strings"
	"testing"
)

func TestALineStandsUnderItsOwnHeading(t *testing.T) {
	var text strings.Builder
	for file := range 60 {
		fmt.Fprintf(&text, "\n/src/%s.js\n", word(file))
		for n := 1; n < 40; n++ {
			severity := "warning"
			if file%9 == 4 && n%15 == 0 {
				severity = "error"
			}
			fmt.Fprintf(&text, "  %2d:1  %s  '%s' of %s.js is unused  no-%ss\n", n, severity, word(n), word(file), severity)
		}
	}
	notice := check(t, text.String(), "14 errors in 7 files, 2326 warnings in 60 files", "[The errors by code: no-errors ×14]")
	_, middle, _ := strings.Cut(notice, "not shown")
	middle, _, _ = strings.Cut(middle, tailMark)
	heading := ""
	for line := range strings.Lines(middle) {
		if _, file, ok := strings.Cut(line, ":/src/"); ok {
			heading = strings.TrimSpace(file)
		} else if strings.Contains(line, "unused") && !strings.Contains(line, " of "+heading) {
			t.Errorf("%q stands under %s in\n%s", line, heading, notice)
		}
	}
	if n := strings.Count(middle, " error "); n != 14 {
		t.Errorf("%d errors in\n%s", n, notice)
	}
}

func TestFindingsAreCountedByFileAndCode(t *testing.T) {
	text := lines(400, "src/a.ts(%d,5): error TS2322: Type 'a%d' is wrong.") + "src/b.ts(1,1): error TS2304: No name.\n" + lines(27, "src/c.ts(%d,1): error TS7006: Any.")
	check(t, text, "428 errors in 3 files", "TS2322 ×400, TS7006 ×27, TS2304 ×1]", "src/a.ts ×400, src/c.ts ×27, src/b.ts ×1]", "\n401:src/b.ts(1,1)")
	check(t, lines(300, "F401 `a%d` is unused\n  --> a.py:%d:1\n   |\n"), "300 lines in 1 file", "F401 ×300")
}

func TestMatchesOfASearchReportNoFailure(t *testing.T) {
	wantNone(t, check(t, lines(900, `a.go:%d:	panic("error: %d")`)+lines(50, "b.go:%d:x"), "a.go ×900, b.go ×50"), "wrong")
}

func TestDocumentsShowTheirHeadings(t *testing.T) {
	prose := lines(100, "Error: it failed, with exit status 1")
	for text, heading := range map[string]string{
		"<!DOCTYPE html>\n" + lines(30, "<h2 id=a><a>Part\n%d</a></h2>\n"+prose):                  ":<h2> Part 17\n",
		"# Title\n\n" + lines(30, "## Part %d\n\n```\n\n# a comment\n```\n"+prose):                ":## Part 17\n",
		"// Package a.\npackage a\n" + lines(30, "func F%d() {\n"+lines(100, `	panic("x");`)+"}"): ":func F17() {\n",
		"import os\n" + lines(30, "def f%d():\n"+lines(100, `    raise ValueError("x")`)):         ":def f17():\n",
	} {
		text += lines(100, "the end")
		for _, exit := range []Exit{UnknownExit, Succeeded} {
			notice := noticeAfter(exit, text, 4096, 4096)
			wantAll(t, notice, heading, "headings (there are 3")
			wantNone(t, notice, "wrong", "a comment")
		}
	}
}

func TestAPlanShowsItsRareChangesFirst(t *testing.T) {
	change := func(n int, name, what string) string {
		return lines(n, "\n  # queue."+name+"%d "+what+"\n  + resource \"queue\" {\n"+lines(5, `      + on_error = "retry"`)+"    }")
	}
	text := lines(3000, "queue.q%d: Refreshing state... [id=%d]") + change(300, "a", "will be created") + change(2, "b", "will be destroyed") +
		change(1, "c", "will be updated in-place") + change(300, "d", "will be created") + "\nPlan: 600 to add, 1 to change, 2 to destroy.\n" + lines(20, "  + output%d = 1")
	for _, exit := range []Exit{UnknownExit, Succeeded, Failed} { // a plan may exit with 2 to say that it has changes
		wantAll(t, noticeAfter(exit, text, 4096, 4096), "queue.a1 will be created [×600]", "queue.b1 will be destroyed", "queue.b2 will be destroyed",
			"queue.c1 will be updated", "Plan: 600 to add")
	}
}
