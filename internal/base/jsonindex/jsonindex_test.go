package jsonindex

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t *testing.T, text string) *Index {
	t.Helper()
	x, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"{}\n{\"a\":1,}":                `line 2, column 8, it has "}" where a key should be`,
		`{"a" 1}`:                       `it has "1" where ":" should be`,
		`[1 2]`:                         `where "," or "]" should be`,
		`[01]`:                          `where a value should be`,
		`{"a":"bc`:                      `it ends where a string's closing quote should be`,
		"\"a\nb\"":                      `it has "\n" where a string's closing quote should be`,
		`"\u12g4"`:                      `invalid escape`,
		"\xff\xfe{\x00}\x00":            `UTF-16`,
		strings.Repeat("[", MaxDepth+1): `nested more than 1000 deep`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	mustParse(t, strings.Repeat("[", MaxDepth)+strings.Repeat("]", MaxDepth))
}

func TestTheLimitOnValuesCountsTheWholeStream(t *testing.T) {
	stream := []byte("[1,2]\n{\"a\":null}")
	if _, err := parse(stream, 5); err != nil {
		t.Errorf("exactly at the limit: %v", err)
	}
	if _, err := parse(stream, 4); err == nil || !strings.Contains(err.Error(), "line 2, column 6, it passes the limit of 4 values") {
		t.Errorf("got %v", err)
	}
}

func TestTextKeepsBytesThatAreNotUTF8(t *testing.T) {
	if got := mustParse(t, "\"caf\xe9\\n\\ud83d\\ude00\\ud83d\\/\"").Documents()[0].String(); got != "caf\xe9\n😀\ufffd/" {
		t.Errorf("got %q", got)
	}
}

func TestPlace(t *testing.T) {
	long := strings.Repeat("k", 2*maxPointer)
	documents := mustParse(t, `{"`+long+`":{"a":1}} {"a/b":[0,{"~":1}]}`).Documents()
	last := slices.Collect(documents[1].Get("a/b").Children())[1]
	if document, pointer := last.Get("~").Place(); document != 1 || pointer != "/a~1b/1/~0" {
		t.Errorf("got %d, %s", document, pointer)
	}
	if document, pointer := documents[0].Get(long).Get("a").Place(); document != 0 || pointer != "…/a" {
		t.Errorf("got %d, %s", document, pointer)
	}
}

func TestEditsLeaveAllElse(t *testing.T) {
	x := mustParse(t, "\ufeff"+`{ "a":1, "n":null, "a":2 }`+"\r\n"+"\ufeff"+`[1e400]`)
	v := x.Documents()[0]
	edited := x.Apply([]Edit{v.Set("new", "true"), v.Get("a").Replace(`"`, "", `x"`), v.Set("n", "3")})
	want := `{ "a":1, "n":3, "a":"x" ,"new":true}` + "\r\n[1e400]"
	if got := string(edited.Bytes()); got != want {
		t.Errorf("got %s", got)
	}
	if err := iotest.TestReader(edited.Reader(), []byte(want)); err != nil {
		t.Error(err)
	}
}

// decode builds from the index what encoding/json builds from the text.
func decode(v Value) any {
	switch {
	case v.IsString():
		return v.String()
	case v.IsArray():
		list := []any{}
		for element := range v.Children() {
			list = append(list, decode(element))
		}
		return list
	case v.IsObject():
		object := map[string]any{}
		for member := range v.Children() {
			object[member.Key()] = decode(v.member(member.Key()))
		}
		return object
	}
	switch raw := string(v.Raw()); raw {
	case "null":
		return nil
	case "true", "false":
		return raw == "true"
	default:
		return json.Number(raw)
	}
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e+3,true,null,"é\u00e9\ud83d\ude00\ud800x"],"\u0061":{}} []`, `"0123456789abcdef\"0123456789\\"`, "\"01234567\x1f9abcdef\"", `{"\\n":1,"\n":2}`, `tru`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		x, err := Parse(text)
		if err != nil {
			if json.Valid(text) && !strings.Contains(err.Error(), "nested") {
				t.Fatal(err)
			}
			return
		}
		if len(x.marks) > 0 {
			return // encoding/json takes none
		}
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		var want any
		for _, document := range x.Documents() {
			if err := d.Decode(&want); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, decode(document)); diff != "" && utf8.Valid(text) {
				t.Fatal(diff)
			}
		}
		if err := d.Decode(&want); !errors.Is(err, io.EOF) {
			t.Fatalf("encoding/json found more: %v", err)
		}
	})
}

func TestValuesAreFoundAcrossBlocks(t *testing.T) {
	x := mustParse(t, `{"a":[`+strings.Repeat(`{"n":0},`, blockNodes)+`{"n":"last"}],"b":"after"}`)
	root := x.Documents()[0]
	items := slices.Collect(root.Get("a").Children())
	if _, pointer := items[blockNodes].Get("n").Place(); len(items) != blockNodes+1 || pointer != "/a/4096/n" || root.Get("b").String() != "after" {
		t.Errorf("got %d items, the last at %s", len(items), pointer)
	}
}
