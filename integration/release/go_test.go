package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// build compiles a folder of the release's examples as if it lay in this tree: in the
// module that has Anthropic's SDK if it uses that, and otherwise in the main one.
func (w *world) build(t *testing.T, name string) error {
	module, files := w.tree, must(filepath.Glob(w.old+"/examples/"+name+"/*.go"))
	if slices.ContainsFunc(files, func(f string) bool { return bytes.Contains(must(os.ReadFile(f)), []byte("anthropic-sdk-go")) }) {
		module += "/examples/agent"
	}
	overlay := map[string]string{}
	for _, file := range files {
		overlay[module+"/released/"+filepath.Base(file)] = file
	}
	write(t, w.old+"/overlay.json", must(json.Marshal(map[string]any{"Replace": overlay})))
	_, err := shell(t, module, os.Environ(), fmt.Sprintf("go build -ldflags=-w -overlay %s/overlay.json -o %s/%s ./released", w.old, w.bin, name))
	return err
}

func (w *world) goPrograms(t *testing.T) {
	w.holds(t, "agent", func(t *testing.T) error {
		if err := w.build(t, "agent"); err != nil {
			return err
		}
		return w.play(t, fmt.Sprintf(`agent -api %s -store %q -build "sh build.sh" "$1"`, w.model, w.bucket))
	})
	w.holds(t, "messages", func(t *testing.T) error {
		if err := w.build(t, "messages"); err != nil {
			return err
		}
		out, err := shell(t, w.old, w.env, "messages examples/testdata/shot.png")
		return prints(out, err, "bytes in 2 messages")
	})
	w.eachSnippet(t, "go", "", func(t *testing.T, code string) error {
		write(t, w.old+"/examples/snippet/variables.go", must(os.ReadFile("testdata/variables.go")))
		write(t, w.old+"/examples/snippet/snippet.go", goFile(code))
		if err := w.build(t, "snippet"); err != nil {
			return fmt.Errorf("%w\n%s", err, code)
		}
		_, err := shell(t, t.TempDir(), w.env, "snippet")
		return err
	})
}

// snippetImports are the packages that a snippet may use without importing them.
const snippetImports = `context errors image log/slog net/http time
	github.com/anthropics/anthropic-sdk-go/v2 github.com/anthropics/anthropic-sdk-go/v2/option
	. ./admission ./charset ./errcode ./history ./lifecycle ./message ./query ./spill ./store/storeurl`

// snippetVariables declares, by a text that uses it, each variable whose name has
// another meaning on another page. The rest are in testdata/variables.go.
var snippetVariables = map[string]string{
	"history = append": "var history []message.Entry",
	"*session":         `session := new("session-42")`,
	"(ctx, session":    `session := "session-42"`,
	"(ctx, body":       "body := turn",
	"WriteTo(body)":    "body := file",
}

// goFile makes a function of a snippet's statements, which uses each variable that
// they declare and returns the first error.
func goFile(code string) string {
	code = "package main; func _() {\n" + strings.ReplaceAll(code, "…", "") + "}"
	var imports, body strings.Builder
	for use, declaration := range snippetVariables {
		if strings.Contains(code, use) {
			fmt.Fprintln(&body, declaration)
		}
	}
	for _, statement := range must(parser.ParseFile(token.NewFileSet(), "", code, 0)).Decls[0].(*ast.FuncDecl).Body.List {
		fmt.Fprintln(&body, code[statement.Pos()-1:statement.End()-1])
		if assignment, ok := statement.(*ast.AssignStmt); ok {
			for _, left := range assignment.Lhs {
				if name := fmt.Sprint(left); name != "_" {
					fmt.Fprintln(&body, "_ =", name, "; if err != nil { return err }")
				}
			}
		}
	}
	for pkg := range strings.FieldsSeq(snippetImports) {
		if pkg[0] == '.' {
			pkg = path.Join("github.com/pannier/pannier", pkg)
		}
		name := path.Base(strings.TrimSuffix(pkg, "-sdk-go/v2"))
		if regexp.MustCompile(`\b` + name + `\.[A-Z]`).MatchString(body.String()) {
			fmt.Fprintf(&imports, "import %q\n", pkg)
		}
	}
	return fmt.Sprintf("package main\n%sfunc snippet() (err error) {{\n%s}\nreturn nil\n}\n", &imports, &body)
}
