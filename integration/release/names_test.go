package release

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// A surface is one kind of name that users write.
type surface struct {
	files, not string // regular expressions for the paths that declare such names, and for the private ones among them
	declares   string // one whose groups capture a name
}

var surfaces = map[string]surface{
	"Go":         {`\.go$`, `(^|/)(internal|cmd|examples|integration|bench)/`, `(?m)^(?:func (?:\([^)]*\) )?|type |var |const |\t+(?:\w+, )*)([A-Z]\w+)`},
	"command":    {`^cmd/pannier/.*\.go$`, `^$`, `Use: +"([a-z]+)|(?:Var\w*\(.*?, |Func\(|case )"([a-z][a-z-]+)"|\$(PANNIER_\w+)`},
	"JSON":       {`\.go$`, `^(examples|integration|bench)/`, `json:"(\w+)`},
	"service":    {`(service|errcode)/.*\.go$`, `^$`, `"([A-Z]+_[A-Z_]+)"|"(pannier_\w+)"|/v1/(\w+)`},
	"Python":     {`^clients/python/src/.*\.py$`, `/_call\.py$`, `(?m)(?:def|class) ([A-Za-z]\w+)|^ +([a-z]\w+): `},
	"TypeScript": {`^clients/typescript/src/.*\.ts$`, `/edit\.ts$`, `(?m)^export \w+ (?:function )?(\w+)|^  (?:async |readonly )?(\w+)[(<?:]`},
}

// names checks the names that the release's docs show in prose and tables, where no
// snippet runs them. Each must still be declared, or be in the changelog.
func (w *world) names(t *testing.T) {
	shown := map[string]bool{}
	for _, page := range w.pages() {
		for _, code := range regexp.MustCompile("(?s)```.*?```|`[^`]+`").FindAllString(page, -1) {
			for _, word := range regexp.MustCompile(`\w[\w-]*`).FindAllString(code, -1) {
				shown[word] = true
			}
		}
	}
	for kind, s := range surfaces {
		now, promised := s.in(t, w.tree), 0
		for name := range s.in(t, w.old) {
			if !shown[name] {
				continue
			}
			promised++
			if !now[name] && !regexp.MustCompile("`[^`\n]*\\b"+name+"\\b[^`\n]*`").MatchString(w.changelog()) {
				t.Errorf("%s: %s is in the release's docs, but neither in this tree nor in the changelog", kind, name)
			}
		}
		if promised < 10 {
			t.Errorf("%s: only %d names were found", kind, promised)
		}
	}
}

func (s surface) in(t *testing.T, root string) map[string]bool {
	names := map[string]bool{}
	files, not, declares := regexp.MustCompile(s.files), regexp.MustCompile(s.not), regexp.MustCompile(s.declares)
	check(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || strings.HasPrefix(path, ".") && path != ".") {
			return fs.SkipDir
		}
		if err == nil && files.MatchString(path) && !not.MatchString(path) && !strings.HasSuffix(path, "_test.go") {
			for _, found := range declares.FindAllStringSubmatch(string(must(os.ReadFile(root+"/"+path))), -1) {
				names[strings.Join(found[1:], "")] = true
			}
		}
		return err
	}))
	return names
}
