package preview

import (
	"fmt"
	"strings"
	"testing"
)

var quiet = lines(3000, "step %d compiled without trouble")

func TestWeightOfALine(t *testing.T) {
	for weight, texts := range map[float64][]string{
		stressedWeight: {"error: boom", "--- FAIL: TestX", "error[E0308]: mismatched types", "npm ERR! code 1", "##[error]Oops",
			"java.io.IOException: closed", "test_x.py::test_a FAILED", "\x1b[1merror\x1b[0m: x", "Caused by: x", "test a ...FAILED"},
		clearWeight:   {"Failed to load it", "a.ts(1,5): error TS2322: no", "  ✗ adds two numbers", "  × adds", "❌ lint"},
		failureWeight: {"Tests: 2 failed, 0 errors"},
		troubleWeight: {"sh: cc: command not found", "\x1b[31mno keyword\x1b[0m"},
		warningWeight: {"a.c:1 warning: this cannot fail"},
		0: {"Unpacking libgpg-error0", "cc -Werror errors.c", "0 errors, no failures", "Failures: 0, Errors: 0", "--- PASS: TestError (0s)",
			"=== RUN   TestFail", "  ✓ throws an error", "ok 3 - fails twice", "test a::error ... ok", "test_a.py::error PASSED",
			"\x1b[32m[+] fails well\x1b[0m", "-DFAIL_FAST=1 ERROR_LIMIT", "terror", " 12 |   raise ValueError:", "\x1b[36;1mecho \"error: no tag\"\x1b[0m"},
	} {
		for _, text := range texts {
			// A CI service may add a job's name and a time, and spell escapes out.
			for _, text := range []string{text, "on error\tTest\t2025-03-01T10:20:30Z " + strings.ReplaceAll(text, "\x1b", "^[")} {
				if v, _ := judge([]byte(text)); v.weight != weight {
					t.Errorf("%q weighs %v, want %v", text, v.weight, weight)
				}
			}
		}
	}
}

// Only the text near a keyword is looked at, or a line of minified code would take quadratic time.
func TestALongLineOfKeywordsIsWeighed(t *testing.T) {
	if v, _ := judge([]byte(strings.Repeat("error", 400_000) + " fatal: x")); v.weight != stressedWeight || v.at != 2_000_001 {
		t.Errorf("got %+v", v)
	}
}

func TestEveryKeywordIsFoundAtEveryPosition(t *testing.T) {
	for _, k := range keywords {
		for at := range 4 {
			for _, after := range []string{"", "Z", " é"} {
				if got, found := findKeyword([]byte(strings.Repeat("#", at)+k.text+after), 0); got != k || found != at {
					t.Errorf("%q at %d: got %q at %d", k.text, at, got.text, found)
				}
			}
		}
	}
}

func TestFailedExits(t *testing.T) {
	for text, want := range map[string]bool{
		"Process completed with exit code 1.": true, `"make" exited with 2.`: true, "exit status 101": true, "Exit code: -1": true,
		"exited with code 137": true, "exited with 0.": false, "exit code 0": false, "test -f x || exit 1": false,
		"##[warning]The process 'git' failed with exit code 128": false,
	} {
		if v, _ := judge([]byte(text)); v.exit != want {
			t.Errorf("%q: got %v", text, v.exit)
		}
	}
}

func TestFailureInTheMiddleIsShownWithItsLineNumbers(t *testing.T) {
	passing := lines(2000, "=== RUN   TestErrors%d\n--- PASS: TestErrors%d (0.00s)")
	check(t, passing+"=== RUN   TestSum\n    sum_test.go:9: got 3, want 4\n--- FAIL: TestSum (0.00s)\n"+passing+"FAIL\n",
		"=== RUN   TestErrors1\n", "4002: sum_test.go:9: got 3, want 4\n4003:--- FAIL: TestSum (0.00s)\n", ":FAIL\n", "Line:4001")
}

func TestRunsOfSimilarLinesAreLeftOut(t *testing.T) {
	running, passed := lines(1500, "=== RUN   TestTax/%d"), lines(1500, "    --- PASS: TestTax/%d (0.00s)")
	notice := check(t, running+"    tax_test.go:21: got 1, want 2\n"+running+passed+"    --- FAIL: TestTax/0 (0.00s)\n"+passed+"FAIL\n",
		"got 1, want 2\n", "--- FAIL: TestTax/0", "Line:450")
	if strings.Count(notice, "RUN") > shortHeadLines+2 || strings.Count(notice, "PASS") > 5 {
		t.Errorf("too many lines that say nothing:\n%s", notice)
	}
}

func TestFoldedLinesWithNoFailureWordHaveACount(t *testing.T) {
	check(t, quiet+lines(40, "a.py:%d:80: E501 line too long")+"exit status 1\n"+quiet, "line too long [×40 or more]\n")
}

func TestSpeltOutColoursTakeNoRoom(t *testing.T) {
	wantNone(t, check(t, "^[[1mstart^[[0m\n"+quiet+"^[[31merror^[[0m: boom\n"+quiet+"^[[2mend^[[0m\n", "\n1:start\n", "3002:error: boom\n", ":end\n"), "^[")
}

func TestCleaningUpAndTimestampsTakeNoRoom(t *testing.T) {
	log := quiet + "src/a.js 3:1 use const\n##[error]Process completed with exit code 1.\n" + lines(300, "removing layer %d") + "done\n"
	for _, stamp := range []string{"2025-03-01T10:20:30.1234567Z ", "[10:20:30] ", "build\tRun tests\t2025-03-01T10:20:30.1Z ",
		"2025-03-01T10:20:30.123456Z 01O ", "\uFEFF2025/03/01 10:20:30,5+01:00 "} {
		stamped := stamp + strings.ReplaceAll(strings.TrimSuffix(log, "\n"), "\n", "\x1b[0m\r\n"+stamp)
		wantNone(t, check(t, stamped, "\n3001:src/a.js 3:1 use const\n", ":done\n"), "10:20", "01O", "\x1b", "\r")
	}
}

