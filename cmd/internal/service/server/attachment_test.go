package server

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

var (
	png  = testimage.PNG(40, 30, 1)
	jpeg = testimage.JPEG(32, 16, 2)
	b64  = base64.StdEncoding.EncodeToString
)

func TestMultipartAndJSONGiveTheSameReferencesInOrder(t *testing.T) {
	r := start(t, Config{})
	parts := decode[[]attached](r.upload(
		file{"z", `C:\Users\x\图 1.png`, "application/octet-stream", png},
		file{"comment", "", "", []byte("a form's text field")},
		file{"a", "https://h/p/b.jpg?sig=1/2", "image/jpg", jpeg},
		file{"blob", "", "image/png", png},
	))
	if len(parts) != 3 || parts[0].Name != "图 1.png" || parts[1].Name != "b.jpg" || parts[0].Ref.Width != 40 || parts[1].Ref.MediaType != admission.JPEG {
		t.Fatalf("got %+v", parts)
	}
	body := fmt.Sprintf(`{"attachments":[{"name":"../图 1.png","base64":%q},{"name":"b.jpg","mediaType":"image/jpeg","base64":%q},{"base64":%q}]}`,
		b64(png), base64.RawURLEncoding.EncodeToString(jpeg), "data:image/png;base64,"+b64(png))
	for _, reply := range []response{
		r.post("/v1/attachments", "%s", body),
		r.do("POST /v1/attachments", []byte("\uFEFF"+body+"\r\n"), "Content-Type", "application/x-www-form-urlencoded"),
	} {
		if diff := cmp.Diff(parts, decode[[]attached](reply)); diff != "" {
			t.Error(diff)
		}
	}
	if keys := r.store.Keys(); len(keys) != 2 {
		t.Errorf("two images are stored as %v", keys)
	}
}

func TestABadBatchStoresNothing(t *testing.T) {
	r := start(t, Config{AttachmentLimits: admission.Limits{MaxItems: 3, MaxBytes: 10_000, MaxBatchBytes: 15_000, MaxSide: 100}})
	good := file{"f", "good.png", "", png}
	with := func(data []byte, mediaType string) response { return r.upload(good, file{"f", "bad", mediaType, data}) }
	padded := file{"f", "p", "", append(bytes.Clone(jpeg), make([]byte, 8000)...)}

	with(png[:len(png)/2], "").refused(422, errcode.AttachmentInvalidImage)
	with(png, "image/jpeg").refused(422, errcode.AttachmentTypeMismatch)
	with(testimage.PNG(101, 1, 1), "").refused(422, errcode.AttachmentTooManyPixels)
	with([]byte("<html><script>1</script>"), "").refused(415, errcode.AttachmentUnsupportedType)
	with(make([]byte, 10_001), "").refused(413, errcode.AttachmentTooLarge)
	with(make([]byte, 2*framingBytes), "").refused(413, errcode.AttachmentBatchTooLarge)
	r.upload(padded, padded).refused(413, errcode.AttachmentBatchTooLarge)
	r.upload(good, good, good, good).refused(413, errcode.AttachmentTooMany)
	r.upload(file{"file", "", "", []byte("forgot-the-at-sign.png")}).refused(400, problem.BadRequest)
	if p := r.do("POST /v1/attachments", nil).refused(400, problem.BadRequest); !strings.Contains(p.Detail, "holds no file") {
		t.Errorf("an empty body gave %q", p.Detail)
	}
	r.do("POST /v1/attachments", png, "Content-Type", "image/png").refused(415, problem.UnsupportedBody)
	r.do("POST /v1/attachments", png, "Content-Type", "multipart/form-data").refused(400, problem.BadRequest)
	r.post("/v1/attachments", `{"attachments":[{"base64":%q},{"base64":"a!"}]}`, b64(png)).refused(400, errcode.AttachmentInvalidEncoding)
	for _, body := range []string{``, `[]`, `{}`, `{"attachments":[`, `{"attachments":[{"base64":7}]}`, `{"attachments":[{"base64":"` + b64(png) + `"}]} {}`} {
		r.post("/v1/attachments", "%s", body).refused(400, problem.BadRequest)
	}
	r.wantNothingStored()
}

func TestAURLIsNeverFetched(t *testing.T) {
	bait := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the service fetched a URL") }))
	defer bait.Close()
	r := start(t, Config{})
	r.post("/v1/attachments", `{"attachments":[{"base64":%q}]}`, bait.URL).refused(400, errcode.AttachmentInvalidEncoding)
	r.post("/v1/attachments", `{"attachments":[{"url":%q}]}`, bait.URL).refused(400, problem.BadRequest)
	r.post("/v1/messages", `{"attachments":[{"base64":%q}]}`, bait.URL).refused(400, errcode.AttachmentInvalidEncoding)
	r.post("/v1/keep", `{"items":[%q]}`, bait.URL).refused(400, errcode.AttachmentBadRef)
}

func TestMultipartThatEndsAnywhereEarlyStoresNothing(t *testing.T) {
	r := start(t, Config{})
	tiny := testimage.GIF(2, 2, 1, 1)
	body, contentType := form(file{"a", "a.png", "", png}, file{"b", "b.gif", "", tiny})
	second, last := bytes.LastIndex(body, []byte("\r\n--boundary\r\n")), len(body)-len("\r\n")
	for end := second - 2; end < last; end++ {
		r.do("POST /v1/attachments", body[:end], "Content-Type", contentType).refused(400, errcode.AttachmentInvalidEncoding)
	}
	r.wantNothingStored()
	if got := decode[[]attached](r.do("POST /v1/attachments", body[:last], "Content-Type", contentType)); len(got) != 2 {
		t.Errorf("without its last line break, the body gave %v", got)
	}
}

