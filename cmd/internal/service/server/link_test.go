package server

import (
	"bytes"
	"errors"
	"image"
	"mime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
)

// link returns the path of a signed link. More is the rest of the request's JSON.
func (c client) link(ref attachment.Ref, more string) string {
	c.t.Helper()
	return decode[signedLink](c.post("/v1/links", `{"id":%q%s}`, ref.ID, more)).Path
}

func TestALinkOpensOneAttachmentForAWhileAndNothingElse(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(61 * time.Second)))
		ref := r.attach(png)
		path, others := r.link(ref, `,"ttlSeconds":60`), r.link(r.attach(jpeg), "")
		browser := r.client
		browser.token = ""
		if got := browser.get(path).ok(); !bytes.Equal(got.body, png) || got.header.Get("Cache-Control") != "private, max-age=74, immutable" {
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

		time.Sleep(76 * time.Second)
		browser.get(path).refused(403, problem.Forbidden)
		browser.get(others).ok()
		if all := r.log.String() + string(r.get("/metrics").body); strings.Contains(all, parts[2]) {
			t.Errorf("the link is in\n%s", all)
		}
		for _, more := range []string{`,"ttlSeconds":86401`, `,"ttlSeconds":-1`, `,"maxSide":2049`, `,"tenant":"other"`, `,"original":true,"maxSide":8`} {
			r.post("/v1/links", `{"id":%q%s}`, ref.ID, more).refused(400, problem.BadRequest)
		}
		r.post("/v1/links", `{"id":"../x"}`).refused(400, errcode.AttachmentBadRef)
	})
}

func TestOnlyALinkToTheOriginalTellsWhereAPhotoWasTaken(t *testing.T) {
	r := start(t, Config{AttachmentLimits: admission.Limits{AllowTypes: []string{"image/heic"}}})
	const xmp = "http://ns.adobe.com/xap/1.0/\x00<x exif:GPSLatitude=\"51,30.1N\"/>"
	located := slices.Concat(jpeg[:2], []byte{0xff, 0xe1, 0, byte(len(xmp) + 2)}, []byte(xmp), jpeg[2:])
	ref := r.attach(located)
	cut, original := r.get(r.link(ref, "")).ok(), r.get(r.link(ref, `,"original":true`)).ok()
	if !bytes.Equal(cut.body, jpeg) || !bytes.Equal(original.body, located) || cut.header.Get("Etag") == original.header.Get("Etag") {
		t.Errorf("got %d bytes with %v, and of the original %d", len(cut.body), cut.header, len(original.body))
	}
	if large := r.get(r.link(ref, `,"maxSide":2048`)).ok(); bytes.Contains(large.body, []byte("GPS")) {
		t.Error("a thumbnail as large as the photo has its location")
	}
	animation := testimage.GIF(8, 8, 3, 1)
	if got := r.get(r.link(r.attach(animation), "")).ok(); !bytes.Equal(got.body, animation) {
		t.Error("an animation was changed")
	}
	for _, file := range []string{"\x00\x00\x00\x10ftypheic\x00\x00\x00\x00", "\x00\x00\x00\x10ftypqt  \x00\x00\x00\x00"} {
		ref := r.attach([]byte(file))
		r.get(r.link(ref, "")).refused(415, errcode.AttachmentUnsupportedType)
		r.get(r.link(ref, `,"original":true`)).ok()
	}
}

func TestLinksAreSignedManyAtATimeAndStayTheSameForAWhile(t *testing.T) {
	simulate(t, Config{PublicURL: "https://app.example/files/"}, func(t *testing.T, r *replica) {
		refs := []attachment.Ref{r.attach(png), r.attach(jpeg)}
		sign := func() []signedLink {
			return decode[[]signedLink](r.post("/v1/links", `[{"id":%q},{"id":%q,"maxSide":8}]`, refs[0].ID, refs[1].ID))
		}
		first := sign()
		if len(first) != 2 || first[0].URL != "https://app.example/files"+first[0].Path || !bytes.Equal(r.get(first[0].Path).ok().body, png) {
			t.Fatalf("got %+v", first)
		}
		time.Sleep(3 * time.Minute)
		if again := sign(); !slices.Equal(again, first) || time.Until(again[0].Expires) < 15*time.Minute {
			t.Errorf("got %+v, and then %+v", first, again)
		}
		time.Sleep(time.Minute)
		if later := sign(); later[0].Path == first[0].Path {
			t.Error("a link was given out with less than its time left")
		}
		r.post("/v1/links", `[{}%s]`, strings.Repeat(`,{}`, maxListItems)).refused(413, problem.RequestTooLarge)
		r.post("/v1/links", `null`).refused(400, errcode.AttachmentBadRef)
	})
	for _, address := range []string{"app.example", "/files", "https://app.example/?a", "https://user:secret@app.example", "javascript://x"} {
		if _, err := New(Config{Backend: &memstore.Backend{}, PublicURL: address}); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("the address %q gave %v", address, err)
		}
	}
}

func TestADownloadHasAFileName(t *testing.T) {
	r := start(t, Config{})
	ref := r.attach([]byte("%PDF-1.7\n"))
	byHash := strings.Replace(string(ref.ID), ":", "-", 1) + ".pdf"
	for path, want := range map[string]string{
		refPath(ref): byHash, r.link(ref, ""): byHash, r.link(ref, `,"name":"../Zoë; a=b.pdf"`): "Zoë; a=b.pdf",
	} {
		disposition, got, err := mime.ParseMediaType(r.get(path).ok().header.Get("Content-Disposition"))
		if err != nil || disposition != "attachment" || got["filename"] != want || len(got) != 1 {
			t.Errorf("got %s %v, %v; want %s", disposition, got, err, want)
		}
	}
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
	for given, origin := range map[string]string{page + "/": page, "HTTPS://App.Example:443/": page, "http://app:80": "http://app", page + ":80": page + ":80"} {
		if n := allowed(start(t, Config{CORSOrigins: []string{given}}), origin); n != 3 {
			t.Errorf("with %s named, %s may read %d of 3 replies", given, origin, n)
		}
	}
	for _, origin := range []string{"*", "https://*.example", page + "/app", "app.example", ""} {
		if _, err := New(Config{Backend: open.store, CORSOrigins: []string{origin}}); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("the origin %q gave %v", origin, err)
		}
	}
}
