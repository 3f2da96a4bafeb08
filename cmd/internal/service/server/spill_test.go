package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

func TestASpillIsRawWhateverItsContentType(t *testing.T) {
	r := start(t, Config{})
	for _, text := range []string{"a=1&b=%zz+\x00\xff\r\n<html>", ""} {
		for _, contentType := range []string{"", "application/x-www-form-urlencoded", "multipart/form-data; boundary=a"} {
			got := decode[savedOutput](r.do("POST /v1/spills", []byte(text), "Content-Type", contentType))
			back := r.get(pathOf(got.Locator)).ok()
			if string(back.body) != text || got.Bytes != int64(len(text)) || got.Locator.Namespace() != "s" || !strings.Contains(got.Preview, string(got.Locator)) {
				t.Errorf("as %q, %q gave %+v and %q", contentType, text, got, back.body)
			}
			if h := back.header; h.Get("Content-Type") != "text/plain; charset=utf-8" || h.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("it was served with %v", h)
			}
		}
	}
	r.do("POST /v1/spills", []byte("\x1f\x8b"), "Content-Encoding", "gzip").refused(415, problem.UnsupportedBody)
}

func TestTheThresholdIsAnOption(t *testing.T) {
	r := start(t, Config{})
	text := strings.Repeat("x", 50_000)
	if got := decode[savedOutput](r.do("POST /v1/spills?threshold=true", []byte(text))); got.Locator != "" || got.Preview != text {
		t.Errorf("output at the threshold gave %.200v", got)
	}
	if got := decode[shortOutput](r.do("POST /v1/spills?threshold=true", []byte("a\xff"))); got != (shortOutput{2, "a\uFFFD", true}) {
		t.Errorf("output that is not UTF-8 gave %+v", got)
	}
	r.do("POST /v1/spills?threshold=1000", []byte(text)).refused(400, problem.BadRequest)
	r.wantNothingStored()
	if got := decode[savedOutput](r.do("POST /v1/spills?threshold=true", []byte(text+"x"))); got.Locator == "" || len(got.Preview) > 4096 {
		t.Errorf("output over the threshold gave %.200v", got)
	}
}

func TestOutputOverTheLimitIsRefusedWithAPreview(t *testing.T) {
	r := start(t, Config{SpillLimits: spill.Limits{MaxBytes: 100_000}})
	r.begin("POST /v1/spills", "Content-Length: 100001", "Expect: 100-continue").reply().refused(413, errcode.SpillTooLarge)
	w := r.begin("POST /v1/spills", "Transfer-Encoding: chunked")
	log := testtext.Log(200_000, 1)
	w.send(fmt.Sprintf("%x\r\n%s\r\n", len(log), log))
	if p := w.reply().refused(413, errcode.SpillTooLarge); !strings.Contains(p.Preview, "0000001 ") {
		t.Errorf("the preview is %q", p.Preview)
	}
	r.wantNothingStored()
}

func TestAFailingTempFolderIsNotBlamedOnTheClient(t *testing.T) {
	r := start(t, Config{})
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	// A block that cannot be compressed is written in two pieces, so it can be torn.
	for _, rest := range [][]byte{testtext.Noise(200_000, 1), testtext.Log(1<<20, 1)} {
		output := append([]byte("the first line\n"), rest...)
		if p := r.do("POST /v1/spills", output).refused(503, errcode.StoreUnavailable); !strings.Contains(p.Detail, "TMPDIR") || !strings.Contains(p.Preview, "the first line") {
			t.Errorf("got %q with the preview %.100q", p.Detail, p.Preview)
		}
	}
	r.wantNothingStored()
}

func TestPagesJoinOnAnyReplica(t *testing.T) {
	a := start(t, Config{})
	b := start(t, Config{Backend: a.store})
	log := testtext.Log(1_500_000, 2)
	path := pathOf(a.spill(log))
	var joined []byte
	for i, page := 0, (spill.Page{}); !page.EOF; i++ {
		page = decode[spill.Page]([]*replica{a, b}[i%2].get(fmt.Sprint(path, "/page?maxBytes=200000&offset=", page.NextOffset)))
		joined = append(joined, page.Text...)
	}
	if !bytes.Equal(joined, log) || !bytes.Equal(b.get(path).ok().body, log) {
		t.Error("the text differs")
	}
	lines := strings.SplitAfter(string(log), "\n")
	for query, want := range map[string]string{"line=9000&lines=2": lines[8999] + lines[9000], "tail=1": lines[len(lines)-2]} {
		if got := decode[spill.Page](b.get(path + "/page?" + query)); got.Text != want {
			t.Errorf("%s gave %q", query, got.Text)
		}
	}
	if page := decode[spill.Page](b.get(path + "/page?maxBytes=99999999999")); len(page.Text) > maxResultBytes || len(page.Text) < maxResultBytes/2 || page.EOF {
		t.Errorf("a huge budget gave %d bytes", len(page.Text))
	}
	if head := b.do("HEAD "+path, nil).ok(); head.header.Get("Content-Length") != fmt.Sprint(len(log)) {
		t.Errorf("HEAD gave %v", head.header)
	}
	for _, query := range []string{"line=0", "line=x", "line=", "lines=-1", "line=1&line=2", "max_bytes=5", "line=%zz"} {
		b.get(path+"/page?"+query).refused(400, problem.BadRequest)
	}
	b.get(path+"/page?line=2&tail=2").refused(400, errcode.SpillBadRequest)
	b.get("/v1/spills/s/abc").refused(400, errcode.SpillBadLocator)
	b.get("/v1/spills/s/"+strings.Repeat("0", 64)).refused(404, errcode.SpillNotFound)
}

