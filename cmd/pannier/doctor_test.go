package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pannier/pannier/cmd/internal/admin"
)

// runAdmin runs a command on a folder, and checks its status and that it prints some words.
func runAdmin(t *testing.T, dir string, status int, args string, words ...string) []byte {
	t.Helper()
	var stdout, stderr strings.Builder
	got := run(t.Context(), append(strings.Fields(args), "--store", dir), strings.NewReader("some text\n"), &stdout, &stderr)
	printed := stdout.String() + stderr.String()
	if got != status {
		t.Fatalf("%s: status %d, want %d\n%s", args, got, status, printed)
	}
	for _, w := range words {
		if !strings.Contains(printed, w) {
			t.Errorf("%s: no %q in\n%s", args, w, printed)
		}
	}
	return []byte(stdout.String())
}

func TestDoctorOnAFolder(t *testing.T) {
	dir := t.TempDir()
	runAdmin(t, dir, 0, "doctor", "ok    condition", "warn  policy", "fix:  run `pannier retention set --days 30 --spill-days 30`")
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("it left %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	if err := os.WriteFile(filepath.Join(dir, "v1", "policy.json"), []byte("30"), 0o600); err != nil {
		t.Fatal(err)
	}
	var findings []admin.Finding
	out := runAdmin(t, dir, 1, "doctor --json", `{"check":"policy","status":"fail"`, "pannier: STORE_MISCONFIGURED: ")
	if err := json.Unmarshal(out, &findings); err != nil {
		t.Error(err)
	}

	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	runAdmin(t, dir, 1, "doctor", "fail  temp-folder", "TMPDIR")

	runAdmin(t, dir, 2, "doctor --role admin", "node, reader or sweeper")
}
