package layout

import (
	"strings"
	"testing"

	"github.com/pannier/pannier/store"
)

func TestOnlyOurKeysParse(t *testing.T) {
	digest := Digest{0xab, 1}
	for area, base := range map[Area]string{Attachments: Tenant("t-1").Attachment(digest), Spills: Tenant("t-1").Spill("NS", digest)} {
		for role, key := range map[Role]string{Base: base, Copy: NewCopy(base), Marker: NewMarker(base)} {
			if got, ok := Parse(key); !ok || got != (Key{area, "t-1", digest, base, role}) {
				t.Errorf("%s: got %+v", key, got)
			}
		}
		for _, key := range []string{
			PolicyKey, base + ".txt", base + ".", base + ".gone-", base + "0", base + "/a", base + "\n", "x/" + base,
			strings.Replace(base, "t-1", "T", 1), strings.Replace(base, "t-1/", "t-1/0", 1),
		} {
			if _, ok := Parse(key); ok {
				t.Errorf("%q parses", key)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(NewMarker(Tenant("default").Attachment(Digest{1})))
	f.Add(NewCopy(Tenant("default").Spill("ns", Digest{2})))
	f.Fuzz(func(t *testing.T, s string) {
		key, ok := Parse(s)
		if ok && (!strings.HasPrefix(s, key.Base) || store.CheckKey(NewMarker(key.Base)) != nil ||
			key.Area == Attachments && key.Tenant.Attachment(key.Digest) != key.Base) {
			t.Errorf("%q: got %+v", s, key)
		}
	})
}