func TestRepeatsAreFoldedAndTheRareFailureStandsOut(t *testing.T) {
	common := lines(1500, "ERROR request %d timed out\njava.net.SocketTimeoutException: read\n\tat a.Client.get(Client.java:7)\nINFO retrying %d")
	rare := "java.lang.IllegalStateException: no ledger\n" + lines(70, "\tat b.Frame%d.call(Frame.java:1)") + "Caused by: java.io.EOFException: ledger.db\n"
	notice := check(t, quiet+common+rare+common+quiet, "timed out [×3000]", "9001:java.lang.IllegalStateException", "9072:Caused by: java.io.EOFException")
	if strings.Count(notice, "timed out") != 1 {
		t.Errorf("not folded:\n%s", notice)
	}
}

func TestFailureSurvivesAFloodOfWarningsInBoundedMemory(t *testing.T) {
	var flood strings.Builder
	for i := range 12_000 {
		fmt.Fprintf(&flood, "a.c: warning: unused %s\n", word(i))
	}
	text := flood.String() + "b.c: error: boom\n" + strings.ReplaceAll(flood.String(), "unused", "unread")
	check(t, text, "12001:b.c: error: boom\n")
	s := newLogScanner()
	whole := &block{text: []byte(text)}
	s.read(whole)
	if n := len(s.candidates(whole)); n > 4*pileEndLines || len(s.repeats) > maxPatterns {
		t.Errorf("%d candidates, %d patterns", n, len(s.repeats))
	}
}

func TestFailureIsFoundInOddLines(t *testing.T) {
	check(t, strings.ReplaceAll(quiet+"error: disk full\n"+quiet, "\n", "\r"), "[… text not shown", "]\n1:error: disk full\n{")
	check(t, quiet+"cc "+strings.Repeat("-Iinclude ", 20_000)+"fatal: disk full\n"+quiet, "3001:", "fatal: disk full\n")
}

func TestLogWithNoFailureShowsItsEnds(t *testing.T) {
	text := quiet + "warning: old API\n0 errors\n" + quiet
	plain := Builder{HeadPercent: 50}
	_, _ = plain.Write([]byte(text))
	if want := plain.Notice(4096, "[heading]\n", func(next Next) string { return fmt.Sprintf("%+v", next) }); check(t, text) != want || len(want) < 3950 {
		t.Errorf("want\n%s", want)
	}
}

// The tests' names differ in their letters, so they do not fold as similar lines would.
func TestWhatAFailedTestPrintedIsShownAndPassingLinesAreNot(t *testing.T) {
	var ran, ended strings.Builder
	for i := range 900 {
		name, result := "TestParse/"+word(i), "PASS"
		fmt.Fprintf(&ran, "=== RUN   %s\n", name)
		if i == 412 {
			ran.WriteString("    parse_test.go:31: \n        Input: 1 + 2 * 3\n        Got:   9\n        Want:  7\n")
			result = "FAIL"
		} else if i%37 == 0 {
			ran.WriteString("    parse_test.go:20: not on this platform\n")
			result = "SKIP"
		}
		fmt.Fprintf(&ended, "    --- %s: %s (0.00s)\n", result, name)
	}
	notice := check(t, ran.String()+"--- FAIL: TestParse (0.10s)\n"+ended.String()+"FAIL\nFAIL\tshop\t0.2s\nFAIL\n",
		"425:=== RUN   TestParse/ebc\n426: parse_test.go:31:\n427: Input: 1 + 2 * 3\n428: Got:   9\n429: Want:  7\n", "--- FAIL: TestParse/ebc", "Line:425 ")
	_, middle, _ := strings.Cut(notice, "not shown")
	middle, _, _ = strings.Cut(middle, tailMark)
	wantNone(t, middle, "PASS", "SKIP", "platform")
}

func TestOneFailureInALongLineOfMarkup(t *testing.T) {
	passed := strings.ReplaceAll(lines(800, `<testcase name="test_%d" time="0.1"/>`), "\n", "")
	before := `<testsuite errors="0">` + passed + `<testcase name="test_total">`
	check(t, before+`<failure message="wanted 10">at Basket.java:88</failure></testcase>`+passed,
		"1:<testcase name=\"test_total\">\n1:<failure message=\"wanted 10\">at Basket.java:88</failure>\n", fmt.Sprintf("Offset:%d ", len(before)-maxCandidateBytes))
}

func TestEachFailureInALongLineOfMarkupIsShownWithItsTest(t *testing.T) {
	passed := strings.ReplaceAll(lines(500, `<testcase name="test_%d" time="0.1"/>`), "\n", "")
	failed := lines(3, `<testcase name="test_900%d" time="0.1"><failure message="wanted %d">at a.py:8</failure></testcase>`)
	check(t, "<testsuite>"+passed+strings.ReplaceAll(failed, "\n", passed), `"test_9001"`, `"test_9002"`, `"test_9003"`)
}

func TestNothingWentWrongInACommandThatSucceeded(t *testing.T) {
	notice := noticeAfter(Succeeded, quiet+"error: retrying\n"+quiet+"exit status 1\n"+quiet, 4096, 4096)
	wantAll(t, notice, "3001:error: retrying\n")
	wantNone(t, notice, "wrong")
	wantNone(t, noticeAfter(Succeeded, lines(3000, "step %d")+"the file was not found, as expected\n"+quiet, 4096, 4096), "wrong", "found")
}
