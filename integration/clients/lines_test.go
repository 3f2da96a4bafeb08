package clients

import (
	"regexp"
	"strings"
	"testing"
)

var (
	comment  = regexp.MustCompile(`(?ms)^\s*""".*?"""|^\s*/\*.*?\*/|(?:^|\s)(?:#|//)[^\n]*`)
	imported = regexp.MustCompile(`from pannier\S* import (?:\(([^)]*)\)|(.*))|import (?:type )?\{([^}]*)\} from ["'][^"']*pannier`)
	assigned = regexp.MustCompile(`(\w+|\{[^{}]*\})(?:: [^=\n]+)? = (?:await |new )*(\w+)`)
	entered  = regexp.MustCompile(`with (\w+).* as (\w+):`)
	word     = regexp.MustCompile(`\w+`)
)

// pannierLines returns the lines of Python or TypeScript that concern Pannier.
// Those are the lines that use its name, a name imported from it, or a variable
// that is assigned from one of these. If such a line opens a bracket, all lines
// count until it closes. Comments and blank lines do not count.
func pannierLines(source string) (lines []string) {
	source = comment.ReplaceAllString(source, "")
	names := map[string]bool{}
	concerns := func(name string) bool { return names[name] || strings.Contains(strings.ToLower(name), "pannier") }
	add := func(list string) {
		for _, name := range word.FindAllString(list, -1) {
			names[name] = name != "type" && name != "as"
		}
	}
	for _, m := range imported.FindAllStringSubmatch(source, -1) {
		add(m[1] + m[2] + m[3])
	}
	for known := -1; known < len(names); {
		known = len(names)
		for _, m := range assigned.FindAllStringSubmatch(source, -1) {
			if concerns(m[2]) {
				add(m[1])
			}
		}
		for _, m := range entered.FindAllStringSubmatch(source, -1) {
			if concerns(m[1]) {
				add(m[2])
			}
		}
	}
	open := 0
	for line := range strings.SplitSeq(source, "\n") {
		counts := open > 0 && strings.TrimSpace(line) != ""
		for _, name := range word.FindAllString(line, -1) {
			counts = counts || concerns(name)
		}
		if counts {
			lines = append(lines, line)
			for _, pair := range []string{"()", "[]", "{}"} {
				open += strings.Count(line, pair[:1]) - strings.Count(line, pair[1:])
			}
			open = max(open, 0)
		}
	}
	return lines
}

func TestLinesThatConcernPannierAreCounted(t *testing.T) {
	for source, want := range map[string]int{
		"\"\"\"About\nPannier.\"\"\"\n# Pannier\nx = 1  # Pannier\n/* Pannier */\n// Pannier": 0,
		"import pannier\np = pannier.Client(\n  a,\n\n  b,\n)\nother(a)\np.stow(x)":           6,
		"from pannier.x import (\n  A,\n  B as C,\n)\nC()\nwith x as y:":                      5,
		"with pannier.serve() as s:\n  t = s.tools()\n  use(t)\n  other()":                    3,
		"import { A } from '@x/pannier';\nconst { b } = await new A();\nf({\n  b,\n});":       3,
	} {
		if got := pannierLines(source); len(got) != want {
			t.Errorf("in %q, these lines counted: %q; want %d", source, got, want)
		}
	}
}
