package server

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestASurveyCountsValuesAndStatedSizesWhereverABlockEnds(t *testing.T) {
	const body = `[{"text": "a,b,\"c}\\", "ref": {"bytes" : 100, "width": 7}},` +
		`{"data": "attachment:\/\/sha256\/ab?type=image\/png\u0026bytes=20\u0026width=1"}]`
	for cut := range body {
		s, err := surveyJSON(strings.NewReader(strings.Repeat(" ", surveyBlock-cut) + body))
		if err != nil || s != (survey{values: 8, referenced: 120}) {
			t.Fatalf("cut at %d: %+v, %v", cut, s, err)
		}
	}
}

func FuzzASurveyMissesNoValue(f *testing.F) {
	for _, seed := range []string{`0 0 0`, `""""`, `nullnull-1-1`, `[[],{},[0,"\\"]]{"a":{"b":"\""}}`} {
		f.Add(seed)
	}
	var count func(v any) int64
	count = func(v any) (n int64) {
		switch v := v.(type) {
		case []any:
			for _, element := range v {
				n += count(element)
			}
		case map[string]any:
			for _, member := range v {
				n += count(member)
			}
		}
		return n + 1
	}
	f.Fuzz(func(t *testing.T, text string) {
		var values int64
		for d := json.NewDecoder(strings.NewReader(text)); ; {
			var v any
			if d.Decode(&v) != nil {
				break
			}
			values += count(v)
		}
		if s, _ := surveyJSON(strings.NewReader(text)); s.values < values {
			t.Errorf("counted %d of %d values", s.values, values)
		}
	})
}
