package table

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func readAll(t *testing.T, text string) (rows, notes string) {
	var all []map[string]any
	r := NewReader(strings.NewReader(text))
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			encoded, _ := json.Marshal(all)
			return string(encoded), strings.Join(r.Notes(""), " ")
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
}

// wantNote fails unless the notes have a part, or are empty if that is.
func wantNote(t *testing.T, name, notes, part string) {
	t.Helper()
	if !strings.Contains(notes, part) || part == "" && notes != "" {
		t.Errorf("%s: got the notes %q, want %q", name, notes, part)
	}
}

func TestATableReadsAlikeHoweverItWasSaved(t *testing.T) {
	const want = `[{"id":"007","name":"Ann","sum":1.5},{"id":"008","name":"Bo","sum":2},{"id":"009","name":"Cy","sum":4}]`
	const body = "007;Ann;1,5\n008;Bo;2\n009;Cy;4\n"
	const plain = "id;name;sum\n" + body
	const markdown = "| id | name | sum |\n|:--|---|--:|\n| 007 | Ann | 1.5 |\n| 008 | **Bo** | 2 |\n| 009 | Cy | 4 |\n"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, c := range map[string]struct{ text, note string }{
		"semicolons":       {text: plain},
		"commas":           {text: with(";", ",", "1,5", `"1,5"`)},
		"no last newline":  {text: strings.TrimSpace(plain)},
		"CRLF":             {text: with("\n", "\r\n")},
		"CR":               {text: with("\n", "\r")},
		"tabs":             {text: with(";", "\t")},
		"bars":             {text: with(";", "|")},
		"all quoted":       {text: `"` + strings.TrimSuffix(with(";", `","`, "\n", "\"\n\""), `"`)},
		"spaces":           {text: with(";", ", ", "1,5", `"1,5"`)},
		"empty rows":       {text: "\n;;\n" + with("\n", "\n;;\n\n")},
		"empty columns":    {text: with("\n", ";;;;\n")},
		"a separator line": {text: "sep=;\n" + plain},
		"Markdown":         {text: markdown},
		"psql":             {" id  | name | sum\n-----+------+-----\n 007 | Ann  | 1.5\n 008 | Bo   |   2\n 009 | Cy   |   4\n(3 rows)\n", "line 6"},
		"mysql":            {text: "+--+--+--+\n" + strings.Replace(markdown, "|:--|---|--:|", "+--+--+--+", 1) + "+--+--+--+\n"},
		"a title":          {"Sales, all;;\n;;\n" + plain, "start on line 3"},
		"a bare title":     {"Sales\n" + plain, "start on line 2"},
		"prose":            {"Here, as asked, it is:\n\n" + markdown + "\nThat is all, then.\n", "not a row is left out: line 9"},
		"a second table":   {markdown + "\n| a | b |\n|---|---|\n| 1 | 2 |\n", "Another table starts on line 7"},
		"grouped columns":  {";;Amounts\n" + plain, "start on line 2"},
		"a footnote":       {plain + "Source: us;;\n", "not a row is left out: line 5"},
		"units":            {"id;name;sum\n;;kg\n" + body, "Line 2 is taken to hold units"},
		"two files joined": {with("009", "id;name;sum\n009"), "repeated on line 4"},
		"a total":          {plain + "Total:;;7,5\n", "totals are left out: line 5"},
		"a total on top":   {"id;name;sum\nTOTAL;;7,5\n" + body, "totals are left out: line 2"},
		"subtotals":        {with("009", "-;A total;3,5\n009") + "-;B total;4\n-;Grand Total;7,5\n", "totals are left out: lines 4, 6, 7"},
	} {
		rows, notes := readAll(t, c.text)
		if wantNote(t, name, notes, c.note); rows != want {
			t.Errorf("%s: got %s", name, rows)
		}
	}
}

