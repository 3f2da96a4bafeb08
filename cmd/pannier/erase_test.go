package main

import (
	"strings"
	"testing"
)

func TestKeepRenewsAndSaysWhatIsGone(t *testing.T) {
	sh := newFolderShell(t)
	id, unkept, locator := sh.attach(1), sh.attach(2), sh.spill("text")
	goneID, goneLocator := "sha256:"+strings.Repeat("0", 64), "spill://other/"+strings.Repeat("0", 64)
	sh.expect("retention set --days 30", 0)
	sh.age(29)

	sh.expect("keep", 2)
	sh.expect("keep "+unkept+" photo.png", 1, "ATTACHMENT_BAD_REF: argument 2")
	sh.expect("keep "+unkept+" spill://s/12", 1, "SPILL_BAD_LOCATOR: argument 2")
	sh.expect("keep "+goneID+" "+id, 1, "gone    "+goneID, "kept    "+id, "pannier: ATTACHMENT_NOT_FOUND:")
	sh.expect("keep --json "+goneLocator+" "+locator+" "+id+" "+id, 1,
		`{"kept":["`+locator+`","`+id+`"],"gone":["`+goneLocator+`"],"failures":[]}`, "pannier: SPILL_NOT_FOUND:")

	sh.age(22)
	sh.expect("sweep", 0)
	sh.expect("keep "+id+" "+locator, 0)
	sh.expect("open "+unkept, 1, "ATTACHMENT_NOT_FOUND")
}

func TestEraseTakesWhatItIsToldAndNoMore(t *testing.T) {
	sh := newFolderShell(t)
	id, stays, locator, sibling := sh.attach(1), sh.attach(2), sh.spill("one"), sh.spill("two")
	sh.attach(1, "--tenant", "acme")
	sh.ok("three", "spill", "--ns", "other")
	sh.age(20)
	sh.expect("keep "+id+" "+locator, 0) // each now has a copy

	for _, line := range []string{"", "--yes", "--all --ns s", "--all --yes " + id, "--ns s " + id, "--all --yes --tenant=", "--all --yes --store="} {
		sh.expect("erase "+line, 2)
	}
	sh.expect("erase --ns=", 2)
	sh.expect("erase "+id+" nonsense", 1, "ATTACHMENT_BAD_REF")
	if _, stderr, status := sh.run("y\n", "erase", "--all"); status != 2 || !strings.Contains(stderr, "--yes") {
		t.Errorf("--all with no terminal: status %d, %s", status, stderr)
	}

	sh.expect("erase "+id+" "+locator, 0, "erased  "+id+"  2 objects", "erased  "+locator+"  2 objects", "Erased 4 objects")
	sh.expect("open "+id, 1, "ATTACHMENT_NOT_FOUND")
	sh.expect("cat "+locator, 1, "SPILL_NOT_FOUND")
	sh.expect("erase "+id, 0, "absent  "+id)
	sh.expect("erase --ns s --json", 0, `{"objects":1,`)
	sh.expect("cat "+sibling, 1, "SPILL_NOT_FOUND")
	sh.expect("erase --all --yes", 0, "Erased 2 objects")
	sh.expect("open "+stays, 1, "ATTACHMENT_NOT_FOUND")
	sh.expect("open --tenant acme "+id, 0)
}
