package server

import (
	"bytes"
	"errors"
	"image"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
)

// link returns the path of a signed link. More is the rest of the request's JSON.
func (c client) link(ref attachment.Ref, more string) string {
	c.t.Helper()
	return decode[signedLink](c.post("/v1/links", `{"id":%q%s}`, ref.ID, more)).Path
}

func TestALinkOpensOneAttachmentForAWhileAndNothingElse(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		ref := r.attach(png)
		path, others := r.link(ref, `,"ttlSeconds":60`), r.link(r.attach(jpeg), "")
		browser := r.client
		browser.token = ""
		if got := browser.get(path).ok(); !bytes.Equal(got.body, png) || got.header.Get("Cache-Control") != "private, max-age=61, immutable" {
			t.Errorf("got %d bytes with %v", len(got.body), got.header)
		}
		browser.get(r.as("other", "s", allRights...).link(ref, "")).refused(404, errcode.AttachmentNotFound)

		text := strings.TrimPrefix(path, "/v1/links/")
		parts := strings.Split(text, ".")
		parts[1] = strings.Split(others, ".")[1]
		for _, notALink := range []string{strings.Join(parts, "."), r.token, "x"} {
			browser.get("/v1/links/"+notALink).refused(403, problem.Forbidden)
		}
		browser.get(refPath(ref), "Authorization", "Bearer "+text).refused(401, problem.Unauthorized)
		browser.do("DELETE "+path, nil).refused(405, problem.MethodNotAllowed)
		browser.get(path+"/x").refused(404, problem.UnknownRoute)

		time.Sleep(62 * time.Second)
		browser.get(path).refused(403, problem.Forbidden)
		browser.get(others).ok()
		if all := r.log.String() + string(r.get("/metrics").body); strings.Contains(all, parts[2]) {
			t.Errorf("the link is in\n%s", all)
		}
		for _, more := range []string{`,"ttlSeconds":86401`, `,"ttlSeconds":-1`, `,"maxSide":2049`, `,"tenant":"other"`} {
			r.post("/v1/links", `{"id":%q%s}`, ref.ID, more).refused(400, problem.BadRequest)
		}
		r.post("/v1/links", `{"id":"../x"}`).refused(400, errcode.AttachmentBadRef)
	})
}

func TestAThumbnailIsUpright(t *testing.T) {
	r := start(t, Config{})
	sideways := r.attach(testimage.Sideways(jpeg))
	got := r.get(r.link(sideways, `,"maxSide":16`)).ok()
	size, format, err := image.DecodeConfig(bytes.NewReader(got.body))
	if err != nil || size.Width != 8 || size.Height != 16 || got.header.Get("Content-Type") != "image/"+format {
		t.Errorf("the thumbnail is %dx%d, %v: %v", size.Width, size.Height, got.header, err)
	}
}

func TestOnlyNamedOriginsAreAllowed(t *testing.T) {
	const page = "https://app.example"
	closed, open := start(t, Config{}), start(t, Config{CORSOrigins: []string{page}})
	allowed := func(r *replica, origin string) (n int) {
		request := r.request("OPTIONS /v1/attachments", nil, "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
		request.Header.Del("Authorization")
		preflight, err := r.http.Do(request)
		must(t, err)
		defer preflight.Body.Close()
		for _, got := range []response{read(t, preflight), r.get("/v1/limits", "Origin", origin), r.get("/v1/attachments/x", "Origin", origin)} {
			if got.header.Get("Access-Control-Allow-Origin") != "" {
				n++
			}
		}
		return n
	}
	if named, other, byDefault := allowed(open, page), allowed(open, page+".evil.example"), allowed(closed, page); named != 3 || other != 0 || byDefault != 0 {
		t.Errorf("of 3 replies, a named origin may read %d, another %d, and any by default %d", named, other, byDefault)
	}
	for _, origin := range []string{"*", "https://*.example", page + "/", "app.example", ""} {
		if _, err := New(Config{Backend: open.store, CORSOrigins: []string{origin}}); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("the origin %q gave %v", origin, err)
		}
	}
}