func TestSearchTakesEveryOption(t *testing.T) {
	r := start(t, Config{})
	path := pathOf(r.spill([]byte("one\nERROR a.b\nthree\nerror axb\nfive\n"))) + "/search?"
	for query, want := range map[string]string{
		"pattern=a.b":                            "[2 4]",
		"pattern=a.b&fixed=true":                 "[2]",
		"pattern=error":                          "[4]",
		"pattern=error&ignoreCase=true":          "[2 4]",
		"pattern=a.b&maxMatches=1&context=1":     "[1 2 3]",
		"pattern=a.b&offset=14&maxBytes=1000":    "[4]",
		"pattern=a.b&invert":                     "[1 3 5]",
		"pattern=err&word&ignoreCase":            "[]",
		"pattern=e&onlyMatching":                 "[1 3 3 4 5]",
		"pattern=three&before=2":                 "[1 2 3]",
		"pattern=three&after=1&asShown&forModel": "[3 4]",
		"pattern=e&last=2":                       "[4 5]",
		"pattern=absent":                         "[]",
	} {
		var numbers []int64
		for _, line := range decode[spill.SearchResult](r.get(path + query)).Lines {
			numbers = append(numbers, line.Number)
		}
		if fmt.Sprint(numbers) != want {
			t.Errorf("%s gave the lines %v, want %s", query, numbers, want)
		}
	}
	if got := r.get(path + "pattern=e&count=true").ok().body; string(got) != `{"matches":4}`+"\n" {
		t.Errorf("a count gave %s", got)
	}
	if got := decode[spill.Tally](r.get(path + "pattern=[ef]&tally")); got.Distinct != 2 || got.Values[0].Count != 5 {
		t.Errorf("a tally gave %+v", got)
	}
	if got := decode[found](r.get(path + "pattern=one%5C%7Cfive")); got.Hint == "" {
		t.Errorf("a pattern in another syntax gave %+v", got)
	}
	r.get(path+"pattern=e&count&tally").refused(400, problem.BadRequest)
	r.get(path).refused(400, problem.BadRequest)
	r.get(path+"pattern=(").refused(400, errcode.SpillBadRequest)

	every := pathOf(r.spill(bytes.Repeat([]byte("a\n"), 200_000))) + "/search?pattern=a&maxBytes=999999999"
	if got := decode[spill.SearchResult](r.get(every)); got.EOF || got.Matches > maxResultBytes/5 {
		t.Errorf("a huge budget gave %d matches", got.Matches)
	}
}

func TestAQueryTakesEveryOptionAndIsBounded(t *testing.T) {
	r := start(t, Config{})
	path := pathOf(r.spill([]byte(`{"a":"x"}` + "\n" + `{"a":"y"}` + "\n")))
	for parameters, want := range map[string]string{
		"query=.a&raw": "x\ny\n", "query=map(.a)&slurp&compact": `["x","y"]` + "\n", "query=input.a&nullInput": `"x"` + "\n",
		"query=length&format=lines": "9\n9\n", "query=.a&maxBytes=5": `"x"` + "\n",
	} {
		if got := decode[queried](r.get(path + "/query?" + parameters)); got.Text != want || got.Cut != strings.Contains(parameters, "maxBytes") {
			t.Errorf("%s gave %+v", parameters, got)
		}
	}
	r.get(path+"/query").refused(400, errcode.SpillBadRequest)
	r.get(path+"/query?query=.a.b").refused(422, errcode.QueryFailed)
	r.get(path+"/query?query=%5Brepeat(.a*100000)%5D").refused(422, errcode.QueryTooCostly)
}

func TestASearchRunsOutOfTime(t *testing.T) {
	var slow atomic.Bool
	r := start(t, Config{SearchTimeout: 20 * time.Millisecond, Backend: &memstore.Backend{Before: func(ctx context.Context, _, _ string) error {
		if slow.Load() {
			<-ctx.Done()
		}
		return ctx.Err()
	}}})
	loc := r.spill([]byte("text"))
	slow.Store(true)
	r.get(pathOf(loc)+"/search?pattern=x").refused(503, problem.Timeout)
	r.get(pathOf(loc)+"/search?pattern=x&count=true").refused(503, problem.Timeout)
	if text, failed := callMCP(t, r.mcp(), "grep_spill", map[string]string{"locator": string(loc), "pattern": "x"}); !failed || !strings.Contains(text, "TIMEOUT") {
		t.Errorf("the tool said %q", text)
	}
}

