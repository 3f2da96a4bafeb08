package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

var release = flag.Bool("release", false, "add today's flags, routes, JSON fields and codes to testdata/released.txt")

// A surface is the set of facts that programs may rely on, one to a line.
type surface map[string]bool

func (s surface) add(format string, args ...any) {
	s[strings.TrimSpace(fmt.Sprintf(format, args...))] = true
}

// apidiff guards the Go API. This test guards what it cannot see.
func TestWhatWasReleasedIsStillThere(t *testing.T) {
	root, _ := filepath.Abs("../..")
	file, _ := filepath.Abs("testdata/released.txt")
	golden, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	sh, today := newServiceShell(t), surface{}
	today.addFlags(new(app).rootCommand())
	today.addCodes(t, root)
	today.addCommandOutput(sh)
	today.addRoutes(t, sh.serve())
	today.addTools(sh)
	for _, v := range []any{
		attachment.Ref{}, spill.Ref{}, spill.Entry{}, spill.Page{}, spill.SearchResult{},
		message.Attachment{}, message.Entry{}, message.Profile{}, message.RequestOptions{}, message.Change{},
		lifecycle.Change{}, lifecycle.Status{}, lifecycle.Summary{},
	} {
		today.addTags(fmt.Sprintf("json %T ", v), reflect.TypeOf(v))
	}

	for fact := range strings.Lines(string(golden)) {
		if fact = strings.TrimSpace(fact); !today[fact] {
			t.Errorf("this was released, and is gone or changed: %s", fact)
		}
	}
	if *release && !t.Failed() {
		sh.file(file, []byte(strings.Join(slices.Sorted(maps.Keys(today)), "\n")+"\n"))
	}
}

func (s surface) addFlags(cmd *cobra.Command) {
	s.add("command %s", cmd.CommandPath())
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		s.add("flag %s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type())
		if f.Shorthand != "" {
			s.add("flag %s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name)
		}
	})
	for _, sub := range cmd.Commands() {
		s.addFlags(sub)
	}
}

// addCodes finds the constants of type Code in the source, since some are internal.
func (s surface) addCodes(t *testing.T, root string) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".tools" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 && strings.Contains(fmt.Sprint(spec.Type), "Code") {
				if text, ok := spec.Values[0].(*ast.BasicLit); ok {
					s.add("code %s", text.Value)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (s surface) addCommandOutput(sh shell) {
	sh.file("a.png", testimage.PNG(20, 10, 1))
	id, locator := strings.Fields(sh.ok("", "attach", "a.png"))[0], sh.spill("one\ntwo \xff\n")
	for _, line := range []string{
		"attach a.png", "spill --ns s a.png", "read LOCATOR", "grep -C 1 two LOCATOR", "grep -c two LOCATOR", "ls",
		"prompt --provider anthropic text ID", "keep ID LOCATOR", "retention set --days 30", "retention show",
		"sweep", "verify", "doctor", "erase ID LOCATOR", "erase --ns s", "erase --all --yes",
	} {
		stdout, stderr, status := sh.run("", strings.Fields(strings.NewReplacer("ID", id, "LOCATOR", locator).Replace("--json "+line))...)
		var value any
		if status != 0 || json.Unmarshal([]byte(stdout), &value) != nil {
			sh.t.Fatalf("%s: status %d, %s%s", line, status, stdout, stderr)
		}
		s.addValue("output of "+line+": ", value)
	}
}

func (s surface) addValue(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			s.addValue(path+"."+name, field)
		}
	case []any:
		for _, item := range value {
			s.addValue(path+"[]", item)
		}
	default:
		s.add("%s %T", path, value)
	}
}

// addRoutes reads the service's own description, which other tests hold it to.
func (s surface) addRoutes(t *testing.T, url string) {
	client := new(http.Client)
	defer client.CloseIdleConnections()
	reply, err := client.Get(url + "/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	doc, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		t.Fatal(err)
	}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			route := "route " + method + " " + path
			s.add("%s needs %v", route, operation.Extensions["x-right"])
			for _, p := range slices.Concat(item.Parameters, operation.Parameters) {
				s.addSchema(route+" "+p.Value.In+" "+p.Value.Name, p.Value.Schema)
			}
			if body := operation.RequestBody; body != nil {
				s.addContent(route+" takes", body.Value.Content)
			}
			for status, response := range operation.Responses.Map() {
				// Every route has the same errors, so they are listed once.
				if status == "default" {
					s.addContent("any route may give", response.Value.Content)
				} else {
					s.addContent(route+" gives "+status, response.Value.Content)
				}
			}
		}
	}
}

func (s surface) addContent(path string, content openapi3.Content) {
	s.add("%s", path)
	for mediaType, media := range content {
		s.addSchema(path+" "+mediaType+" ", media.Schema)
	}
}

func (s surface) addSchema(path string, ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	schema := ref.Value
	for _, kind := range schema.Type.Slice() {
		s.add("%s %s", strings.TrimSpace(path), kind)
	}
	for _, value := range schema.Enum {
		s.add("%s = %v", path, value)
	}
	for name, property := range schema.Properties {
		s.addSchema(path+"."+name, property)
	}
	for _, other := range slices.Concat(schema.OneOf, schema.AnyOf, schema.AllOf) {
		s.addSchema(path, other)
	}
	s.addSchema(path+"[]", schema.Items)
}

func (s surface) addTools(sh shell) {
	stdout, _, _ := sh.run(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
`, "mcp", "--as", "s")
	for line := range strings.Lines(stdout) {
		var reply struct {
			Result struct {
				Tools []struct {
					Name        string
					InputSchema *openapi3.SchemaRef
				}
			}
		}
		if err := json.Unmarshal([]byte(line), &reply); err != nil {
			sh.t.Fatal(err)
		}
		for _, tool := range reply.Result.Tools {
			s.addSchema("tool "+tool.Name+" ", tool.InputSchema)
		}
	}
}

// addTags adds the JSON names of a type's fields.
func (s surface) addTags(path string, t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		s.addTags(path, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				s.add("%s.%s is %s", path, name, field.Name)
				s.addTags(path+"."+name, field.Type)
			}
		}
	}
}
