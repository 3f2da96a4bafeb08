package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/pannier/pannier/cmd/internal/admin"
)

func TestVerifyOnAFolder(t *testing.T) {
	dir := t.TempDir()
	report := func(status int) (r struct {
		Problems []admin.Problem
		Summary  admin.Summary
	}) {
		t.Helper()
		if err := json.Unmarshal(runAdmin(t, dir, status, "verify --json"), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	write := func(path string, data []byte) {
		t.Helper()
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if r := report(0); r.Problems == nil || !r.Summary.Complete {
		t.Errorf("an empty store gives %+v", r)
	}

	runAdmin(t, dir, 0, "verify", "The store is empty")

	runAdmin(t, dir, 0, "spill --ns build")
	runAdmin(t, dir, 0, "verify --tenant acme", "The tenant acme is empty")
	runAdmin(t, dir, 0, "spill --ns build --tenant acme")
	runAdmin(t, dir, 0, "verify", "all tenants: 2 sound")
	files, _ := filepath.Glob(filepath.Join(dir, "v1", "spills", "acme", "*", "*"))
	base := files[0]
	data, err := os.ReadFile(base)
	if err != nil {
		t.Fatal(err)
	}
	write(base+".01", data)
	write(base, data[1:])
	runAdmin(t, dir, 0, "verify", "damaged  v1/spills/acme/", "(spill://build/"+filepath.Base(base)+")", "; a sound copy remains")

	write(base+".01", nil)
	runAdmin(t, dir, 1, "verify", "lost  v1/spills/acme/", "no sound copy remains", "2 lost", "pannier: SPILL_DIGEST_MISMATCH: ")
	if r := report(1); len(r.Problems) != 2 || r.Summary.Lost != 2 {
		t.Errorf("got %+v", r)
	}

	runAdmin(t, dir, 0, "verify --tenant default", "tenant default: 1 sound")
	t.Setenv("PANNIER_TENANT", "default")
	runAdmin(t, dir, 0, "verify", "tenant default: 1 sound")
}
