package query_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/query"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store/fs"
)

func TestMain(m *testing.M) {
	// Under the race detector, each child would otherwise sleep for a second as it exits.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

type fixture struct {
	*testing.T
	dir    string
	spills *spill.Store
	scope  spill.Scope
	limits query.Limits
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	return &fixture{T: t, dir: dir, spills: must(spill.New(must(fs.New(dir)), spill.Options{})), scope: must(spill.NewScope("s"))}
}

func (f *fixture) save(text string) spill.Locator {
	return must(f.spills.Save(f.Context(), "s", strings.NewReader(text))).Locator
}

func (f *fixture) run(text string, req query.Request) (string, query.Summary, error) {
	var out strings.Builder
	summary, err := query.New(f.spills, f.limits).Run(f.Context(), &out, f.scope, f.save(text), req)
	return out.String(), summary, err
}

func (f *fixture) call(text, arguments string) (string, error) {
	return query.New(f.spills, f.limits).Tool(f.scope).Call(f.Context(), fmt.Appendf(nil, `{"locator":%q,%s}`, f.save(text), arguments))
}

func TestResultsEqualJQs(t *testing.T) {
	jq, f := testserver.Need(t, "jq"), newFixture(t)
	packages := string(must(exec.Command("go", "list", "-json", "net/...", "unicode/...").Output()))
	const mixed = `{"b":[1,2.5,{},[]],"a":"<é\n\u2028😀>"} 3 null "text"`
	for _, c := range []struct{ text, flags, expression string }{
		{packages, "", `.`},
		{packages, "r", `select(.Imports // [] | index("crypto/tls")) | .ImportPath`},
		{packages, "c", `select(.Name == "url" or (.Deps | length) < 1 and .GoFiles[0] != "x")`},
		{packages, "r", `select(.GoFiles[]? | startswith("u")) | .Name`},
		{packages, "r", `select(has("Deps") and length > 9 | not) | .Name`},
		{packages, "r", `select(.ImportPath == "net/\(.Name)") | .Name`},
		{packages, "r", `select(.["Name"] == ."ImportPath") | .Name`},
		{packages, "r", `select(.Name as $n | .ImportPath == $n) | .Name`},
		{packages, "r", `select(.Name == "url") | .Doc, input.Doc`},
		{packages, "r", `select(.ImportPath[.Name | length:] == "") | .Name`},
		{packages, "c", `select(.Name == "url", .Name == "url", .Doc == "") | keys`},
		{packages, "c", `select(.Name == "url")[.Name | "Doc"]`},
		{packages, "c", `{Name, "Doc", (.Dir): .Deps[0], "\(.Root)": [.Goroot, -1]}`},
		{packages, "r", `"\(.Name): \(.GoFiles | length) of \(keys | length)"`},
		{packages, "r", `"\(.Name): \(.GoFiles | length)", .Doc // "none"`},
		{packages, "c", `(select(.Name == "url") | select(.Standard)) | {Doc, all: length}`},
		{packages, "c", `{a: select(.Name == "url")} | .a.Doc`},
		{packages, "c", `.Name = "x" | .Doc`},
		{packages, "sc", `map(select(.Name == "url")) | .[0].Doc`},
		{packages, "sc", `map(.Name), .[0].Doc`},
		{packages, "sc", `map({name: .ImportPath, files: (.GoFiles | length)}) | sort_by(-.files, .name) | .[:5]`},
		{packages, "n", `reduce inputs as $p ({}; .[$p.Name] += ($p.Deps | length))`},
		{packages, "r", `[.ImportPath, .Doc] | @csv, @tsv`},
		{packages, "Rc", `capture("\"(?<key>Name)\": \"(?<value>.*)\"")`},
		{packages, "Rs", `split("\n") | length`},
		{mixed, "", `.`},
		{mixed, "r", `., type`},
		{mixed, "c", `[., input]`},
		{"", "s", `.`},
		{"", "Rs", `.`},
	} {
		has := func(flag string) bool { return strings.Contains(c.flags, flag) }
		req := query.Request{Expression: c.expression, Raw: has("r"), Compact: has("c"), Slurp: has("s"), NullInput: has("n")}
		if has("R") {
			req.Format = query.Lines
		}
		peer := exec.Command(jq, "-S"+c.flags, c.expression)
		peer.Stdin = strings.NewReader(c.text)
		want := string(must(peer.Output()))
		if got, _, err := f.run(c.text, req); err != nil || got != want || want == "" {
			t.Errorf("-%s %s: got %.300q, %v; jq gives %.300q", c.flags, c.expression, got, err, want)
		}
	}
}

func TestQueries(t *testing.T) {
	f := newFixture(t)
	t.Setenv("SECRET", "hunter2")
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("name\tsum\r\nCafé\t2\r\n"))
	for name, c := range map[string]struct {
		text, expression string
		format           query.Format
		want             string
		code             errcode.Code
		says             string // in the error or a warning
	}{
		"big integers":       {text: `{"id":12345678901234567890123}`, expression: `.id, .id + 1`, want: "12345678901234567890123\n12345678901234567890124\n"},
		"a byte order mark":  {text: "\uFEFF[1]\r\n", expression: `.[]`, want: "1\n"},
		"Excel's text":       {text: utf16, format: query.CSV, expression: `.`, want: `{"name":"Café","sum":2}` + "\n"},
		"CRLF lines":         {text: "a\r\nb", format: query.Lines, expression: `.`, want: "\"a\"\n\"b\"\n"},
		"not UTF-8":          {text: "a,b\nCaf\xe9,1\n", format: query.CSV, expression: `.a`, want: "\"Caf\uFFFD\"\n", says: "--charset"},
		"jq's own names":     {text: `{"a":{"b":1}}`, expression: `debug | keys_unsorted, leaf_paths`, want: "[\"a\"]\n[\"a\",\"b\"]\n"},
		"numbers as text":    {text: `{"n":"9"}`, expression: `.n > 100`, want: "true\n", says: "tonumber"},
		"the number first":   {text: `{"n":"9"}`, expression: `100 < .n`, want: "true\n", says: "tonumber"},
		"halt with an error": {text: `1 2`, expression: `def f: {a: .}; f | halt_error`, code: errcode.QueryFailed, says: `{"a":1}`},
		"halt":               {text: `1 2`, expression: `., halt`, want: "1\n"},
		"no environment":     {text: `1`, expression: `env, $ENV.SECRET`, want: "{}\nnull\n"},
		"no module":          {text: `1`, expression: `import "a" as a; .`, code: errcode.SpillBadRequest, says: "module"},
		"bad syntax":         {text: `1`, expression: `.a | | .b`, code: errcode.SpillBadRequest, says: "at byte 6"},
		"no expression":      {text: `1`, code: errcode.SpillBadRequest},
		"an unknown format":  {text: `1`, expression: `.`, format: "xml", code: errcode.SpillBadRequest},
		"one bad record":     {text: `{"a":1} 2 {"a":3}`, expression: `.a`, want: "1\n3\n", code: errcode.QueryFailed, says: "1 of 3 records, first on record 2"},
		"a bad condition":    {text: `{"a":1,"b":2} 2`, expression: `select(.a) | .b`, want: "2\n", code: errcode.QueryFailed, says: "first on record 2"},
		"a private name":     {text: `a`, format: query.Lines, expression: `_whole`, code: errcode.SpillBadRequest, says: "not defined"},
		"slurp forgotten":    {text: `{"a":1} {"a":3}`, expression: `group_by(.a)`, code: errcode.QueryFailed, says: "slurp"},
		"not all JSON":       {text: "warning\n{}\ndone", expression: `.`, want: "{}\n", says: "left out: 2, starting with line 1"},
		"a cut document":     {text: `{"a":[1,`, expression: `.`, code: errcode.QueryFailed, says: "cut short"},
		"a caught bad read":  {text: "1\n2\n{\"a", expression: `[inputs?] | length`, code: errcode.QueryFailed, says: "record 3"},
		"a long error":       {text: `1`, expression: `error("é" * 100000)`, code: errcode.QueryFailed, says: "é…"},
	} {
		got, summary, err := f.run(c.text, query.Request{Expression: c.expression, Format: c.format, Compact: true})
		if said := fmt.Sprint(err, summary.Warnings); got != c.want || errcode.Of(err) != c.code || !strings.Contains(said, c.says) || len(said) > 1000 {
			t.Errorf("%s: got %q, %.1000s", name, got, said)
		}
	}
}

