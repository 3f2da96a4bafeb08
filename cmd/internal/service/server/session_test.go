package server

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/spill"
)

func TestErasingASessionRemovesAllThatItStoredAndNothingElse(t *testing.T) {
	for _, route := range []string{"DELETE /v1/sessions/s", "DELETE /v1/spills/s"} {
		r := start(t, Config{})
		other, logo := r.as("acme", "other", allRights...), testimage.PNG(8, 8, 7)
		r.attach(jpeg)
		r.spill([]byte("text"))
		r.post("/v1/messages", `{"attachments":[{"base64":%q}]}`, b64(testimage.PNG(8, 8, 8))).ok()
		r.post("/v1/stow", "%s", toolTurn(testimage.PNG(8, 8, 9), strings.Repeat("log\n", 20_000))).ok()
		r.attach(png)
		common := other.attach(png)
		shared := decode[[]attached](r.post("/v1/attachments?shared", `{"attachments":[{"base64":%q}]}`, b64(logo)))[0].Ref

		other.do(route, nil).refused(403, errcode.SpillForbidden)
		r.do(route, nil).ok()
		other.get(refPath(common)).ok()
		other.get(refPath(shared)).ok()
		if usage := decode[pannier.Usage](r.get("/v1/usage")); usage.Objects != 2 {
			t.Errorf("%s left %v", route, r.store.Keys())
		}
	}
}

func TestWhatASessionsReadsRenewIsErasedWithIt(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		read, linked, viewed, kept := r.attach(png), r.attach(jpeg), r.attach(testimage.PNG(8, 8, 7)), r.attach(testimage.PNG(8, 8, 8))
		prompted := r.attach(testimage.PNG(8, 8, 9))
		stowed := r.post("/v1/stow", "%s", toolTurn(testimage.PNG(8, 8, 10), "ok")).ok().body
		time.Sleep(20 * 24 * time.Hour)
		r.client = r.as("acme", "s", allRights...)
		r.get(refPath(read)).ok()
		r.get(r.link(linked, "")).ok()
		r.post("/v1/tools/view_attachment", `{"id":%q}`, viewed.ID).ok()
		r.post("/v1/keep", `{"items":[%q]}`, kept.ID).ok()
		r.post("/v1/prompts", `{"profile":"openai","history":%s}`, historyOf(t, prompted)).ok()
		r.do("POST /v1/restore?profile=anthropic", stowed).ok()
		must(t, r.library.FinishRenewals(t.Context()))
		renewed := len(r.store.Keys())
		r.do("DELETE /v1/sessions/s", nil).ok()
		if usage := decode[pannier.Usage](r.get("/v1/usage")); renewed != 12 || usage.Objects != 0 {
			t.Errorf("of %d objects, %d are left", renewed, usage.Objects)
		}
	})
}

func TestWhatIsAdoptedOutlivesItsFirstOwner(t *testing.T) {
	parent := start(t, Config{})
	ref, loc, gone := parent.attach(png), parent.spill([]byte("text")), "spill://s/"+strings.Repeat("0", 64)
	log := fmt.Sprintf(`%s see %s and %s`, historyOf(t, ref), loc, gone)

	fork := parent.as("acme", "fork", allRights...)
	if p := fork.post("/v1/adopt", "%q", loc).refused(403, errcode.SpillForbidden); len(p.Failures) != 1 || p.Failures[0].Item != string(loc) {
		t.Errorf("the failures are %+v", p.Failures)
	}
	got := decode[pannier.Adoption](parent.as("acme", "fork,s", allRights...).do("POST /v1/adopt", []byte(log)))
	if got.Attachments != 1 || got.Spills != 1 || len(got.Gone) != 1 || got.Gone[0] != gone {
		t.Errorf("got %+v", got)
	}
	parent.do("DELETE /v1/sessions/s", nil).ok()
	for _, path := range []string{refPath(ref), pathOf(loc), strings.Replace(pathOf(loc), "/s/", "/_/", 1)} {
		fork.get(path).ok()
	}
}

