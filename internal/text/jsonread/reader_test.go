package jsonread

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func readAll(text io.Reader) (values []any, said string, err error) {
	r := NewReader(text)
	for {
		value, err := r.Read()
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return values, strings.Join(r.Notes(), " "), err
		}
		values = append(values, value)
	}
}

func TestJSONAmongOtherText(t *testing.T) {
	long := `{"a":"` + strings.Repeat("x", 3*readBytes) + `"}`
	for _, c := range []struct{ text, want, says string }{
		{"", `null`, ""},
		{`{"a":1}{"a":2} [3] 4 "five" null`, `[{"a":1},{"a":2},[3],4,"five",null]`, ""},
		{"1 2 3\n4 5\n6 apples\n7", `[1,2,3,4,5,7]`, `line 3 ("6 apples")`},
		{"{\"a\":1}\r\n\uFEFF{\"a\":2}", `[{"a":1},{"a":2}]`, ""},
		{"Warning: old\n{\n \"a\": [\n 1\n ]\n}\nDone in 3s\n", `[{"a":[1]}]`, `left out: 2, starting with line 1 ("Warning: old")`},
		{"Here:\n```json\n[\n{\"a\":1}\n]\n```\n", `[[{"a":1}]]`, "left out: 3"},
		{"[INFO] a\n[1/3] b\n[2026-01-02] c\n3 warnings\n42\n\"x\" is old\n{} is empty\n[\"y\"] too\n{\"a\":1}", `[{"a":1}]`, "left out: 8"},
		{"  % Total\n\r100  12  100  12\r{\"a\":1}Done", `[{"a":1}]`, "left out: 3"},
		{"warn: bad {\"b\":2}\n{\"a\":1}\n", `[{"a":1}]`, "JSON after other text"},
		{"Result: {\n\"a\":1}", `[{"a":1}]`, "before the JSON was left out: 1"},
		{"web | {\"a\":1}\nweb | up\nweb | {\"a\":2}\n", `[{"a":1},{"a":2}]`, "before the JSON was left out: 2"},
		{"{\"a\":1}\n{\"a\":\"x\n{\"a\":[\n{\"a\":3}\n{\"a\":4}\n{\"a", `[{"a":1},{"a":3},{"a":4}]`, "Broken records were left out: 3, starting with line 2"},
		{"It is " + long + ". Enjoy!", "[" + long + "]", "Enjoy"},
		{long + "\n" + long + "\nlate\n", "[" + long + "," + long + "]", "line 3"},

		{"a,b\n1,2\n", `null`, "not JSON, from line 1"},
		{"{'a': 1}\n", `null`, "not JSON"},
		{"{\"all\":[\n{\"a\":1},\n{\"a\":2}", `null`, "line 1 is cut short"},
		{"[\n{\"a\":1},\nwarning\n{\"a\":2}\n]", `null`, `line 3 ("warning")`},
		{"{\"a\":1},\n{\"a\":2}\n]}", `null`, "only a part"},
		{"  \"a\": {\n\"b\":1}\n}", `null`, "only a part"},
		{strings.Repeat("[", 2*maxDepth), `null`, "not JSON"},
	} {
		for _, text := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			values, said, err := readAll(text)
			if (err != nil) != (c.want == "null" && c.text != "") {
				t.Errorf("%.80q: got %v", c.text, err)
			} else if err != nil {
				said = err.Error()
			}
			if got, _ := json.Marshal(values); string(got) != c.want || !strings.Contains(said, c.says) || c.says == "" && said != "" {
				t.Errorf("%.80q: got %.80s, and %s", c.text, got, said)
			}
		}
	}
}

func TestFindGivesTheStartOfTheFirstRecord(t *testing.T) {
	for text, want := range map[string]int{`{"a":1}`: 0, "Hi:\n```\n[{\"a\":\"cut sh": 8, "\uFEFF [1]": 4, "Got {\n\"a\": [1,": 4, "": -1, "12\n": -1, "[INFO] x\n": -1} {
		if got, ok := Find([]byte(text)); ok != (want >= 0) || ok && got != want {
			t.Errorf("%q: got %d, %t", text, got, ok)
		}
	}
}

func FuzzValidJSONReadsAsEncodingJSONReadsIt(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e+3,true,null,{}],"a\u00e9":"\ud83d\udeb2\ud83d\n\/"}`, "[]", "x {\"a\":1}\n[1] 2\n{\"b", `-`, `"\`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		Find(text)
		got, said, err := readAll(bytes.NewReader(text))
		skimmer := NewReader(bytes.NewReader(text))
		skimmer.Skim([]string{"a"})
		for _, want := range got {
			part, err := skimmer.Read()
			if object, ok := want.(map[string]any); err != nil || ok && fmt.Sprint(part.(map[string]any)["a"]) != fmt.Sprint(object["a"]) || fmt.Sprint(skimmer.Whole()) != fmt.Sprint(want) {
				t.Fatalf("skimming gave %v, %v; want %v", part, err, want)
			}
		}
		if !json.Valid(text) || !utf8.Valid(text) {
			return
		}
		var want any
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		if d.Decode(&want) != nil || err != nil || said != "" || !reflect.DeepEqual(got, []any{want}) {
			t.Errorf("got %v, %q, %v", got, said, err)
		}
	})
}