func TestAQueryOnATableIsRightWhicheverTypeItExpects(t *testing.T) {
	f := newFixture(t)
	const text = "id;code;amount;size\n1;007;1.234,5;1.000\n2;120;9;big\n3;030;;small\n4;200;150,25;big\nTotal;;1.393,75;\n"
	for expression, want := range map[string]string{
		`map(.amount) | add, max`:                                          "1393.75 1234.5",
		`map(select(.amount > 100).id)`:                                    "[1,4]",
		`map(select(100 > .amount).id)`:                                    "[2]",
		`map(select(.amount > "100").id)`:                                  "[1,4]",
		`map(select(.code >= 100).code)`:                                   `["120","200"]`,
		`map(select(.code == 7 or .id == "3").id)`:                         "[1,3]",
		`map(select(.id | IN("1", "3", 4)).id)`:                            "[1,3,4]",
		`map(select(IN(.code; 7, "120")).id)`:                              "[1,2]",
		`map(select(.amount != "").amount | tonumber) | add`:               "1393.75",
		`map(.amount | gsub("\\."; "") | sub(","; ".") | tonumber?) | add`: "1393.75",
		`map(select(.id | test("^[12]$")).id)`:                             "[1,2]",
		`map(select(.id == "Total").amount)`:                               "[1393.75]",
		`map(select(.size > 5))`:                                           `the text "1.000" is compared with a number`,
		`map(select(.amont > 5))`:                                          `no column "amont"`,
	} {
		got, summary, err := f.run(text, query.Request{Expression: expression, Format: query.CSV, Slurp: true, Compact: true})
		if got = strings.Join(strings.Fields(got), " "); got != want && !strings.Contains(fmt.Sprint(err, summary.Warnings), want) {
			t.Errorf("%s: got %s, %v", expression, got, err)
		}
	}
	if reply, _ := f.call(text, `"query":"length","slurp":true,"format":"csv"`); !strings.HasPrefix(reply, "4\n[Rows of totals are left out: line 6.") {
		t.Errorf("got %s", reply)
	}
}

