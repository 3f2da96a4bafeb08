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
			`.items[]."the path" string`, ".items[].tags array of 0 to 2; each number: e.g. 1\n", ".items[].why null", ".done boolean: true\n", `{"items":[`, "Query:keys")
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

func TestTextWithinJSONIsPointedOut(t *testing.T) {
	check(t, `{"exit":1,"stdout":"`+strings.Repeat(`done\n`, 20_000)+`"}`, ".stdout string of up to 12000", "Query:.stdout | split(")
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
	notice := check(t, `{"items":[`+strings.Repeat(item, 6000)+`{}],"next":{"page":2}}`, "Only the first 5 MiB", ".items array of 6001\n", ".next.page number: 2")
	wantNone(t, notice, "×")
}

func TestJSONThatBreaksOffSaysSo(t *testing.T) {
	records := string(testtext.Records(100_000, 1))
	check(t, records+"npm ERR! it broke\n", fmt.Sprintf("From offset %d on", len(records)), "npm ERR! it broke\n")
	check(t, records+`{"id":`, "cut short")
	check(t, strings.Repeat("[", 100_000), "cut short")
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
		check(t, text, fmt.Sprintf("%d rows and 5 columns, separated by %s", rows, name), "\norder: e.g. 1\n", "\nkind: sale, refund", "tonumber", "CSV:true")
	}
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	table := "id;name;sum\n" + lines(9000, "%d;error;1,5")
	for _, text := range []string{
		strings.ReplaceAll(table, "\n", "\r"), "sep=;\r\n" + table, "Sales, all\n\n" + table, "\uFEFF;;\nSales;;\n;;\n" + table + ";;\n;;\n",
		strings.ReplaceAll(table, "\n", ";;;;\n"),
	} {
		check(t, text, "9000 rows and 3 columns, separated by semicolons", "\n9000;error;1,5", `Query:select(.id == "1")`)
	}
	check(t, ",a,a\n"+lines(9000, "%d,x,y"), "\na_3: y", `Query:select(._1 == "1")`)
}

func TestFilesOfADiff(t *testing.T) {
	text := "diff --git a/my file.sql b/my file.sql\n--- a/my file.sql\t\n+++ b/my file.sql\t\n@@ -1,2 +1,2 @@\n--- a comment\n+++ another\n same\n" +
		"diff --git a/old.go b/old.go\ndeleted file mode 100644\n--- a/old.go\n+++ /dev/null\n@@ -1,9000 +0,0 @@\n" + lines(9000, "-error %d") +
		"diff --git a/a.png b/a.png\nBinary files a/a.png and b/a.png differ\n" +
		"diff --git a/x \"b/\\303\\251\"\nrename from x\nrename to \"\\303\\251\"\n"
	for _, text := range []string{text, "commit 0123456789\n\n    Message\n\n" + text, "\x1b[1m" + strings.ReplaceAll(text, "\n", "\x1b[m\r\n\x1b[1m")} {
		before, _, _ := strings.Cut(text, "diff")
		at := strings.Count(before, "\n")
		check(t, text, "4 files, +1 -9001", fmt.Sprintf("\nmy file.sql %d +1 -1\nold.go %d +0 -9000 deleted\na.png %d +0 -0 binary\né %d +0 -0 renamed\n", at+1, at+8, at+9013, at+9015))
	}
}

func TestDiffOfManyFilesIsListedByFolder(t *testing.T) {
	file := "--- internal/some/folder/f%d.go\t2025\n+++ internal/some/folder/f%d.go\t2025\n@@ -1 +1 @@\n-a\n+b"
	check(t, lines(150, file), "\ninternal/some/folder/\n f1.go 1 +1 -1\n", " f150.go 746 +1 -1\n")
	check(t, lines(400, file), "\ninternal/some/folder/ 1 +400 -400: f1.go, f2.go, ", ", f400.go\n")
	check(t, lines(1500, file), "1500 files, +1500 -1500", "\ninternal/some/folder/ 1 +1500 -1500: 1500 files\n")
	deep := lines(900, strings.ReplaceAll(file, "folder", "d%d")) + strings.ReplaceAll(file, "internal/some/folder/f%d", "last/z")
	check(t, deep, "\ninternal/some/ 1 +900 -900: 900 files\nlast/ 4501 +1 -1")
	check(t, lines(maxDiffFiles+1, strings.ReplaceAll(file, "internal", "d%d")), "Only the first 10000 files", "more folders]")
}
