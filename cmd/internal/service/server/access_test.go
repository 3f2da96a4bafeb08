package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

var allRights = []token.Right{token.Read, token.Write, token.Erase, token.EraseTenant, token.ExportTenant}

func TestEveryRouteNeedsItsRight(t *testing.T) {
	r := start(t, Config{})
	var open []string
	for _, route := range routes {
		if route.right == public {
			open = append(open, route.pattern)
			continue
		}
		line := strings.NewReplacer("{ns}", "s", "{tenant}", "acme", "{name}", "list_spills", "{id}", strings.Repeat("0", 64)).Replace(route.pattern)
		for _, bad := range []string{"", "nonsense", r.token + "x"} {
			stranger := r.client
			stranger.token = bad
			reply := stranger.do(line, nil)
			reply.refused(401, problem.Unauthorized)
			if !strings.HasPrefix(reply.header.Get("WWW-Authenticate"), "Bearer") {
				t.Errorf("%s does not say how to authenticate", line)
			}
		}
		others := slices.DeleteFunc(slices.Clone(allRights), func(right token.Right) bool { return right == route.right })
		r.as("acme", "s", others...).do(line, nil).refused(403, problem.Forbidden)
	}
	if want := []string{"GET /v1/links/{link}", "GET /healthz", "GET /readyz", "GET /metrics", "GET /openapi.json"}; !slices.Equal(open, want) {
		t.Errorf("the routes without a token are %v", open)
	}
	r.as("acme", "s", token.Write).post("/v1/adopt", "{}").refused(403, problem.Forbidden)
	if counts := r.store.TakeCounts(); counts.Get+counts.List+counts.Create+counts.Delete > 0 {
		t.Errorf("refused requests reached the store: %+v", counts)
	}
	r.get("/v1/spills", "Authorization", "bearer  "+r.token).ok()
}

func TestNoTokenReachesAnotherTenant(t *testing.T) {
	r := start(t, Config{})
	ref, loc := r.attach(png), r.spill([]byte("secret"))
	history := historyOf(t, ref)
	use := func(c client) (int, int, bool, bool) {
		_, failed := callMCP(t, c.mcp(), "view_attachment", map[string]string{"id": string(ref.ID)})
		prompt := c.post("/v1/prompts", `{"profile":"anthropic","history":%s}`, history).ok()
		return c.get(refPath(ref)).status, c.get(pathOf(loc)).status, !failed, strings.Contains(string(prompt.body), b64(png))
	}
	// The owner goes first, to fill every cache.
	if image, text, viewed, sent := use(r.client); image != 200 || text != 200 || !viewed || !sent {
		t.Fatal("the owner got", image, text, viewed, sent)
	}
	other := r.as("other", "s", allRights...)
	if image, text, viewed, sent := use(other); image != 404 || text != 404 || viewed || sent {
		t.Error("another tenant got", image, text, viewed, sent)
	}
	if listed := decode[[]spill.Entry](other.get("/v1/spills")); len(listed) > 0 {
		t.Error("another tenant listed", listed)
	}
	other.post("/v1/keep", `{"items":[%q]}`, ref.ID).refused(404, errcode.AttachmentNotFound)
	for _, path := range []string{refPath(ref), pathOf(loc), "/v1/spills/s", "/v1/tenants/other"} {
		other.do("DELETE "+path, nil).ok()
	}
	if keys := r.store.Keys(); len(keys) != 2 {
		t.Error("another tenant's erasures left", keys)
	}
}

func TestASessionReadsItsAncestorsAndErasesOnlyItsOwn(t *testing.T) {
	r := start(t, Config{})
	child, sibling := r.as("acme", "child,s", allRights...), r.as("acme", "sibling,s", allRights...)
	parents, first, second := r.spill([]byte("parent")), child.spill([]byte("1")), child.spill([]byte("2"))

	for _, suffix := range []string{"", "/page", "/search?pattern=.", "/query?query=.&format=lines"} {
		child.get(pathOf(parents) + suffix).ok()
		sibling.get(pathOf(first)+suffix).refused(403, errcode.SpillForbidden)
		r.get(pathOf(first)+suffix).refused(403, errcode.SpillForbidden)
	}
	sibling.post("/v1/keep", `{"items":[%q]}`, first).refused(403, errcode.SpillForbidden)
	if listed := decode[[]spill.Entry](sibling.get("/v1/spills")); len(listed) != 1 || listed[0].Locator != parents {
		t.Error("the sibling listed", listed)
	}
	for _, path := range []string{pathOf(parents), "/v1/spills/s", pathOf(first), "/v1/spills/child"} {
		sibling.do("DELETE "+path, nil).refused(403, errcode.SpillForbidden)
	}
	child.do("DELETE /v1/spills/child/", nil).refused(404, problem.UnknownRoute)

	erase := func(path string, gone spill.Locator) {
		if removed := decode[store.Tally](child.do("DELETE "+path, nil)); removed.Objects != 1 {
			t.Errorf("erasing %s removed %+v", path, removed)
		}
		child.get(pathOf(gone)).refused(404, errcode.SpillNotFound)
	}
	erase(pathOf(first), first)
	erase("/v1/spills/child", second)
	child.get(pathOf(parents)).ok()
}