func TestAStreamThatFailsMidwayIsAborted(t *testing.T) {
	r := start(t, Config{})
	text := testtext.Noise(3<<20, 1)
	path := pathOf(r.spill(text))
	r.damage(5)
	for _, protocol := range []string{"HTTP/1.1", "HTTP/1.0"} {
		reply, err := http.ReadResponse(bufio.NewReader(r.begin("GET "+path+" "+protocol)), nil)
		must(t, err)
		got, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		if !errors.Is(err, io.ErrUnexpectedEOF) || len(got) == 0 || !bytes.HasPrefix(text, got) {
			t.Errorf("%s: %d bytes, then %v", protocol, len(got), err)
		}
	}
	if log := r.log.String(); !strings.Contains(log, "code=SPILL_DIGEST_MISMATCH") || !strings.Contains(log, "aborted=true") {
		t.Errorf("the log is %s", log)
	}
	r.damage(0)
	r.get(path).refused(500, errcode.SpillDigestMismatch)
}

func TestASpillIsDownloadedInRanges(t *testing.T) {
	r := start(t, Config{})
	text := testtext.Noise(3<<20, 1)
	path, size := pathOf(r.spill(text)), len(text)
	for header, want := range map[string][2]int{
		"0-0": {0, 1}, "262140-262150": {262140, 262151}, "262144-524287": {262144, 524288}, "3000000-": {3000000, size},
		"-10": {size - 10, size}, "-9999999": {0, size}, "3145727-9999999": {size - 1, size},
	} {
		r.store.TakeCounts()
		got := r.get(path, "Range", "bytes="+header)
		if got.status != 206 || !bytes.Equal(got.body, text[want[0]:want[1]]) || got.header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", want[0], want[1]-1, size) {
			t.Errorf("%s gave %d, %d bytes and %v", header, got.status, len(got.body), got.header)
		}
		if fetched := r.store.TakeCounts().BytesRead; fetched > int64(len(got.body))+1<<20 {
			t.Errorf("%s fetched %d bytes", header, fetched)
		}
	}
	for _, headers := range [][]string{{"Range", "bytes=0-1,5-6"}, {"Range", "bytes=9-1"}, {"Range", "bytes=-"}, {"Range", "bytes=0-1", "If-Range", `"other"`}} {
		if got := r.get(path, headers...).ok(); len(got.body) != size {
			t.Errorf("%v gave %d bytes", headers, len(got.body))
		}
	}
	r.get(path, "Range", fmt.Sprintf("bytes=%d-", size)).refused(416, problem.RangeNotSatisfiable)
}

func TestAListingIsPagedWhileSpillsAreAdded(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		child := r.as("acme", "child,s", allRights...)
		for i := range 11 {
			[]client{r.client, child}[i%2].spill(fmt.Append(nil, i))
			time.Sleep(time.Duration(i%3) * time.Second) // some are saved at the same instant
		}
		all := decode[[]spill.Entry](child.get("/v1/spills"))
		var paged []spill.Entry
		for query := "?limit=2"; query != ""; {
			page := child.get("/v1/spills" + query)
			paged = append(paged, decode[[]spill.Entry](page)...)
			query, _, _ = strings.Cut(strings.TrimPrefix(page.header.Get("Link"), "<"), ">")
			child.spill([]byte(query))
		}
		if len(all) != 11 || !slices.Equal(all, paged) {
			t.Errorf("the pages hold %v, and the whole %v", paged, all)
		}
		for _, query := range []string{"limit=0", "after=x", "after=1"} {
			child.get("/v1/spills?"+query).refused(400, problem.BadRequest)
		}
	})
}

func TestUploadsAreConvertedFromANamedCharset(t *testing.T) {
	r := start(t, Config{AttachmentLimits: admission.Limits{AllowTypes: []string{"text/*"}}})
	const latin, want = "Caf\xe9,M\xfcller\n", "Café,Müller\n"
	loc := decode[savedOutput](r.do("POST /v1/spills?charset=windows-1252", []byte(latin))).Locator
	body, contentType := form(file{"f", "a.csv", "text/csv", []byte(latin)}, file{"f", "b.png", "", png})
	items := decode[[]attached](r.do("POST /v1/attachments?charset=windows-1252", body, "Content-Type", contentType))
	for path, want := range map[string]string{pathOf(loc): want, refPath(items[0].Ref): want, refPath(items[1].Ref): string(png)} {
		if got := r.get(path).ok().body; string(got) != want {
			t.Errorf("%s holds %.40q", path, got)
		}
	}
	r.do("POST /v1/spills?charset=klingon", nil).refused(400, errcode.CharsetUnknown)
	r.do("POST /v1/attachments?charset=klingon", body, "Content-Type", contentType).refused(400, errcode.CharsetUnknown)
}
