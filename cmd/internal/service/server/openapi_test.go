package server

import (
	"bytes"
	stdcmp "cmp"
	"io"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/google/go-cmp/cmp"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/message"
)

// document routes by the OpenAPI document, in which a reply is made to have no
// field that is not described.
var document = sync.OnceValues(func() (routers.Router, error) {
	text, err := openAPI()
	if err != nil {
		return nil, err
	}
	doc, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return nil, err
	}
	doc.Servers = nil
	for _, item := range doc.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, reply := range operation.Responses.Map() {
				for _, content := range reply.Value.Content {
					closeSchema(content.Schema)
				}
			}
		}
	}
	return legacy.NewRouter(doc)
})

func closeSchema(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	closeSchema(ref.Value.Items)
	for _, choice := range ref.Value.OneOf {
		closeSchema(choice)
	}
	for _, property := range ref.Value.Properties {
		ref.Value.AdditionalProperties.Has = new(false)
		closeSchema(property)
	}
}

// checkAgainstDocument fails unless the document describes the reply and, if
// the service took it, the request.
func checkAgainstDocument(t testing.TB, request *http.Request, got response) {
	t.Helper()
	router, err := document()
	must(t, err)
	route, parameters, err := router.FindRoute(request)
	if err != nil {
		if got.status < http.StatusBadRequest && request.Method != http.MethodHead {
			t.Errorf("%s %s is not in the document", request.Method, request.URL.Path)
		}
		return
	}
	// The service also takes a flag without its value, which OpenAPI cannot describe.
	values := request.URL.Query()
	for name := range values {
		values.Set(name, stdcmp.Or(values.Get(name), "true"))
	}
	request.URL.RawQuery = values.Encode()
	isJSON := func(h http.Header) bool { return strings.HasSuffix(h.Get("Content-Type"), "json") }
	in := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters, Options: &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, ExcludeRequestBody: !isJSON(request.Header),
	}}
	if got.status < http.StatusBadRequest {
		if err := openapi3filter.ValidateRequest(t.Context(), in); err != nil {
			t.Errorf("the service took a request that the document forbids: %.1000v", err)
		}
	}
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: in, Status: got.status, Header: got.header, Body: io.NopCloser(bytes.NewReader(got.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: got.status < http.StatusBadRequest && !isJSON(got.header)},
	})
	if err != nil {
		t.Errorf("the reply to %s %s is not as the document says: %.1000v", request.Method, request.URL.Path, err)
	}
}

func TestTheServedDocumentHasExactlyTheRoutes(t *testing.T) {
	r := start(t, Config{})
	r.token = ""
	doc, err := openapi3.NewLoader().LoadFromData(r.get("/openapi.json").ok().body)
	must(t, err)
	must(t, doc.Validate(t.Context()))

	type operation struct {
		Right      string
		Open       bool
		Parameters []string
	}
	described, served := map[string]operation{}, map[string]operation{}
	for path, item := range doc.Paths.Map() {
		for method, o := range item.Operations() {
			right, _ := o.Extensions["x-right"].(string)
			var names []string
			for _, p := range o.Parameters {
				names = append(names, p.Value.Name)
			}
			described[method+" "+path] = operation{right, o.Security != nil, slices.Sorted(slices.Values(names))}
		}
	}
	for _, route := range routes {
		served[route.pattern] = operation{string(route.right), route.right == public, slices.Sorted(slices.Values(route.parameters))}
	}
	if diff := cmp.Diff(described, served); diff != "" {
		t.Error(diff)
	}

	profile := doc.Components.Schemas["Profile"].Value.OneOf
	var presets []string
	for _, name := range profile[0].Value.Enum {
		presets = append(presets, name.(string))
	}
	fields := []string{"preset"}
	for field := range reflect.TypeFor[message.Profile]().Fields() {
		fields = append(fields, strings.TrimSuffix(field.Tag.Get("json"), ",omitempty"))
	}
	slices.Sort(fields)
	if diff := cmp.Diff(history.Presets(), presets) + cmp.Diff(fields, slices.Sorted(maps.Keys(profile[1].Value.Properties))); diff != "" {
		t.Error(diff)
	}
}

func TestTheManualNamesEveryCode(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/errors.md")
	must(t, err)
	for _, name := range slices.Concat(slices.Collect(maps.Values(problem.Codes))...) {
		if !bytes.Contains(manual, []byte("`"+string(name)+"`")) {
			t.Errorf("docs/errors.md does not have %s", name)
		}
	}
}
