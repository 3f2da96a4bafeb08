package preview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testtext"
)

func TestShapeOfADocument(t *testing.T) {
	items := lines(4000, `{"id":%d,"status":"ok","the path":"a\"]}/%d","tags":[]},`) + `{"id":0,"status":"failed","tags":[1,2],"why":null}`
	text := `{"items":[` + items + `],"done":true}`
	for _, text := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n  "), strings.ReplaceAll(text, "\n", "")} {
		check(t, text, "[JSON. ", ".items array of 4001\n", ".items[].id number: e.g. 1\n", `.items[].status string: "ok" ×4000, "failed"`+"\n",
			`.items[]."the path" string`, ".items[].tags array of 0 to 2; each number: e.g. 1\n", ".items[].why null", ".done boolean: true\n", `{"items":[`, `Query:.items[] | select(.status == "failed")`)
	}
}

func TestKeysThatAreDataAreDescribedTogether(t *testing.T) {
	text := `{"versions":{` + lines(3000, `"1.%d.0":{"name":"p","dependencies":{"a":"^%d"}},`) + `"2.0.0":{"name":"p"}}}`
	wantNone(t, check(t, text, `.versions object of 3001 keys, e.g. "1.1.0"`, `.versions[].name string: "p" ×3001`, ".versions[].dependencies.a string"), `."1.1.0"`)
}

func TestPathsThatHoldTheBulkComeBeforeOthers(t *testing.T) {
	var settings strings.Builder
	for i := range 150 {
		fmt.Fprintf(&settings, `"setting_%s":%s,`, word(i), []string{"1", "true"}[i%2])
	}
	check(t, `{"settings":{`+settings.String()+`"z":1},"data":[`+lines(5000, `{"user":{"id":%d}},`)+`{}],"total":5000}`,
		".settings object of 151 keys\n", ".data[].user.id number", ".total number: 5000\n", "more paths]")
}

func TestALogWithinJSONIsPreviewedAsALog(t *testing.T) {
	for _, log := range []string{quiet, strings.Repeat(quiet, 25)} {
		n := strings.Count(log, "\n")
		check(t, `{"exit":1,"content":[{"text":`+quoted(log+"error: no \"Zoë\" in <C:\\new>\n"+quiet)+`}]}`, ".content[].text string of up to ",
			fmt.Sprintf("\n%d:error: no \"Zoë\" in <C:\\new>\n", n+1), fmt.Sprintf(`Query:.content[0].text | split("\n")[%d:%d][]`, n, n+PassageLines))
	}
}

func TestJSONAmongOtherLinesHasAShape(t *testing.T) {
	document := `{"items":[` + "\n" + lines(4000, `{"id":%d},`) + `{"id":0}]}` + "\n"
	for _, text := range []string{"Warning: old flag\n" + document, "Here it is:\n```json\n" + document + "```\n", "Result: " + document} {
		check(t, text, ".items array of 4001\n")
	}
	records := lines(2000, `{"id":%d,"done":true}`)
	check(t, records+"[WARN] slow\n{not JSON}\nretrying\npanic: boom\n"+records, "[4000 JSON values", "4 lines of other text", "2004:panic: boom\n")
}

func TestRecordsWithRareValuesAreShown(t *testing.T) {
	passed := lines(2000, `{"Action":"run","Package":"shop","Test":"Test%d"}`+"\n"+`{"Action":"pass","Package":"shop","Test":"Test%d"}`)
	failed := `{"Action":"fail","Package":"shop","Test":"TestSum"}` + "\n"
	check(t, passed+failed+passed, `4001:{"Action":"fail","Test":"TestSum"}`, `Query:select(.Action == "fail")`)
	wantAll(t, noticeOf(strings.Repeat(passed, 25)+failed+passed, 1<<20, 4096), "[104001 JSON values", `100001:{"Action":"fail","Test":"TestSum"}`)

	// A record is shown with the fields above it, and an entry of a map with its key.
	files := lines(900, `{"file":"f%d.js","messages":[{"line":%d,"level":"hint"}]},`)
	check(t, "["+files+`{"file":"bad.js","messages":[{"line":1,"level":"hint"},{"line":7,"level":"blocker"}]}]`, `{"file":"bad.js","line":7,"level":"blocker"}`)
	check(t, "{"+lines(3000, `"host%d":{"state":"up"},`)+`"db":{"state":"down"}}`, `{"db","state":"down"}`)
	// So is one with a field that few have.
	check(t, lines(3000, `{"id":%d}`)+`{"id":0,"why":"the disk is full"}`+"\n"+lines(3000, `{"id":%d}`), `3001:{"id":0,"why":"the disk is full"}`)
}

