package pannier_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/spill"
)

// The clients in other languages are tested against the same file.
func TestIDsMapAsTheSharedVectorsSay(t *testing.T) {
	data, err := os.ReadFile("testdata/ids.json")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Vectors []struct{ ID, Tenant, Namespace string }
	}
	if err := json.Unmarshal(data, &file); err != nil || len(file.Vectors) == 0 {
		t.Fatal("no vectors:", err)
	}
	for _, v := range file.Vectors {
		if tenant, ns := pannier.Tenant(v.ID), spill.Namespace(v.ID); tenant != v.Tenant || ns != v.Namespace {
			t.Errorf("%q gave the tenant %q and the namespace %q", v.ID, tenant, ns)
		}
		if _, err := pannier.New(&memstore.Backend{}, pannier.Options{Tenant: v.Tenant}); err != nil {
			t.Errorf("%q: %v", v.ID, err)
		}
	}
}

func TestAnEmptyTenantOrSessionIsAnError(t *testing.T) {
	p, err := pannier.New(&memstore.Backend{}, pannier.Options{})
	must(t, err)
	if got := p.Attachments().Tenant(); got != "default" {
		t.Errorf("with no tenant set: got %q", got)
	}
	errs := map[string]error{}
	_, errs["ForTenant"] = p.ForTenant("")
	_, errs["ForTenant of an empty id"] = p.ForTenant(pannier.Tenant(""))
	_, errs["Options of an empty id"] = pannier.New(&memstore.Backend{}, pannier.Options{Tenant: pannier.Tenant("")})
	_, errs["the spills' ForTenant"] = p.Spills().ForTenant("")
	_, errs["ForSession"] = p.Attachments().ForSession(spill.Namespace(""))
	_, errs["EraseSession"] = p.EraseSession(t.Context(), "")
	_, errs["ExportSession"] = p.ExportSession(t.Context(), "", nil)
	_, errs["Adopt"] = p.Adopt(t.Context(), spill.Scope{}, strings.NewReader(""))
	for name, err := range errs {
		if errcode.Of(err) == "" {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