func TestTrueFalseAndEmptyCellsCompareAsTheyRead(t *testing.T) {
	f := newFixture(t)
	const text = "id,paid,vote,note\n1,TRUE,true,x\n2,False,maybe,\n3,,false,\n4,true,false,y\n"
	for condition, want := range map[string]string{
		`.paid`: "[1,4]", `.paid | not`: "[2,3]", `.paid == false`: "[2]", `"TRUE" == .paid`: "[1,4]", `.paid == ""`: "[3]", `.paid | test("^t")`: "[1,4]",
		`.vote == true`: "[1]", `.vote != false`: "[1,2]", `.note == null`: "[2,3]", `.note != null`: "[1,4]", `(.id > 2) == true`: "[3,4]", `[.id] != null`: "[1,2,3,4]",
	} {
		got, _, err := f.run(text, query.Request{Expression: "map(select(" + condition + ").id)", Format: query.CSV, Slurp: true, Compact: true})
		if got != want+"\n" || err != nil {
			t.Errorf("%s: got %s, %v", condition, got, err)
		}
	}
}

func TestTheQueryThatANoticeSuggestsFindsTheRareRecord(t *testing.T) {
	f := newFixture(t)
	for usual, rare := range map[string]string{
		`{"id":1}` + "\n" + `{"id":2,"tags":["a"]}`:               `{"id":3,"tags":["odd"]}`,
		`{"result":"text"}` + "\n" + `{"result":{"a":{"b":"c"}}}`: `{"result":{"a":{"b":"odd"}}}`,
		`{"parts":[[1],{"kind":"a"}]}`:                            `{"parts":[{"kind":"odd"}]}`,
	} {
		text := strings.Repeat(usual+"\n", 500) + rare + "\n"
		notice := must(f.spills.Spill(t.Context(), "s", strings.NewReader(text))).Text
		_, arguments, _ := strings.Cut(notice, `"query":`)
		arguments, _, _ = strings.Cut(arguments, "}. read_spill")
		if reply, err := f.call(text, `"query":`+arguments); err != nil || !strings.Contains(reply, "odd") || strings.Contains(reply, "\n") {
			t.Errorf("%s: got %s", arguments, reply)
		}
	}
}