func TestRowsWithRareValuesAreShown(t *testing.T) {
	for _, format := range []string{"%s,%s,%s", "| %s | %s | %s |", "%-20s  %-12s  %s"} {
		row := func(cells ...any) string { return fmt.Sprintf(format, cells...) }
		header, usual := row("NAME", "STATUS", "AGE")+"\n", lines(2000, row("web-%d", "Running", "%d"))
		if format[0] == '|' {
			header += row("---", "---", "---") + "\n"
		}
		check(t, header+usual+row("db-1", "Pending", "7")+"\n"+usual, ":"+row("db-1", "Pending", "7")+"\n", "Running ×4000, Pending")
	}
	requests := lines(1000, `10.0.0.%d - "GET /item/%d HTTP/1.1" 200 %d`)
	check(t, requests+`10.0.0.1 - "GET /cart HTTP/1.1" 502 0`+"\n"+requests, `1001:10.0.0.1 - "GET /cart HTTP/1.1" 502 0`)
}

func TestARareBooleanIsSoughtAsOne(t *testing.T) {
	check(t, "id,paid\n"+lines(5000, "%d,True")+"0,False\n", "\n.paid boolean: True ×5000, False\n", "Query:select(.paid == false)")
}

func TestTableWithNoHeader(t *testing.T) {
	check(t, lines(5000, "%d,2025-03-01,larch,%d.50"), "5000 rows and 4 columns, separated by commas, with no header", "\n._4 number")
}

func TestCommitsAreListedAndEachFileIsCountedOnce(t *testing.T) {
	commit := "commit abcdef0%d\nAuthor: a\nDate:   today\n\n    Fix error %d\n\n    Why.\n"
	check(t, lines(900, commit), "[900 commits", "\n9:abcdef0 Fix error 2\n", "more; to list them")
	check(t, lines(1200, commit+"diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-commit 01234567\n+b"),
		"[1200 commits", "\n14:abcdef0 Fix error 2 (1 file)\n", "A diff of 1 file, +1200 -1200", "\n8:a.go +1200 -1200\n")
}

func TestShapeOfRecords(t *testing.T) {
	text := string(testtext.Records(200_000, 1))
	n := strings.Count(text, "\n")
	for _, text := range []string{text, strings.ReplaceAll(text, "\n", "")} {
		check(t, text, fmt.Sprintf("[%d JSON values", n), fmt.Sprintf(`"error" ×%d`+"\n", n/100), `Query:select(.level == "error")`)
	}
}

func TestLengthsAreExactPastThePartThatIsDescribed(t *testing.T) {
	item := `{"text":"` + strings.Repeat(`\\\"]`, 200) + `","kind":["a"]},`
	notice := check(t, `{"items":[`+strings.Repeat(item, 6000)+`{}],"next":{"page":2}}`, "Past the first 4 MiB", ".items array of 6001\n", ".next.page number: 2")
	wantNone(t, notice, "×")
}

func TestJSONThatBreaksOffSaysSo(t *testing.T) {
	records := string(testtext.Records(100_000, 1))
	check(t, records+"npm ERR! it broke\n", "leaves out 1 line of other text", ":npm ERR! it broke\n")
	check(t, records+`{"id":`, "cut short")
}

func TestABrokenDocumentIsNotTakenForRecords(t *testing.T) {
	items := lines(4000, " {\n  \"id\": %d\n },")
	wantNone(t, check(t, "{\"items\":[\n"+items+"warning: slow\n"+items+"{}]}\n", "[JSON. It is broken on line 12002, where", "12002:warning: slow\n"), "leaves out", "\n.id")
	check(t, `{"items":[`+strings.Repeat(`{"s":"ok"},`, 9000)+"{\"s\":\"curl: transfer closed\n", "It is broken on line 1,", ".items[].s string")
}

func TestATornLineCostsOnlyItself(t *testing.T) {
	const record = `{"note":"a line of just 32 b."}` + "\n"
	for _, n := range []int{3000, startBytes/32 - 1} { // the second ends a block
		text := strings.Repeat(record, n) + `{"note":"torn, and of 32 too.",` + "\n" + strings.Repeat(record, 3000)
		wantAll(t, noticeOf(text, 1<<20, 4096), fmt.Sprintf("[%d JSON values", n+3000), "leaves out 1 line", fmt.Sprintf("not JSON:]\n%d:{\"note\":\"torn", n+1))
	}
}

func TestNumbersThatPythonWritesAreNumbers(t *testing.T) {
	check(t, "["+lines(9000, `{"v":1},`)+`{"v":NaN},{"v":-Infinity}]`, ". array of 9002\n", ".[].v number: 1 ×9000, NaN, -Infinity\n")
}

func TestLongJSONLinesGiveNoCountsOfValues(t *testing.T) {
	text := string(testtext.Records(3<<20, 1))
	n := strings.Count(text, "\n") + 1
	notice := noticeOf(text+`{"id":0,"level":"fatal"}`+"\n", 1<<20, 4096)
	wantAll(t, notice, fmt.Sprintf("[%d JSON values", n), "Past the first 2 MiB", fmt.Sprintf("share:]\n%d:{\"id\":0,\"level\":\"fatal\"}", n))
	wantNone(t, notice, "×")
}

