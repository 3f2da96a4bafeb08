package settings

import (
	"slices"
	"strings"
	"testing"
)

func edits() []Edit {
	return []Edit{
		{Key: []string{"policy", "set", "A"}, Value: `it's "a" <\path> é`},
		{Key: []string{"policy", "set", "B"}, Value: "1"},
		{Key: []string{"sandbox", "roots"}, Value: "/one", InList: true},
		{Key: []string{"sandbox", "roots"}, Value: "/two", InList: true},
	}
}

var samples = map[string][]string{
	"a.json": {
		"{}\n",
		`{"policy":{"set":{"B":"mine"}},"sandbox":{"roots":["/mine"]}}`,
		"\uFEFF{\r\n\t\"big\": 12345678901234567890\r\n}\r\n",
		"// top\n{\n    \"policy\": {\n        \"x\": 1, // about x\n    },\n    \"sandbox\": {\"roots\": []} /* end */\n    // last\n}",
		"{\n  \"sandbox\": {\n    \"roots\": [\n      \"/mine\" // mine\n    ]\n  },\n  \"policy\": { }\n}\n",
		`{"policy": 1, "policy": {"set": {}}}`,
	},
	"a.toml": {
		"",
		"model = \"x\" # mine",
		"\uFEFFx = nan\r\n[other]\r\nroots = []\r\n",
		"[policy]\ninherit = \"all\"\nset = { MINE = \"1\" }\n\n[sandbox]\nroots = [\n  \"/mine\", # mine\n]\n",
		"[policy.set] # mine\nMINE = '1'\n[sandbox]\nnetwork = true\n",
		"policy.inherit = \"all\"\nsandbox.roots = []\n[other]\n",
		"policy = { set = {} }\nsandbox = { network = true }\n",
		"text = \"\"\"\n[sandbox]\nroots = [\n\"\"\"\n[\"policy\"]\nset.MINE = \"1\"\n[sandbox]",
	},
}

// applyAndUndo makes the edits and takes them back. It returns the text after each.
func applyAndUndo(t *testing.T, f *File) (edited, undone string, err error) {
	all := slices.DeleteFunc(edits(), f.Has)
	for i := range all {
		if err := f.Apply(&all[i]); err != nil {
			return "", "", err
		}
	}
	edited = string(f.Bytes())
	for _, e := range slices.Backward(all) {
		if !f.Has(e) {
			t.Errorf("%v is missing from\n%s", e, edited)
		}
		if err := f.Undo(e); err != nil || f.Has(e) {
			t.Errorf("undoing %v in\n%s\ngave %v", e, edited, err)
		}
	}
	return edited, string(f.Bytes()), nil
}

func TestUndoingEditsRestoresEveryByte(t *testing.T) {
	for name, texts := range samples {
		for _, text := range texts {
			f, err := Parse(name, []byte(text))
			if err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			edited, undone, err := applyAndUndo(t, f)
			if want := strings.Replace(text, "{ }", "{}", 1); err != nil || undone != want {
				t.Errorf("%q became\n%s\nand then %q: %v", text, edited, undone, err)
			}
			if strings.Contains(text, "\r\n") && strings.Count(edited, "\n") != strings.Count(edited, "\r\n") {
				t.Errorf("line endings are mixed: %q", edited)
			}
		}
	}
}

func TestJSONIsAddedInTheFilesOwnStyle(t *testing.T) {
	f, _ := Parse("a.json", []byte("{\n\t\"policy\": {\"x\": 1} // mine\n}\n"))
	edited, _, _ := applyAndUndo(t, f)
	const want = `{
	"policy": {"x": 1, "set": {
			"A": "it's \"a\" <\\path> é",
			"B": "1"
		}}, // mine
	"sandbox": {
		"roots": [
			"/one",
			"/two"
		]
	}
}
`
	if edited != want {
		t.Errorf("got\n%s", edited)
	}
}

func TestUndoKeepsWhatTheUserAddedSince(t *testing.T) {
	for name, c := range map[string]struct{ old, replacement, want string }{
		"a.json": {`"/one"`, `"/one", "/mine"`, "{\n  \"sandbox\": {\n    \"roots\": [ \"/mine\"\n    ]\n  }\n}\n"},
		"a.toml": {`"/one"]`, "\"/one\", \"/mine\"]\nnetwork = true", "\n[sandbox] # added by pannier init\nroots = [\"/mine\"]\nnetwork = true\n"},
	} {
		f, _ := Parse(name, nil)
		e := edits()[2]
		_ = f.Apply(&e)
		f, _ = Parse(name, []byte(strings.Replace(string(f.Bytes()), c.old, c.replacement, 1)))
		if err := f.Undo(e); err != nil || string(f.Bytes()) != c.want {
			t.Errorf("%s: got %q, %v", name, f.Bytes(), err)
		}
	}
}

func FuzzEdits(f *testing.F) {
	for name, texts := range samples {
		for _, text := range texts {
			f.Add(name == "a.toml", text)
		}
	}
	f.Fuzz(func(t *testing.T, isTOML bool, text string) {
		name := map[bool]string{true: "a.toml", false: "a.json"}[isTOML]
		file, err := Parse(name, []byte(text))
		if err != nil {
			return
		}
		_, undone, err := applyAndUndo(t, file)
		// Only white space, and the spelling of a value that was replaced, may differ.
		if squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }; err == nil &&
			!strings.Contains(text, `"A"`) && !strings.Contains(text, `"B"`) && squeeze(undone) != squeeze(text) && !file.IsBlank() {
			t.Errorf("%q became %q", text, undone)
		}
	})
}
