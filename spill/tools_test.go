package spill_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/spill"
)

func TestToolRepliesTellTheModelWhatToDo(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save("one\ntwo\nthree\nfour\nfive\n")
	utf16 := f.save("o\x00n\x00e\x00\n\x00")
	for _, c := range []struct {
		tool, arguments, want string
		fails                 bool
	}{
		{"read_spill", `{"locator":"LOC","line":2,"lines":2,"offset":0,"tail":null}`, "[Lines 2 to 3; bytes 4 to 14 of 24.]\ntwo\nthree\n[To read on", false},
		{"read_spill", `{"locator":"LOC","tail":1}`, "five\n[End of output.]", false},
		{"read_spill", `{"locator":"LOC","line":99}`, "ends at byte 24, on line 5.", false},
		{"read_spill", `{"locator":"LOC","line":"two"}`, `"line" must be a whole number`, true},
		{"read_spill", `{"locator":"LOC","line":"2","max_bytes":4.0}`, "]\ntwo\n[To read on", false},
		{"read_spill", `{"locator":"LOC","tail":3,"max_bytes":5}`, "[Only the end of the lines asked for fits.]\nfive\n", false},
		{"read_spill", `{"locator":"LOC","limit":2}`, `no field "limit"; read_spill takes locator, line, offset`, true},
		{"read_spill", `{"locator":"LOC","line":2,"tail":2}`, "only one of", true},
		{"read_spill", `[`, "not one whole JSON object", true},
		{"read_spill", ``, "SPILL_BAD_LOCATOR", true},
		{"read_spill", `{"` + strings.Repeat("x", 99_999) + `":1}`, "no field", true},
		{"grep_spill", `{"locator":"LOC","pattern":"ONE|five","ignore_case":true,"context":1}`, "1:one\n2-two\n--\n4-four\n5:five\n[Matching lines: 2. There are no more.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"t","max_matches":1}`, "2:two\n" + `[Matching lines so far: 1. To search on, repeat the call with "offset":8.]`, false},
		{"grep_spill", `{"locator":"LOC","pattern":"t","offset":8}`, "3:three\n[Matching lines: 1. This is from offset 8 on.", false},
		{"grep_spill", `{"locator":"LOC","pattern":"o","count":true}`, "Matching lines: 3", false},
		{"grep_spill", `{"locator":"LOC","pattern":"(","fixed":true}`, "[No line matches.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"("}`, "missing closing )", true},
		{"grep_spill", `{"locator":"LOC"}`, "give a pattern", true},
		{"grep_spill", fmt.Sprintf(`{"locator":%q,"pattern":"one"}`, utf16), "--charset", false},
		{"grep_spill", `{"locator":"LOC","pattern":"one","offset":8}`, "[No line matches from offset 8 on.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"e","count":true}`, "[Matching lines: 3. Occurrences in them: 4.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"e","count":true,"invert":true}`, "[Matching lines: 2.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"e","count":true,"max_matches":1}`, "[Matching lines: 3.", false},
		{"grep_spill", `{"locator":"LOC","pattern":"e","invert":"true"}`, "2:two\n4:four\n[Matching lines: 2. There are no more.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"f.","only_matching":true,"context":1}`, "4:fo\n5:fi\n[Matching lines: 2. There", false},
		{"grep_spill", `{"locator":"LOC","pattern":"three","before":2,"after":1}`, "1-one\n2-two\n3:three\n4-four\n[", false},
		{"grep_spill", `{"locator":"LOC","pattern":"e","last":1,"before":1}`, "4-four\n5:five\n[Matching lines: 1. Earlier matches not shown: 2.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"e","last":3,"only_matching":true}`, "3:e\n3:e\n5:e\n[Matching lines: 2. Occurrences in them: 3. Earlier matches not shown: 1.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"^.","tally":true}`, "2 f [lines 4 to 5]\n2 t [lines 2 to 3]\n1 o [line 1]\n[Matching lines: 5.]", false},
		{"grep_spill", `{"locator":"LOC","pattern":"^.","tally":true,"max_matches":1}`, "Distinct matches not shown: 2, with counts up to 2.", false},
		{"grep_spill", `{"locator":"LOC","pattern":"e","tally":true,"invert":true}`, "no matches to list", true},
		{"grep_spill", `{"locator":"LOC","pattern":"one\\|two"}`, "write a|b", false},
		{"grep_spill", `{"locator":"LOC","pattern":"[a-z]\\+"}`, "[0-9]+", false},
		{"grep_spill", `{"locator":"LOC","pattern":"\\<one\\>"}`, `write \b`, false},
		{"grep_spill", `{"locator":"LOC","pattern":"one|two","fixed":true}`, "taken as plain text", false},
		{"grep_spill", `{"locator":"LOC","pattern":"one\\\\n"}`, "[No line matches.]", false},
		{"list_spills", `{}`, "LOC saved 20", false},
	} {
		fill := strings.NewReplacer(`"LOC"`, `"`+string(loc)+`"`, "LOC saved", string(loc)+" saved").Replace
		if reply, err := f.call(c.tool, fill(c.arguments)); !strings.Contains(reply, fill(c.want)) || (err != nil) != c.fails {
			t.Errorf("%s %.80s: got %v and\n%s\nwant %s", c.tool, c.arguments, err, reply, c.want)
		}
	}
}

func TestToolsTakeEveryArgumentInTheirSchema(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for _, tool := range f.Tools(f.as) {
		var schema struct {
			Properties map[string]struct{ Type string }
		}
		must(t, json.Unmarshal(tool.InputSchema, &schema))
		for name, property := range schema.Properties {
			value := map[string]string{"string": `"x"`, "integer": "1", "boolean": "true"}[property.Type]
			if reply, _ := f.call(tool.Name, fmt.Sprintf("{%q:%s}", name, value)); strings.Contains(reply, "arguments cannot be used") {
				t.Errorf("%s: %s", tool.Name, reply)
			}
		}
	}
}

func TestZeroArgumentsOfStrictModeChangeNothing(t *testing.T) {
	f := newFixture(t, spill.Options{})
	given := arguments{"locator": f.save("one\ntwo\n"), "pattern": "o"}
	for _, tool := range f.Tools(f.as) {
		var schema struct {
			Properties map[string]struct{ Type string }
			Required   []string
		}
		must(t, json.Unmarshal(tool.StrictSchema(), &schema))
		few, all := arguments{}, arguments{}
		for _, name := range schema.Required {
			all[name] = map[string]any{"integer": 0, "boolean": false}[schema.Properties[name].Type]
			if value, ok := given[name]; ok {
				few[name], all[name] = value, value
			}
		}
		if got, want := f.ask(tool.Name, all), f.ask(tool.Name, few); got != want || len(all) != len(schema.Properties) {
			t.Errorf("%s with %v: got %s, want %s", tool.Name, all, got, want)
		}
	}
}

func TestToolsRenewWhatTheyRead(t *testing.T) {
	for tool, args := range map[string]arguments{"read_spill": {}, "grep_spill": {"pattern": "x"}} {
		f := newFixture(t, spill.Options{})
		args["locator"] = f.save("text")
		f.backend.Age(20 * 24 * time.Hour)
		f = f.node(spill.Options{})
		f.backend.TakeCounts()
		f.ask(tool, args)
		must(t, f.FinishRenewals(background))
		if copies := f.backend.TakeCounts().Create; copies != 1 {
			t.Errorf("%s made %d copies", tool, copies)
		}
	}
}

func TestRenamedToolsNameEachOther(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save("one\ntwo\n")
	f.Store = f.WithToolNames(spill.ToolNames{Read: "page", Grep: "find", List: "all"})
	said := f.ask("page", arguments{"locator": loc, "lines": 1})
	for _, tool := range f.Tools(f.as) {
		said += tool.Name + tool.Description + string(tool.InputSchema)
	}
	if strings.Contains(said, "_spill") || !strings.Contains(said, "call page {") {
		t.Errorf("got %s", said)
	}
}

func TestListToolPagesWithinItsBudget(t *testing.T) {
	f := newFixture(t, spill.Options{Limits: spill.Limits{PageBytes: 1024}})
	for i := range 30 {
		f.save(fmt.Sprint(i))
	}
	listed := 0
	for arguments := "{}"; arguments != ""; {
		reply, err := f.call("list_spills", arguments)
		must(t, err)
		listed += strings.Count(reply, "spill://")
		_, arguments, _ = strings.Cut(strings.TrimSuffix(reply, "]"), "call list_spills ")
	}
	if listed != 30 {
		t.Errorf("listed %d of 30", listed)
	}
}