func TestTheKeyOfAMapHeadsOnlyItsOwnEntry(t *testing.T) {
	text := `{"hosts":{` + lines(20, `"host%d":{},`) + `"last":{}},"jobs":[` + lines(5000, `{"state":"up"},`) + `{"state":"down"}]}`
	check(t, text, "\n5021:{\"state\":\"down\"}\n")
}

func TestLogsAreNotTakenForData(t *testing.T) {
	for _, format := range []string{"[INFO] step %d", "[%d/3000] Building a.o", "[%d] started", "[2025-01-01 10:00:00] step %d", `{step %d}`,
		"2025-01-01 10:00:00,%d INFO done", "ok  \texample.com/pkg%d\t0.%ds", "a.ts(%d,5): note", "Fetched %d, please wait", "web_%d | ready"} {
		check(t, lines(9000, format)+"error: boom\n"+lines(3000, format), "9001:error: boom")
	}
}

func TestColumnsAndRows(t *testing.T) {
	table := string(testtext.Table(200_000, 1))
	rows := strings.Count(table, "\n") - 1 + 2
	table += "0,DE,sale,1,\"two\n\nlines, \"\"quoted\"\"\"\n0,DE,sale,1,5\" disk\n\n"
	table = strings.Replace(table, "\n7,", "\n  \n7,one too many,", 1)
	for name, text := range map[string]string{
		"commas":     "\uFEFF" + strings.ReplaceAll(table, "\n", "\r\n"),
		"tabs":       strings.ReplaceAll(table, ",", "\t"),
		"semicolons": strings.ReplaceAll(table, ",", ";"),
		"bars":       strings.ReplaceAll(table, ",", "|"),
	} {
		check(t, text, fmt.Sprintf("%d rows and 5 columns, separated by %s", rows, name), "\n.order number: e.g. 1\n", "\n.kind text: sale ×", "CSV:true")
	}
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	table := "id;name;sum\n" + lines(9000, "%d;error;1,5")
	for _, text := range []string{
		strings.ReplaceAll(table, "\n", "\r"), "sep=;\r\n" + table, "Sales, all\n\n" + table, "\uFEFF;;\nSales;;\n;;\n" + table + ";;\n;;\n",
		strings.ReplaceAll(table, "\n", ";;;;\n"),
	} {
		check(t, text, "9000 rows and 3 columns, separated by semicolons", ":9000;error;1,5", `Query:select(.id == 1)`)
	}
	check(t, ",a,a\n"+lines(9000, "%d,x,y"), "\n.a_3 text: y", `Query:select(._1 == 1)`)
}

func TestFilesOfADiff(t *testing.T) {
	text := "diff --git a/my file.sql b/my file.sql\n--- a/my file.sql\t\n+++ b/my file.sql\t\n@@ -1,2 +1,2 @@\n--- a comment\n+++ another\n same\n" +
		"diff --git a/old.go b/old.go\ndeleted file mode 100644\n--- a/old.go\n+++ /dev/null\n@@ -1,9000 +0,0 @@\n" + lines(9000, "-error %d") +
		"diff --git a/a.png b/a.png\nBinary files a/a.png and b/a.png differ\n" +
		"diff --git a/x \"b/\\303\\251\"\nrename from x\nrename to \"\\303\\251\"\n"
	for _, text := range []string{text, "commit 0123456789\n\n    Message\n\n" + text, "\x1b[1m" + strings.ReplaceAll(text, "\n", "\x1b[m\r\n\x1b[1m")} {
		before, _, _ := strings.Cut(text, "diff")
		at := strings.Count(before, "\n")
		check(t, text, "4 files, +1 -9001", fmt.Sprintf("\n%d:my file.sql +1 -1\n%d:old.go +0 -9000 deleted\n%d:a.png +0 -0 binary\n%d:é +0 -0 renamed\n", at+1, at+8, at+9013, at+9015))
	}
}

func TestDiffOfManyFilesIsListedByFolder(t *testing.T) {
	file := "--- internal/some/folder/f%d.go\t2025\n+++ internal/some/folder/f%d.go\t2025\n@@ -1 +1 @@\n-a\n+b"
	check(t, lines(150, file), "\n1:internal/some/folder/\n 1:f1.go +1 -1\n", " 746:f150.go +1 -1\n")
	check(t, lines(400, file), "\n1:internal/some/folder/ +400 -400: f1.go, f2.go, ", ", f400.go\n")
	check(t, lines(1500, file), "1500 files, +1500 -1500", "\n1:internal/some/folder/ +1500 -1500: 1500 files\n")
	deep := lines(900, strings.ReplaceAll(file, "folder", "d%d")) + strings.ReplaceAll(file, "internal/some/folder/f%d", "last/z")
	check(t, deep, "\n1:internal/some/ +900 -900: 900 files\n4501:last/ +1 -1: 1 file\n")
	check(t, lines(maxDiffFiles+1, strings.ReplaceAll(file, "internal", "d%d")), "more than 10000 files", "more folders]")
}
