package dialect

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

var (
	keys = strings.Fields(`type type type role content content source data text image_url url file file_data output result value
		inlineData functionResponse response parts image document bytes format toolResult json resource blob mimeType mediaType
		base64 structuredContent cache_control input_audio output_format stdout artifact
		name toolUseResult images state tool_calls citations messages model call_id`)
	words = strings.Fields(`tool assistant tool_result web_fetch_result image document base64 text content image_url file input_audio
		input_image input_file computer_call_output image_generation_call shell_call_output function_call_output resource
		tool-result json media dynamic-tool image/png csv event_msg thinking compaction computer_screenshot tool_use data:image/png;base64,AAAAAAAAAAAAAAAA`)
)

// compose writes JSON in the dialects' own words, as choices direct. Mutating a
// document's bytes seldom gives valid JSON, and more seldom an odd block.
func compose(out *strings.Builder, choose func(n int) int, depth int) {
	switch kind := choose(8); {
	case depth > 4 || kind < 2:
		out.WriteString(`"` + words[choose(len(words))] + `"`)
	case kind == 2:
		out.WriteString([]string{"null", "1", "{}", "[]"}[choose(4)])
	case kind == 3:
		out.WriteString("[")
		compose(out, choose, depth+1)
		out.WriteString("]")
	default:
		out.WriteString(`{"` + keys[choose(4)] + `":"` + words[choose(len(words))] + `"`)
		for range choose(5) {
			out.WriteString(`,"` + keys[choose(len(keys))] + `":`)
			compose(out, choose, depth+1)
		}
		out.WriteString("}")
	}
}

// checkRewrites applies each kind of rewrite to all that is found in a document,
// and returns how much that was. Overlapping edits would give invalid JSON.
func checkRewrites(t *testing.T, choose func(n int) int) int {
	var doc strings.Builder
	compose(&doc, choose, 0)
	index, err := jsonindex.Parse([]byte(doc.String()))
	if err != nil {
		t.Fatal(err)
	}
	found := Find(index.Documents(), Calls{})
	var noted, filled []edit
	for _, m := range found.Slots {
		noted = append(noted, m.Note(`"note"`)...)
		switch filled = append(filled, m.Mend...); {
		case !m.Data.IsString():
		case m.TextFile != nil:
			filled = append(filled, m.TextFile(`"text"`)...)
		case m.Label != nil:
			filled = append(append(filled, m.Label("image/gif")...), m.Data.Replace(`"data"`))
		}
	}
	for _, r := range found.Results {
		for _, piece := range r.Pieces {
			if filled = append(filled, piece.Value.Replace(`"notice"`)); piece.asText != nil {
				noted = append(noted, piece.asText(`"notice"`)...)
			}
		}
	}
	for _, m := range found.Messages {
		if Measure(m.Value, nil).Tokens < 0 || m.Turn >= found.Turns {
			t.Fatalf("%s has a message at turn %d of %d", doc.String(), m.Turn, found.Turns)
		}
	}
	for _, edits := range [][]edit{noted, filled} {
		if edited := index.Apply(edits).Bytes(); !json.Valid(edited) {
			t.Fatalf("%s became %s", doc.String(), edited)
		}
	}
	return len(found.Slots) + len(found.Results)
}

func TestRewritesOfOddBlocksAreValidJSON(t *testing.T) {
	random, found := rand.New(rand.NewPCG(1, 1)), 0
	for range 10_000 {
		found += checkRewrites(t, random.IntN)
	}
	if found < 1000 {
		t.Errorf("only %d places were found", found)
	}
}

func FuzzFind(f *testing.F) {
	f.Add([]byte{4, 0, 4, 1, 6, 4, 0, 6, 1, 7, 0, 0})
	f.Fuzz(func(t *testing.T, choices []byte) {
		checkRewrites(t, func(n int) (choice int) {
			if len(choices) > 0 {
				choice, choices = int(choices[0])%n, choices[1:]
			}
			return choice
		})
	})
}
