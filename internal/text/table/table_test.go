package table

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

func readAll(t *testing.T, text string) (rows, warnings string) {
	var all []map[string]any
	r := NewReader(strings.NewReader(text), func(w string) { warnings += w })
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			encoded, _ := json.Marshal(all)
			return string(encoded), warnings
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
}

func TestATableReadsAlikeHoweverItWasSaved(t *testing.T) {
	const want = `[{"id":"007","name":"Ann","sum":"1,5"},{"id":"8","name":"Bo","sum":""}]`
	for name, c := range map[string]struct{ text, warning string }{
		"commas":           {text: "id,name,sum\n007,Ann,\"1,5\"\n8,Bo,\n"},
		"no last newline":  {text: "id,name,sum\n007,Ann,\"1,5\"\n8,Bo,"},
		"CRLF":             {text: "id,name,sum\r\n007,Ann,\"1,5\"\r\n8,Bo,\r\n"},
		"CR":               {text: "id,name,sum\r007,Ann,\"1,5\"\r8,Bo,\r"},
		"semicolons":       {text: "id;name;sum\n007;Ann;1,5\n8;Bo;\n"},
		"tabs":             {text: "id\tname\tsum\n007\tAnn\t1,5\n8\tBo\t\n"},
		"bars":             {text: "id|name|sum\n007|Ann|1,5\n8|Bo|\n"},
		"all quoted":       {text: "\"id\",\"name\",\"sum\"\n\"007\",\"Ann\",\"1,5\"\n\"8\",\"Bo\",\"\"\n"},
		"spaces":           {text: "id, name, sum\n007, Ann, \"1,5\"\n8, Bo, \n"},
		"empty rows":       {text: "\n;;\nid;name;sum\n007;Ann;1,5\n;;\n\n8;Bo;\n;;\n"},
		"empty columns":    {text: "id;name;sum;;;;\n007;Ann;1,5;;;;\n8;Bo;;;;;\n"},
		"a separator line": {text: "sep=;\nid;name;sum\n007;Ann;1,5\n8;Bo;\n"},
		"a title":          {"Sales, all;;\n;;\nid;name;sum\n007;Ann;1,5\n8;Bo;\n", "header is taken to be line 3"},
		"a bare title":     {"Sales\nid;name;sum\n007;Ann;1,5\n8;Bo;\n", "header is taken to be line 2"},
		"a short row":      {"id;name;sum\n007;Ann;1,5\n8;Bo\n", "Line 3 has 2 cells"},
	} {
		rows, warnings := readAll(t, c.text)
		if rows != want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %s, with the warnings %q", name, rows, warnings)
		}
	}
}

func TestNoCellIsLost(t *testing.T) {
	for text, want := range map[string]string{
		"":                           `null`,
		"a,b\n":                      `null`,
		"name\nAnn\nBo\n":            `[{"name":"Ann"},{"name":"Bo"}]`,
		",a,a\n1,2,3\n":              `[{"_1":"1","a":"2","a_3":"3"}]`,
		"a,b\n1,2\n3,4,5\n6,7\n":     `[{"a":"1","b":"2"},{"_3":"5","a":"3","b":"4"},{"a":"6","b":"7"}]`,
		"a,b\n5\" disk,\"x\ny;z\"\n": `[{"a":"5\" disk","b":"x\ny;z"}]`,
		"a,b\n1, 2\n":                `[{"a":"1","b":" 2"}]`,
	} {
		if got, _ := readAll(t, text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzEveryRowHasEveryColumn(f *testing.F) {
	f.Add("sep=;\nT;;\na;a;\n1;\"2\r\";3\r")
	f.Add("a, b\n,,,x\n")
	f.Fuzz(func(t *testing.T, text string) {
		r := NewReader(strings.NewReader(text), func(string) {})
		for row, err := r.Read(); !errors.Is(err, io.EOF); row, err = r.Read() {
			if err != nil || len(row) < len(r.columns) || len(r.columns) == 0 {
				t.Fatalf("got %q, %v, under the header %q", row, err, r.columns)
			}
		}
	})
}
