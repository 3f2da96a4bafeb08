package integration_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// exportedNames returns what a package offers. A type stands for its constants and
// fields, which go doc lists beside it, and for the methods of standard interfaces.
func exportedNames(t *testing.T, dir string) (names []string) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	must(t, err)
	positions, files := token.NewFileSet(), []*ast.File(nil)
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, nil, 0)
		must(t, err)
		files = append(files, file)
	}
	pkg, err := doc.NewFromFiles(positions, files, dir)
	must(t, err)
	values, funcs := slices.Concat(pkg.Consts, pkg.Vars), pkg.Funcs
	for _, typ := range pkg.Types {
		names, values, funcs = append(names, typ.Name), append(values, typ.Vars...), slices.Concat(funcs, typ.Funcs, typ.Methods)
	}
	for _, value := range values {
		names = append(names, value.Names...)
	}
	for _, f := range funcs {
		if !slices.Contains([]string{"String", "Error", "Unwrap", "MarshalJSON", "UnmarshalJSON"}, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// A name that users need is in the manual, and any other is not exported.
func TestEveryExportedNameIsInTheManual(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	shown := map[string]bool{}
	for _, page := range pages {
		for _, code := range regexp.MustCompile("(?s)```.*?```|`[^`]+`").FindAllString(readText(t, page), -1) {
			for _, word := range regexp.MustCompile(`\w+`).FindAllString(code, -1) {
				shown[word] = true
			}
		}
	}
	listed, err := exec.Command("go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Dir}}{{end}}`, "../...").Output()
	must(t, err)
	checked := 0
	for line := range strings.Lines(string(listed)) {
		path, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.Contains(path, "/internal/") {
			continue
		}
		names := exportedNames(t, dir)
		checked += len(names)
		if missing := slices.DeleteFunc(names, func(name string) bool { return shown[name] }); len(missing) > 0 {
			t.Errorf("%s exports %s, which no page of docs shows", path, strings.Join(missing, ", "))
		}
	}
	if checked < 100 {
		t.Errorf("only %d names were found", checked)
	}
}