func TestARunawayIsStopped(t *testing.T) {
	f := newFixture(t)
	for expression, limits := range map[string]query.Limits{
		`def f: f; f`:                         {Timeout: 200 * time.Millisecond},
		`last(range(infinite))`:               {Timeout: 200 * time.Millisecond},
		`def f: 1 + f; f`:                     {Memory: 32 << 20},
		`[range(1e12)]`:                       {Memory: 32 << 20},
		`"x" * 1e9 | length`:                  {},
		`"x" | last(recurse(. + .))`:          {},
		`null | .[300000000] = 1 | length`:    {},
		`try ([repeat("abc" * 1e5)]) catch 1`: {},
	} {
		want := "memory"
		if limits.Timeout != 0 {
			want = "stopped after"
		} else {
			limits.Timeout = time.Hour
		}
		f.limits = limits
		got, _, err := f.run(`1`, query.Request{Expression: expression})
		if !errors.Is(err, errcode.QueryTooCostly) || !strings.Contains(err.Error(), want) || got != "" {
			t.Errorf("%s: got %q, %v", expression, got, err)
		}
	}
}

func TestRecordsStreamPastTheLimitOnADocument(t *testing.T) {
	f := newFixture(t)
	f.limits.MaxDocumentBytes = 1000
	records := strings.Repeat(`{"n":1,"pad":"`+strings.Repeat("x", 500)+"\"}\n", 1000)
	if got, _, err := f.run(records, query.Request{Expression: `reduce inputs as $r (0; . + $r.n)`, NullInput: true}); got != "1000\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, format := range []query.Format{query.JSON, query.Lines, query.CSV} {
		for text, slurp := range map[string]bool{records: true, `["` + strings.Repeat("x", 500_000) + `"]`: false} {
			got, _, err := f.run(text, query.Request{Expression: `length`, Slurp: slurp, Format: format})
			if got != "" || !errors.Is(err, errcode.QueryTooCostly) || !strings.Contains(err.Error(), "reduce inputs") {
				t.Errorf("%s, slurp %t: got %q, %v", format, slurp, got, err)
			}
		}
	}
}

func TestDamageGivesNoResultForAPartOfTheText(t *testing.T) {
	f := newFixture(t)
	var text strings.Builder
	for random := rand.New(rand.NewPCG(1, 1)); text.Len() < 2<<20; {
		fmt.Fprintln(&text, random.Uint64())
	}
	loc := f.save(text.String())
	file := must(filepath.Glob(filepath.Join(f.dir, "v1/spills/*/*/*")))[0]
	stored := must(os.ReadFile(file))
	stored[len(stored)*3/4] ^= 1
	_ = os.Chmod(file, 0o600)
	if err := os.WriteFile(file, stored, 0o600); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	_, err := query.New(f.spills, f.limits).Run(t.Context(), &out, f.scope, loc, query.Request{Expression: `length`, Slurp: true})
	if !errors.Is(err, errcode.SpillDigestMismatch) || out.Len() > 0 {
		t.Errorf("got %q, %v", &out, err)
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestAnEndlessQueryEndsWithItsCaller(t *testing.T) {
	f := newFixture(t)
	runner, loc, req := query.New(f.spills, query.Limits{Timeout: time.Hour}), f.save(`1`), query.Request{Expression: `repeat(.)`}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := runner.Run(ctx, writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil }), f.scope, loc, req); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
	if _, err := runner.Run(t.Context(), writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe }), f.scope, loc, req); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("when the reader has left: %v", err)
	}
	if _, err := runner.Run(t.Context(), io.Discard, must(spill.NewScope("other")), loc, req); !errors.Is(err, errcode.SpillForbidden) {
		t.Errorf("for another session: %v", err)
	}
}

