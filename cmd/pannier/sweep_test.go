//go:build unix

package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
)

func (s folderShell) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func TestSweepTakesOnlyItsOwnTempFiles(t *testing.T) {
	sh := newFolderShell(t)
	sh.expect("retention set --days 30", 0)
	abandoned := rand.Text()
	stays := map[string]bool{abandoned: false, "draft.docx": true, "README": true, "notes/" + abandoned: true}
	sh.must(os.MkdirAll("store/.tmp/notes", 0o700))
	for name := range stays {
		sh.must(os.WriteFile("store/.tmp/"+name, nil, 0o600))
	}
	sh.age(2)
	sh.expect("sweep --dry-run", 0, "temp files:  1\n")
	sh.expect("sweep", 0, "temp files:  1\n")
	for name, want := range stays {
		if _, err := os.Stat("store/.tmp/" + name); (err == nil) != want {
			t.Errorf("%s should stay: %v, but %v", name, want, err)
		}
	}
}

func TestLinkedTenantFolderIsVerifiedAndSwept(t *testing.T) {
	sh := newFolderShell(t)
	sh.expect("retention set --days 30", 0)
	sh.must(os.MkdirAll("store/v1/attachments", 0o700))
	sh.must(os.Mkdir("store/moved", 0o700))
	sh.must(os.Symlink("../../moved", "store/v1/attachments/acme"))
	sh.must(os.Symlink(".", "store/moved/loop"))
	id := sh.attach(1, "--tenant", "acme")
	sh.expect("verify", 0, "all tenants: 1 sound")
	sh.age(31)
	sh.expect("sweep", 0, "attachments: 1 object")
	sh.expect("open --tenant acme "+id, 1, "ATTACHMENT_NOT_FOUND")
	sh.attach(2, "--tenant", "acme")
}

// A link that leads out of the store stands for any folder that cannot be read.
func TestUnreadableFoldersAreReportedAndPassed(t *testing.T) {
	sh := newFolderShell(t)
	sh.expect("retention set --days 30", 0)
	sh.attach(1)
	sh.spill("text")
	sh.age(31)
	unreadable := []string{"v1/attachments/default/zz/", "v1/spills/acme/"}
	for _, folder := range unreadable {
		sh.must(os.Symlink(t.TempDir(), filepath.Join("store", folder)))
	}
	sh.expect("verify", 1, "unchecked  "+unreadable[0], "unchecked  "+unreadable[1], "2 sound", "2 unchecked")
	sh.expect("sweep --dry-run", 1, "failed  "+unreadable[0], "failed  "+unreadable[1])
	sh.expect("sweep", 1, "failed  "+unreadable[0], "failed  "+unreadable[1], "attachments: 1 object", "spills:      1 object")

	id, locator := sh.attach(2), sh.spill("more text")
	sh.expect("erase --all --yes", 1, unreadable[0])
	sh.expect("open "+id, 1, "ATTACHMENT_NOT_FOUND")
	sh.expect("cat "+locator, 1, "SPILL_NOT_FOUND")
}

func TestRetentionDryRunChangesNothing(t *testing.T) {
	sh := newFolderShell(t)
	sh.expect("retention set --days 30 --dry-run", 0, "Dry run", "attachments: 30 days")
	sh.expect("retention show", 0, "No policy is stored")
	sh.expect("retention set --days 30", 0)
	sh.attach(1)
	sh.age(10)
	sh.expect("retention set --days 7 --dry-run", 0, "attachments: 7 days", "Would be eligible for deletion: 1 object")
	sh.expect("retention set --days 7 --dry-run --json", 0, `"dryRun":true`, `"newlyEligible":{"objects":1,`)
	sh.expect("retention set --days 7 --dry-run --bucket-rules", 1, "not a bucket")
	sh.expect("retention show", 0, "attachments: 30 days")
}