func TestAColumnsTypeFollowsFromItsCells(t *testing.T) {
	for _, c := range []struct{ delimiter, cells, want, note string }{
		{",", `9|100|-2.50|1e3|+4|.5`, `9 100 -2.50 1e3 4 0.5`, ""},
		{",", `"1,234.5"|"12,34,567"|7`, `1234.5 1234567 7`, ""},
		{";", `1.234,5|1.234|0,25|1 000,5|−3`, `1234.5 1234 0.25 1000.5 -3`, ""},
		{"\t", `1'234.5|$5|($7.25)|-$1`, `1234.5 5 -7.25 -1`, "without their $ sign"},
		{",", `12%|7.5 %`, `12 7.5`, "without their % sign"},
		{",", `1||NA|2`, `1 null null 2`, "which are null: 2"},
		{",", `1|2|three|4`, `1 2 "three" 4`, "not on line 4"},
		{",", `"1,234"|12|"5,678"`, `1234 12 5678`, `"5,678" is taken to be 5678`},
		{",", `1.234|5.678`, `1.234 5.678`, `"5.678" is taken to be 5.678`},
		{",", `"1,234"|"5,678"`, `"1,234" "5,678"`, "may be 5678 or 5.678"},
		{";", `1.234|5.678`, `"1.234" "5.678"`, "ambiguous"},
		{",", `12345|02134`, `"12345" "02134"`, "is a code"},
		{",", `1234567890123456789|+4915112345678`, `"1234567890123456789" "+4915112345678"`, ""},
		{",", `192.168.100.101|192.168.100.102`, `"192.168.100.101" "192.168.100.102"`, ""},
		{",", `true|FALSE||True`, `true false null true`, "which are null: 1"},
		{",", `true|false|maybe`, `"true" "false" "maybe"`, ""},
		{",", `$5|€6`, `"$5" "€6"`, "several units"},
		{",", `2026-01-02|12:30|1.2.3|NA`, `"2026-01-02" "12:30" "1.2.3" "NA"`, ""},
	} {
		text, want := "k"+c.delimiter+"v\n", []string(nil)
		for cell := range strings.SplitSeq(c.cells, "|") {
			text += "x" + c.delimiter + cell + "\n"
		}
		for value := range strings.FieldsSeq(c.want) {
			want = append(want, `{"k":"x","v":`+value+`}`)
		}
		rows, notes := readAll(t, text)
		if wantNote(t, c.cells, notes, c.note); rows != "["+strings.Join(want, ",")+"]" {
			t.Errorf("%s: got %s", c.cells, rows)
		}
	}
}

func TestACellAfterTheSampleIsNeverMisread(t *testing.T) {
	start := "k,v\n" + strings.Repeat("x,12\n", SampleBytes/4)
	for cell, want := range map[string]string{"007": `"007"`, `"1,234"`: `"1,234"`, `"1,5"`: "1.5", "12345678901234567890": `"12345678901234567890"`} {
		rows, notes := readAll(t, start+"x,"+cell+"\n")
		if !strings.HasSuffix(rows, `"v":`+want+`}]`) || strings.Contains(notes, "stay text") != (want[0] == '"') {
			t.Errorf("%s: got %s, and %q", cell, rows[len(rows)-40:], notes)
		}
	}
}