func TestMaxBytes(t *testing.T) {
	f := newFixture(t)
	for limit, want := range map[int64]struct {
		text    string
		results int64
		cut     bool
	}{1: {"\n", 0, true}, 4: {"é\n", 0, true}, 5: {"éé\n", 1, true}, 6: {"éé\n", 1, true}, 7: {"éé\nb\n", 2, false}} {
		got, summary, err := f.run(`"éé" "b"`, query.Request{Expression: ".", Raw: true, MaxBytes: limit})
		if err != nil || got != want.text || summary.Results != want.results || summary.Cut != want.cut {
			t.Errorf("in %d bytes: %q, %+v, %v", limit, got, summary, err)
		}
	}
}

func TestTheToolsReplyFitsAPageAndSaysWhatIsMissing(t *testing.T) {
	f := newFixture(t)
	for arguments, want := range map[string]string{
		`"query":"map(.a)|add","slurp":"true"`:             "4",
		`"query":"select(.a > 5)"`:                         "[The query gave no results.]",
		`"query":"length","format":"TSV"`:                  "1",
		`"query":"[length]","format":"lines","slurp":true`: "[2]",
		`"query":"repeat(.)"`:                              "{\"a\":1}\n[Cut after ",
		`"query":"[range(1e5)]"`:                           "[Cut: the first result",
		`"query":"1, [range(1e5)]"`:                        "1\n[Cut after 1 lines",
		`"query":"\"\\u0000\" * 9000","raw":true`:          "\uFFFD\n[Cut: the first result",
		`"query":"6 / (.a - 3)"`:                           "-3\n[These results are incomplete. Error QUERY_FAILED",
	} {
		reply, err := f.call("{\"a\":1}\n{\"a\":3}\n", arguments)
		if err != nil || !strings.Contains(reply, want) || len(reply) > f.spills.Limits().PageBytes || !utf8.ValidString(reply) {
			t.Errorf("%s: %v, %d bytes ending in %q", arguments, err, len(reply), reply[max(len(reply)-200, 0):])
		}
	}
	if reply, err := f.call(`1`, `"query":".a"`); !errors.Is(err, errcode.QueryFailed) || !strings.HasPrefix(reply, "Error QUERY_FAILED") {
		t.Errorf("got %q, %v", reply, err)
	}
	if schema := query.New(f.spills, f.limits).Tool(f.scope).InputSchema; !json.Valid(schema) {
		t.Errorf("the schema is %s", schema)
	}
}

func TestToolHasTheNameThatNoticesUse(t *testing.T) {
	f := newFixture(t)
	tool := query.New(f.spills.WithToolNames(spill.ToolNames{Query: "pannier_query"}), f.limits).Tool(f.scope)
	if reply, _ := tool.Call(t.Context(), []byte(`{"no_such":1}`)); tool.Name != "pannier_query" || strings.Contains(reply, "query_spill") {
		t.Errorf("%s replied %q", tool.Name, reply)
	}
}

func TestLinesThatEndWithCarriageReturnsGetAWarning(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]bool{"a\rb\rc\r": true, "a\r\n1%\r2%\r3%": false} {
		summary, err := query.New(f.spills, f.limits).Run(t.Context(), io.Discard, f.scope, f.save(text), query.Request{Expression: ".", Format: query.Lines})
		if err != nil || strings.Contains(fmt.Sprint(summary.Warnings), `split("\r")`) != want {
			t.Errorf("%q: got %v, %v", text, summary.Warnings, err)
		}
	}
}