func TestNoReplicaServesAnErasedAttachmentFromItsCache(t *testing.T) {
	a := start(t, Config{})
	b := start(t, Config{Backend: a.store})
	ref := a.attach(png)
	paths := []string{refPath(ref), a.link(ref, ""), a.link(ref, `,"maxSide":8`)}
	view := func(r *replica) string {
		return decode[struct{ Code string }](r.post("/v1/tools/view_attachment", `{"id":%q}`, ref.ID)).Code
	}
	for _, path := range paths {
		a.get(path).ok()
		b.get(path).ok()
	}
	if code := view(b); code != "" {
		t.Fatal(code)
	}
	if removed := decode[store.Tally](a.do("DELETE "+paths[0], nil)); removed != (store.Tally{Objects: 1, Bytes: int64(len(png))}) {
		t.Errorf("removed %+v", removed)
	}
	if code := view(b); code != string(errcode.AttachmentNotFound) {
		t.Errorf("a view gave %q", code)
	}
	for _, path := range paths {
		a.get(path).refused(404, errcode.AttachmentNotFound)
		b.get(path, "If-None-Match", "*").refused(404, errcode.AttachmentNotFound)
	}
}

func TestKeepRenewsWhatItCanAndListsTheRest(t *testing.T) {
	r := start(t, Config{})
	ref, loc, gone := r.attach(png), r.spill([]byte("text")), "sha256:"+strings.Repeat("0", 64)
	r.store.Age(20 * 24 * time.Hour)
	p := r.post("/v1/keep", `{"items":[%q,%q,%q]}`, ref.ID, gone, loc).refused(404, errcode.AttachmentNotFound)
	if keys := r.store.Keys(); len(p.Failures) != 1 || p.Failures[0].Item != gone || len(keys) != 4 {
		t.Errorf("the failures are %+v, and the keys %v", p.Failures, keys)
	}
	if kept := decode[map[string]int](r.post("/v1/keep", `{"items":[%q,%q]}`, ref.ID, loc)); kept["kept"] != 2 {
		t.Error("got", kept)
	}
	r.post("/v1/keep", `{}`).refused(400, problem.BadRequest)
	r.post("/v1/keep", `{"items":[""%s]}`, strings.Repeat(`,""`, maxListItems)).refused(413, problem.RequestTooLarge)
}

func TestNoPathIsAnsweredWithARedirect(t *testing.T) {
	r := start(t, Config{})
	r.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	reply, err := r.http.Do(r.request("POST //v1/stow", []byte(`{"turn":1}`)))
	must(t, err)
	defer reply.Body.Close()
	if got := read(t, reply).ok(); string(got.body) != `{"turn":1}` {
		t.Errorf("a base URL with a slash at its end gave %q", got.body)
	}
	for _, line := range []string{"POST /v1//stow", "POST ///v1/stow", "DELETE /v1/spills//s", "GET /v1/spills/s/../../usage"} {
		r.do(line, nil).refused(404, problem.UnknownRoute)
	}
}

func TestUnknownRoutesAndMethodsAreProblems(t *testing.T) {
	r := start(t, Config{})
	r.get("/v2/spills").refused(404, problem.UnknownRoute)
	for line, allowed := range map[string]string{"PUT /v1/spills": "GET, HEAD, POST", "GET /mcp": "POST", "DELETE /v1/spills": "GET, HEAD, POST"} {
		reply := r.do(line, nil)
		reply.refused(405, problem.MethodNotAllowed)
		if got := reply.header.Get("Allow"); got != allowed {
			t.Errorf("%s allows %q", line, got)
		}
	}
}