func TestASessionListsItsOwnAttachmentsPageByPage(t *testing.T) {
	r := start(t, Config{})
	r.as("acme", "other", allRights...).attach(jpeg)
	if got := r.get("/v1/attachments").ok(); string(got.body) != "[]\n" {
		t.Errorf("a new session has %s", got.body)
	}
	want := map[attachment.ID]int64{}
	for i := range uint64(5) {
		ref := r.attach(testimage.PNG(8, 8, i))
		want[ref.ID] = ref.Bytes
	}
	for query := "?limit=2"; query != ""; {
		page := r.get("/v1/attachments" + query)
		for _, entry := range decode[[]attachment.Entry](page) {
			if want[entry.ID] != entry.Bytes {
				t.Fatalf("listed %+v", entry)
			}
			delete(want, entry.ID)
		}
		query, _, _ = strings.Cut(strings.TrimPrefix(page.header.Get("Link"), "<"), ">")
	}
	if len(want) > 0 {
		t.Error("never listed", want)
	}
}

// unzip returns the files that an export's index names, by their ids and locators.
func unzip(r response) (files map[string][]byte, index pannier.ExportIndex) {
	r.t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(r.ok().body), int64(len(r.body)))
	must(r.t, err)
	text, err := fs.ReadFile(archive, "index.json")
	must(r.t, err)
	must(r.t, json.Unmarshal(text, &index))
	files = map[string][]byte{}
	for _, f := range index.Files {
		files[f.Item], err = fs.ReadFile(archive, f.Path)
		must(r.t, err)
	}
	return files, index
}

func TestAnExportHoldsWhatTheTokenMayRead(t *testing.T) {
	r := start(t, Config{})
	damaged := r.attach(jpeg)
	r.damage(5)
	ref, loc, other := r.attach(png), r.spill([]byte("text")), r.as("acme", "other", allRights...)
	others := other.spill([]byte("more"))

	files, index := unzip(r.as("acme", "child,s", allRights...).get("/v1/sessions/s/export"))
	if len(files) != 2 || !bytes.Equal(files[string(ref.ID)], png) || string(files[string(loc)]) != "text" || fmt.Sprint(index.Damaged) != "["+string(damaged.ID)+"]" {
		t.Errorf("the session's export has %+v", index)
	}
	if files, index = unzip(r.get("/v1/tenants/acme/export")); len(files) != 3 || string(files[string(others)]) != "more" {
		t.Errorf("the tenant's export has %+v", index)
	}
	other.get("/v1/sessions/s/export").refused(403, errcode.SpillForbidden)
	r.as("other", "s", allRights...).get("/v1/tenants/acme/export").refused(403, problem.Forbidden)
	if !strings.Contains(r.log.String(), "msg=exported item=tenant:acme complete=true") {
		t.Errorf("the log is\n%s", r.log)
	}
}

func TestAWholeSessionIsSearchedPageByPage(t *testing.T) {
	r := start(t, Config{})
	child := r.as("acme", "child,s", allRights...)
	want := map[spill.Locator]bool{r.spill([]byte("a needle\n")): true, child.spill([]byte("hay\nneedles\n")): true}
	child.spill([]byte("hay"))
	r.as("acme", "other", allRights...).spill([]byte("another's needle"))
	for cursor := ""; ; {
		page := decode[spill.SessionResult](child.get("/v1/spills/search?pattern=needle&maxMatches=1&cursor=" + url.QueryEscape(cursor)))
		for _, found := range page.Spills {
			if !want[found.Locator] || len(page.Spills) > 1 || page.Total != 3 {
				t.Fatalf("got %+v", page)
			}
			delete(want, found.Locator)
		}
		if cursor = page.Cursor; cursor == "" {
			break
		}
	}
	if len(want) > 0 {
		t.Error("never found", want)
	}
	child.get("/v1/spills/search?pattern=x&count").refused(400, problem.BadRequest)
}