func TestRowsAreCountedRightly(t *testing.T) {
	twenty := strings.Repeat("2,plain,7\n", 20)
	for name, c := range map[string]struct {
		text string
		rows int
		note string
	}{
		"a stray quote":         {"id,title,n\n1,\"open,3\n" + twenty, 21, "does not close is taken as plain text: line 2"},
		"one in the last row":   {"id,title,n\n" + twenty + "1,\"open,3\n", 21, "line 22"},
		"two that pair up":      {"id,title,n\n1,\"open,3\n" + twenty + "3,5\",4\n", 22, "line 2"},
		"one before good ones":  {"id,title,n\n1,\"open,3\n2,\"a, b\",3\n3,\"c\nd\",3\n", 3, "line 2"},
		"quotes inside quotes":  {"id,title,n\n1,\"a \"b\" c, d\",3\n" + twenty, 21, ""},
		"a quoted first word":   {"id\ttitle\tn\n1\t\"Hi\" he said\t3\n2\tx\t4\n", 2, ""},
		"a cell of many lines":  {"id,title,n\n1,\"" + strings.Repeat("some \"\"text\"\"\n", 50) + "\",3\n" + twenty, 21, ""},
		"a doubtful cell":       {"id,n,title\n1,2,\"a\nb, c, d\"\n2,3,x\n3,4,y\n", 3, "lost if the quotes are stray: line 2"},
		"no header":             {"1,first,3\n" + twenty, 21, "no header"},
		"no header or numbers":  {"a,x\nb,x\na,y\n", 3, "no header"},
		"years as the header":   {"land,2019,2020\nPeru,12,13\nChad,14,15\n", 2, ""},
		"pandas' own header":    {"0,1,2\n5,6,7\n8,9,3\n", 2, ""},
		"a film":                {"title,n\nAlien,3\nTotal Recall,5\nUp,1\n", 3, ""},
		"a total in doubt":      {"name,n\ntotal,9\nused,3\nfree,5\n", 3, "may hold totals are kept"},
		"a total with no label": {"name,n\na,1\nb,2\nc,4\n,7\n", 4, "may hold totals are kept"},
		"a short row":           {"a,b,c\nx,y,z\nv,w\nr,s,t\n", 3, "not have 3 cells may be misread: line 3"},
		"aligned by spaces":     {"NAME   AGE\nx      1\n", 1, "If spaces do"},
	} {
		rows, notes := readAll(t, c.text)
		if wantNote(t, name, notes, c.note); strings.Count(rows, "{") != c.rows {
			t.Errorf("%s: got %s", name, rows)
		}
	}
}

func TestWellFormedCSVReadsAsEncodingCSVWroteIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "b c", ",", ";", "\"", "\n", "é"}
	for range 300 {
		var text strings.Builder
		w := csv.NewWriter(&text)
		_ = w.Write([]string{"id", "one", "two"})
		var want []map[string]any
		for i := range 12 {
			cells := []string{strconv.Itoa(i), "x", "x"}
			for range random.IntN(8) {
				cells[1+random.IntN(2)] += pieces[random.IntN(len(pieces))]
			}
			_ = w.Write(cells)
			want = append(want, map[string]any{"id": i, "one": cells[1], "two": cells[2]})
		}
		w.Flush()
		encoded, _ := json.Marshal(want)
		if got, _ := readAll(t, text.String()); got != string(encoded) {
			t.Fatalf("%q: got %s", &text, got)
		}
	}
}

func TestNoCellIsLost(t *testing.T) {
	for text, want := range map[string]string{
		"":                           `null`,
		"a,b\n":                      `null`,
		"name\nAnn\nBo\n":            `[{"name":"Ann"},{"name":"Bo"}]`,
		",a,a\n1,2,3\n":              `[{"_1":1,"a":2,"a_3":3}]`,
		"a,b\n1,2\n3,4,5\n6,7\n":     `[{"a":1,"b":2},{"_3":"5","a":3,"b":4},{"a":6,"b":7}]`,
		"a,b\n5\" disk,\"x\ny;z\"\n": `[{"a":"5\" disk","b":"x\ny;z"}]`,
		"a,b\n 1 ,\" x\"\n":          `[{"a":1,"b":" x"}]`,
	} {
		if got, _ := readAll(t, text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzEveryRowHasEveryColumn(f *testing.F) {
	f.Add("sep=;\nT;;\na;a;\n1;\"2\r\";3\r")
	f.Add("a, b\n,,,x\n")
	f.Add("| a | b |\n|--|--|\n| ($1,234.5e3) | 1 234 |\n|Total|**2**|")
	f.Fuzz(func(t *testing.T, text string) {
		r := NewReader(strings.NewReader(text))
		ReadSample([]byte(text))
		for row, err := r.Read(); !errors.Is(err, io.EOF); row, err = r.Read() {
			if _, malformed := json.Marshal(row); err != nil || malformed != nil || len(row) < len(r.columns) || len(r.columns) == 0 {
				t.Fatalf("got %q, %v, under the header %q", row, err, r.header.cells)
			}
		}
	})
}
