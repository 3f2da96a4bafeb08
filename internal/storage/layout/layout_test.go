package layout

import (
	"strings"
	"testing"

	"github.com/pannier/pannier/store"
)

func TestOnlyOurKeysParse(t *testing.T) {
	digest := Digest{0xab, 1}
	attachment, owner := Tenant("t-1").Attachment(digest), SessionOwner("NS")
	for _, want := range []Key{
		{Area: Attachments, Base: attachment},
		{Area: Attachments, Base: owner.Base(attachment), Owner: owner},
		{Area: Spills, Base: Tenant("t-1").Spill("NS", digest)},
	} {
		base := want.Base
		if key := NewRenewal(base); !IsRenewal(key) || BaseOf(key) != base || BaseOf(MarkerFor(key)) != base || IsRenewal(base) || IsRenewal(NewCopy(base)) {
			t.Errorf("%s is not told from other keys", key)
		}
		for role, key := range map[Role]string{Base: base, Copy: NewCopy(base), Marker: NewMarker(base)} {
			if got, ok := Parse(key); !ok || got != (Key{want.Area, "t-1", digest, want.Owner, base, role}) {
				t.Errorf("%s: got %+v", key, got)
			}
		}
		for _, key := range []string{
			PolicyKey, base + ".txt", base + ".", base + ".gone-", base + "x", base + "/a", base + "\n", "x/" + base,
			strings.Replace(base, "t-1", "T", 1), strings.Replace(base, "t-1/", "t-1/0", 1),
		} {
			if _, ok := Parse(key); ok {
				t.Errorf("%q parses", key)
			}
		}
	}
}

// Stored keys depend on this, and docs/format.md gives the same example.
func TestASessionsBaseKeyNeverChanges(t *testing.T) {
	if _, got := Split(SessionOwner("Build-42").Base(Tenant("t").Attachment(Digest{}))); got != "5e55"+"7d80b52bc8e2aa83"+"0000000000" {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(NewMarker(Tenant("default").Attachment(Digest{1})))
	f.Add(NewCopy(Tenant("default").Spill("ns", Digest{2})))
	f.Add(NewRenewal(SessionOwner("ns").Base(Tenant("default").Attachment(Digest{3}))))
	f.Fuzz(func(t *testing.T, s string) {
		key, ok := Parse(s)
		content, _ := Split(key.Base)
		if ok && (!strings.HasPrefix(s, content) || BaseOf(NewCopy(key.Base)) != key.Base || store.CheckKey(NewMarker(key.Base)) != nil ||
			key.Area == Attachments && key.Owner.Base(key.Tenant.Attachment(key.Digest)) != key.Base) {
			t.Errorf("%q: got %+v", s, key)
		}
	})
}