func TestACutUploadStoresNothing(t *testing.T) {
	r := start(t, Config{})
	parts, contentType := form(file{"a", "a.png", "", png})
	log := string(testtext.Log(700_000, 1))
	for path, body := range map[string]string{
		"/v1/attachments": string(parts), "/v1/messages": `{"attachments":[{"base64":"` + b64(png) + `"}]}`,
		"/v1/spills": log, "/v1/spills?threshold": log[:100],
	} {
		for header, sent := range map[string]string{
			fmt.Sprint("Content-Length: ", len(body)+1): body,
			"Transfer-Encoding: chunked":                fmt.Sprintf("%x\r\n%s\r\n", len(body), body),
		} {
			w := r.begin("POST "+path, header, "Content-Type: "+contentType)
			w.send(sent)
			must(t, w.Conn.(*net.TCPConn).CloseWrite())
			w.reply().refused(400, problem.BadRequest)
		}
	}
	r.wantNothingStored()
}

func TestAnImageIsServedWithRangesAndValidators(t *testing.T) {
	r := start(t, Config{})
	ref := r.attach(png)
	path, etag := refPath(ref), `"`+string(ref.ID)+`"`

	whole := r.get(path).ok()
	for name, want := range map[string]string{
		"Content-Type": "image/png", "ETag": etag, "Content-Disposition": "inline", "Cache-Control": "private", "Vary": "Authorization",
		"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'", "Accept-Ranges": "bytes",
	} {
		if got := whole.header.Get(name); !strings.HasPrefix(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if !bytes.Equal(whole.body, png) {
		t.Error("the bytes differ")
	}
	if part := r.get(path, "Range", "bytes=10-19", "If-Range", etag); part.status != 206 || !bytes.Equal(part.body, png[10:20]) {
		t.Errorf("a range gave %d %q", part.status, part.body)
	}
	if same := r.get(path, "If-None-Match", etag); same.status != 304 {
		t.Errorf("If-None-Match gave %d", same.status)
	}
	if head := r.do("HEAD "+path, nil).ok(); head.header.Get("Content-Length") != fmt.Sprint(len(png)) {
		t.Errorf("HEAD gave %v", head.header)
	}
	past := r.get(path, "Range", "bytes=999999-")
	past.refused(416, problem.RangeNotSatisfiable)
	if got := past.header.Get("Content-Range"); got != fmt.Sprint("bytes */", len(png)) {
		t.Errorf("Content-Range is %q", got)
	}
	r.get(path, "If-Match", `"other"`).refused(412, problem.PreconditionFailed)
	r.get("/v1/attachments/sha256:"+strings.Repeat("0", 64), "If-None-Match", "*").refused(404, errcode.AttachmentNotFound)
	r.get("/v1/attachments/..%2F..%2Fpolicy.json").refused(400, errcode.AttachmentBadRef)
}

func TestOtherFilesAreDownloads(t *testing.T) {
	r := start(t, Config{AttachmentLimits: admission.Limits{AllowTypes: []string{"text/html", "image/svg+xml", "application/pdf"}}})
	for mediaType, text := range map[string]string{
		"text/html": "<html><script>1</script>", "image/svg+xml": `<svg xmlns="http://www.w3.org/2000/svg"/>`, "application/pdf": "%PDF-1.7\n",
	} {
		got := r.get(refPath(decode[[]attached](r.upload(file{"f", "f", mediaType, []byte(text)}))[0].Ref)).ok()
		if h := got.header; string(got.body) != text || h.Get("Content-Type") != "application/octet-stream" ||
			!strings.HasPrefix(h.Get("Content-Disposition"), "attachment;") || !strings.Contains(h.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%s was served with %v", mediaType, h)
		}
	}
}

func TestADamagedAttachmentIsNeverServed(t *testing.T) {
	r := start(t, Config{})
	path := refPath(r.attach(png))
	r.damage(9)
	r.get(path, "Range", "bytes=0-9").refused(500, errcode.AttachmentDigestMismatch)
	r.attach(png)
	if !bytes.Equal(r.get(path).ok().body, png) {
		t.Error("attaching again did not repair it")
	}
}

func TestTextIsConvertedFromTheCharsetThatItsTypeNames(t *testing.T) {
	r := start(t, Config{})
	const declared, shiftJIS, want = "text/csv; charset=Shift_JIS", "a,\x93\xfa\x96\x7b\n", "a,日本\n"
	inline := fmt.Sprintf(`{"attachments":[{"base64":%q,"mediaType":%q}]}`, b64([]byte(shiftJIS)), declared)
	for _, ref := range []attachment.Ref{
		decode[[]attached](r.upload(file{"f", "a.csv", declared, []byte(shiftJIS)}))[0].Ref,
		decode[[]attached](r.post("/v1/attachments", "%s", inline))[0].Ref,
		decode[struct{ Attachments []attached }](r.post("/v1/messages", "%s", inline)).Attachments[0].Ref,
	} {
		if got := r.get(refPath(ref)).ok().body; string(got) != want || ref.MediaType != "text/csv" {
			t.Errorf("stored %q as %+v", got, ref)
		}
	}
	r.upload(file{"f", "a.csv", "text/csv; charset=nonsense", []byte(shiftJIS)}).refused(400, errcode.CharsetUnknown)
}
