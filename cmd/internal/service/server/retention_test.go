package server

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/store"
)

func TestATenantIsCountedAndErasedUnderARightOfItsOwn(t *testing.T) {
	r := start(t, Config{})
	ref, neighbour := r.attach(png), r.as("acme2", "s", allRights...)
	link := r.link(ref, `,"maxSide":8`)
	r.get(link).ok()
	r.spill([]byte("one"))
	r.as("acme", "sibling", token.Write).spill([]byte("two"))
	neighbour.attach(png)
	usage := decode[pannier.Usage](r.get("/v1/usage"))
	if usage.Objects != 3 || usage.Attachments.Bytes != int64(len(png)) || usage.Spills.Objects != 2 {
		t.Errorf("the usage is %+v", usage)
	}

	neighbour.do("DELETE /v1/tenants/acme", nil).refused(403, problem.Forbidden)
	grant, err := r.config.Keys.Verify(r.token)
	must(t, err)
	grant.Subject, grant.Rights = "privacy-job", []token.Right{token.EraseTenant}
	admin := r.client
	admin.token, err = r.config.Keys.Mint(grant)
	must(t, err)
	if got := decode[erased](admin.do("DELETE /v1/tenants/acme", nil)); got != (erased{usage.Tally, "none"}) {
		t.Errorf("erased %+v of %+v", got, usage)
	}
	r.get(link).refused(404, errcode.AttachmentNotFound)
	if left, others := decode[pannier.Usage](r.get("/v1/usage")), decode[pannier.Usage](neighbour.get("/v1/usage")); left.Objects != 0 || others.Objects != 1 {
		t.Errorf("left %+v, and %+v of another tenant", left, others)
	}
	want := fmt.Sprintf(`msg=erased item=tenant:acme complete=true objects=3 bytes=%d old_versions=none subject=privacy-job issuer="" tenant=acme session=s`, usage.Bytes)
	if !strings.Contains(r.log.String(), want) {
		t.Errorf("the log is\n%s", r.log)
	}
}

// A bucket is a store that knows whether it is versioned.
type bucket struct {
	store.Backend
	store.RuleKeeper
	versioned bool
	err       error
}

func (b bucket) Versioned(context.Context) (bool, error) { return b.versioned, b.err }

func TestAnErasureSaysWhetherOldVersionsRemain(t *testing.T) {
	for want, b := range map[string]bucket{"none": {}, "remain": {versioned: true}, "unknown": {err: errors.New("denied")}} {
		b.Backend = &memstore.Backend{}
		r := start(t, Config{Backend: b})
		if got := decode[erased](r.do("DELETE "+refPath(r.attach(png)), nil)); got.OldVersions != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestEveryReadRenewsUnlessThatIsTurnedOff(t *testing.T) {
	for _, off := range []bool{false, true} {
		simulate(t, Config{NoRenew: off}, func(t *testing.T, r *replica) {
			fresh := byte(0)
			image := func() string {
				fresh++
				return string(r.attach(append(jpeg[:len(jpeg):len(jpeg)], fresh)).ID)
			}
			text := func() string {
				fresh++
				return string(r.spill(fmt.Appendf(nil, "[%d]", fresh)))
			}
			path := func() string { return "/v1/spills/" + strings.TrimPrefix(text(), "spill://") }
			reads := [][2]string{
				{"GET /v1/attachments/" + image()},
				{"GET " + path()}, {"GET " + path() + "/page"}, {"GET " + path() + "/search?pattern=1"},
				{"POST /v1/tools/read_spill", `{"locator":"` + text() + `"}`}, {"POST /v1/tools/view_attachment", `{"id":"` + image() + `"}`},
				{"POST /v1/prompts", fmt.Sprintf(`{"profile":"openai","history":%s}`, historyOf(t, r.attach(jpeg)))},
				{"POST /v1/prompts", `{"profile":"openai","history":[{"role":"user","message":{"text":["see ` + text() + `"]}}]}`},
				{"POST /v1/restore", `{"role":"user","content":"see ` + text() + `"}`},
			}
			linked := r.attach(png)
			time.Sleep(20 * 24 * time.Hour)
			r.client = r.as("acme", "s", token.Read)
			for _, read := range append(reads, [2]string{"GET " + r.link(linked, "")}) {
				r.store.TakeCounts()
				r.do(read[0], []byte(read[1])).ok()
				if renewed := r.store.TakeCounts().Create > 0; renewed == off {
					t.Errorf("with NoRenew %t, %s %s renewed: %t", off, read[0], read[1], renewed)
				}
			}
		})
	}
}
