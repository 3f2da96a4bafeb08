package server

import (
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

func TestASurveyCountsValuesAndStatedSizesWhereverABlockEnds(t *testing.T) {
	const body = `[{"text": "a,b,spill:\"c}\\", "ref": {"bytes" : 100, "width": 7}},` +
		`{"data": "attachment:\/\/sha256\/ab?type=image\/png\u0026bytes=20\u0026width=1"}]`
	for cut := range body {
		s, err := surveyJSON(strings.NewReader(strings.Repeat(" ", surveyBlock-cut) + body))
		if err != nil || s != (survey{values: 8 + locatorValues, referenced: 120}) {
			t.Fatalf("cut at %d: %+v, %v", cut, s, err)
		}
	}
}

// FuzzASurveyMissesNoValue compares a survey with what the parser keeps of a log: its
// values, and a record of each line that is torn.
func FuzzASurveyMissesNoValue(f *testing.F) {
	for _, seed := range []string{
		`0 0 0`, `""""`, `nullnull-1-1`, `[[],{},[0,"\\"]]{"a":{"b":"\""}}`, "0\ufeff0\ufeff0",
		"{\"a\":\"torn\n{}\n{}\n{}", "[[\n0 0 0 0", "}\n,\n\"\":\n\x00\n", "\"\\\n[0,0]",
	} {
		f.Add(seed)
	}
	var count func(v jsonindex.Value) int64
	count = func(v jsonindex.Value) (n int64) {
		for child := range v.Children() {
			n += count(child)
		}
		return n + 1
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += "\n"
		index, err := jsonindex.Parse([]byte(text))
		var torn []jsonindex.TornLine
		if err != nil {
			if index, torn, err = jsonindex.ParseLines([]byte(text), 0); err != nil {
				t.Skip(err)
			}
		}
		values := int64(len(torn))
		for _, document := range index.Documents() {
			values += count(document)
		}
		if s, _ := surveyJSON(strings.NewReader(text)); s.values < values {
			t.Errorf("counted %d of %d values", s.values, values)
		}
	})
}
