package rollout

import (
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

func TestReleasesShareABucket(t *testing.T) {
	testserver.Slow(t, "it builds two earlier releases")
	first, last, next := buildRelease(t, firstRelease), buildRelease(t, lastRelease), testserver.Build(t, "cmd/pannier")
	server := testserver.MinIO(t)
	for name, test := range map[string]func(t *testing.T, first, last, next node){
		"what the first release stored opens":               whatTheFirstReleaseStoredOpens,
		"each keeps the other's conversation alive":         eachKeepsTheOthersConversationAlive,
		"erasing a session spares the last release's":       erasingASessionSparesTheLastReleases,
		"the last release erases a session's attachment":    theLastReleaseErasesASessionsAttachment,
		"the last release's renewal belongs to the tenant":  theLastReleasesRenewalBelongsToTheTenant,
		"the last release sweeps by the store's longer age": theLastReleaseSweepsByTheStoresAge,
	} {
		t.Run(name, func(t *testing.T) {
			b := bucket{t, server, server.Bucket(t)}
			test(t, node{b, first}, node{b, last}, node{b, next})
		})
	}
}

func whatTheFirstReleaseStoredOpens(t *testing.T, first, _, next node) {
	first.run("", "retention", "set", "--days", "30", "--spill-days", "10")
	u := newTurn(1)
	id, _, _ := strings.Cut(first.run(u.image, "attach", "-"), " ")
	locator := locatorIn(first.run(u.output, "spill", "--ns", "s"))
	if next.run("", "open", id) != u.image || next.run("", "cat", locator) != u.output {
		t.Error("other bytes came out")
	}
	if got := next.run("", "--json", "retention", "show"); !strings.Contains(got, `"attachmentDays":30,"spillDays":10`) {
		t.Errorf("the policy: got %s", got)
	}
	if own := next.stow("s", 2); first.run("", "open", own.id) != own.image {
		t.Error("the first release reads other bytes for a session's attachment")
	}
}

func eachKeepsTheOthersConversationAlive(t *testing.T, _, last, next node) {
	last.run("", "retention", "set", "--days", "30")
	older, newer, idle := last.stow("older", 1), next.stow("newer", 2), next.stow("idle", 3)
	for round := range 4 {
		next.age(20)
		[]node{last, next}[round%2].run("", "sweep")
		next.wantWhole("older", older)
		last.wantWhole("newer", newer)
	}
	for _, n := range []node{last, next} {
		n.wantGone(idle.id)
		if got := n.run("", "--json", "verify"); !strings.Contains(got, `"foreign":0`) {
			t.Errorf("verify: got %s", got)
		}
	}
}

func erasingASessionSparesTheLastReleases(_ *testing.T, _, last, next node) {
	// The last release finds a young object of the session's, and must not rely on it.
	own, _ := next.stow("newer", 1), next.stow("newer", 2)
	older := last.stow("older", 2)
	next.run("", "erase", "--ns", "newer")
	for _, n := range []node{last, next} {
		n.wantGone(own.id)
		n.wantWhole("older", older)
	}
	// What it stowed has no owner, so it outlives its session, and goes by its id.
	next.run("", "erase", "--ns", "older")
	next.run("", "open", older.id)
	next.run("", "erase", older.id)
	last.wantGone(older.id)
}

func theLastReleaseErasesASessionsAttachment(_ *testing.T, _, last, next node) {
	u := next.stow("s", 1)
	last.run("", "erase", u.id)
	next.wantGone(u.id)
	// Its marker hides the session's base key from its own readers, so that key is not used again.
	next.stow("s", 1)
	last.wantWhole("s", u)
}

// This is why the changelog says to rely on erasing a session only once every node is upgraded.
func theLastReleasesRenewalBelongsToTheTenant(_ *testing.T, _, last, next node) {
	last.run("", "retention", "set", "--days", "30")
	u := next.stow("s", 1)
	next.age(20)
	last.wantWhole("s", u)
	next.run("", "erase", "--ns", "s")
	next.run("", "--no-renew", "open", u.id)
	next.age(31)
	next.run("", "sweep")
	next.wantGone(u.id)
}

func theLastReleaseSweepsByTheStoresAge(t *testing.T, _, last, next node) {
	last.run("", "retention", "set", "--days", "30")
	next.run("", "retention", "set", "--tenant", "default", "--days", "7", "--yes")
	u := last.stow("s", 1)
	next.age(10)
	last.run("", "sweep")
	if last.run("", "--no-renew", "open", u.id) != u.image {
		t.Error("other bytes came out")
	}
	next.run("", "sweep")
	last.wantGone(u.id)
}
