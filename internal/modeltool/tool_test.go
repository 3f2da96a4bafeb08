package modeltool_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/modeltool"
)

type arguments struct {
	Text string `json:"text" about:"Some \"text\"."`
	Line int64  `json:"line,omitempty"`
	All  bool   `json:"all,omitempty"`
}

var echo = modeltool.New("echo", "", func(_ context.Context, a arguments) (string, error) { return fmt.Sprint(a), nil })

func TestArgumentsAreTakenAsMeant(t *testing.T) {
	for given, want := range map[string]string{
		``:                                        "{ 0 false}",
		`null`:                                    "{ 0 false}",
		`{"text":"a","line":"651","all":"true"}`:  "{a 651 true}",
		`{"text":404,"line":2.0,"all":"False"}`:   "{404 2 false}",
		`{"text":[404],"line":"1e3","all":1}`:     "{[404] 1000 true}",
		`{"text":{"b":"<","a":1.0}}`:              `{{"b":"<","a":1.0} 0 false}`,
		`{"text":null,"line":"","all":"null"}`:    "{ 0 false}",
		`{"text":"null","line":9007199254740993}`: "{null 9007199254740993 false}",
	} {
		if got, err := echo.Call(t.Context(), []byte(given)); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestUnclearArgumentsAreExplained(t *testing.T) {
	for given, want := range map[string]string{
		`{"line":2.5}`:   `"line" must be a whole number`,
		`{"line":"NaN"}`: `"line" must be a whole number`,
		`{"line":true}`:  `"line" must be a whole number`,
		`{"all":"some"}`: `"all" must be true or false`,
		`{"limit":2}`:    `no field "limit"; echo takes text, line, all`,
		`[1]`:            "not one whole JSON object",
	} {
		if got, err := echo.Call(t.Context(), []byte(given)); !strings.Contains(got, want) || !errors.Is(err, errcode.SpillBadRequest) {
			t.Errorf("%s: got %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestSchemasHoldOnlyWhatProvidersTake(t *testing.T) {
	const properties = `"properties":{"text":{"type":"string","description":"Some \"text\"."},"line":{"type":"integer"},"all":{"type":"boolean"}}`
	if got := string(echo.InputSchema); got != `{"type":"object",`+properties+`,"required":["text"]}` {
		t.Errorf("the plain schema is %s", got)
	}
	if got := string(modeltool.Strict(echo.InputSchema)); !strings.HasSuffix(got, properties+`,"required":["all","line","text"],"additionalProperties":false}`) {
		t.Errorf("the strict schema is %s", got)
	}
}

func FuzzAnyArgumentsGetAReply(f *testing.F) {
	f.Add([]byte(`{"text":{"a":[1e999]},"line":"-0x1p3","all":0.0}`))
	f.Fuzz(func(t *testing.T, given []byte) {
		reply, err := echo.Call(t.Context(), given)
		if !utf8.ValidString(reply) || err != nil && (len(reply) > 1<<10 || !strings.HasPrefix(reply, "Error SPILL_BAD_REQUEST")) {
			t.Errorf("%q: got %q, %v", given, reply, err)
		}
	})
}
