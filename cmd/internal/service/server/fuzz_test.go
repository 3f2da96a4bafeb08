package server

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
)

// FuzzRequests sends any query and body to any route, and the body as a Range too.
// None may be taken for a fault of the service, be refused in a form that the
// OpenAPI document lacks, or keep anything from a pool.
func FuzzRequests(f *testing.F) {
	r := start(f, Config{})
	tiny := testimage.GIF(2, 2, 1, 1)
	ref, loc := r.attach(tiny), r.spill([]byte("one\ntwo\n"))
	parts, multipartType := form(file{"f", "a.gif", "image/gif", tiny})
	var lines []string
	for _, route := range routes {
		if route.right != public && !strings.HasPrefix(route.pattern, "DELETE") {
			lines = append(lines, strings.NewReplacer("/v1/spills/{ns}/{id}", pathOf(loc), "{ns}", "s", "{tenant}", "acme", "{id}", string(ref.ID), "{name}", "view_attachment").Replace(route.pattern))
		}
	}
	for line := range lines {
		f.Add(uint8(line), "offset=2&maxBytes=3", true, parts)
		f.Add(uint8(line), "pattern=o&context=1&count", false, []byte{})
		f.Add(uint8(line), "", true, parts)
		f.Add(uint8(line), "", false, []byte(`{"id":"`+ref.ID+`"}`))
		f.Add(uint8(line), "report&profile=anthropic", false, []byte(toolTurn(tiny, "text")))
		f.Add(uint8(line), "limit=1&after=1,a", false, []byte{})
		f.Add(uint8(line), "", false, []byte("bytes=1-2"))
		f.Add(uint8(line), "", false, []byte(`{"attachments":[{"base64":"`+b64(tiny)+`"}]}`))
		f.Add(uint8(line), "", false, []byte(`{"profile":{"preset":"gemini","maxSide":1},"history":`+string(historyOf(f, ref))+`}`))
		f.Add(uint8(line), "", false, []byte(`{"items":["`+loc+`"]}`))
	}
	f.Fuzz(func(t *testing.T, line uint8, query string, isForm bool, body []byte) {
		method, path, _ := strings.Cut(lines[int(line)%len(lines)], " ")
		request := httptest.NewRequest(method, path, bytes.NewReader(body))
		request.URL.RawQuery = query
		request.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Content-Type": {"application/json"}, "Accept": {"*/*"}, "Range": {string(body)}}
		if isForm {
			request.Header.Set("Content-Type", multipartType)
		}
		reply := httptest.NewRecorder()
		r.serveHTTP(reply, request)
		if reply.Code >= http.StatusInternalServerError {
			t.Errorf("got %d %s", reply.Code, reply.Body)
		}
		r.wantNothingHeld(t)
		if reply.Code >= http.StatusBadRequest {
			checkAgainstDocument(t, request, response{status: reply.Code, header: reply.Header(), body: reply.Body.Bytes()})
		}
	})
}
