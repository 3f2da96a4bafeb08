package message

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pannier/pannier/admission"
)

// The golden file lists what format 1 refuses. It never changes.
func TestTheRuleForNamesIsFrozen(t *testing.T) {
	var got strings.Builder
	for _, place := range []string{"a%cb", "%c"} {
		refused := func(r rune) bool {
			// The other planes are for ideographs and private use.
			plane := r >> 16
			return (plane <= 1 || plane == 14) && utf8.ValidRune(r) && checkName(fmt.Sprintf(place, r)) != ""
		}
		for r := rune(0); r <= unicode.MaxRune; r++ {
			if first := r; refused(r) {
				for refused(r + 1) {
					r++
				}
				fmt.Fprintf(&got, "%s refuses %U to %U\n", place, first, r)
			}
		}
	}
	for _, name := range []string{
		"", "..", "...", ".png", "C:", "C:a.png", "Q: why.png", "Q:\u00a0why.png", "CD:a.png", "é:a.png", "a ", "a\u3000", "a\xff", "a\uFFFD",
		"data:,a", "DATA:;base64,AA", "data:a,b", "data:", "a%20b.png", "a?b#c", "CON", "a:b*c|d<e>",
		strings.Repeat("é", 255), strings.Repeat("a", 256),
	} {
		fmt.Fprintf(&got, "%+.20q of %d bytes is taken: %t\n", name, len(name), checkName(name) == "")
	}
	want, err := os.ReadFile("testdata/names-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	if got.String() != string(want) {
		t.Errorf("the rule has changed to:\n%s", &got)
	}
}

func FuzzACleanedNameIsTaken(f *testing.F) {
	for _, name := range []string{"a.png", `C:\x\ a.png `, "https://h/a%0Ab?c", "\u202ea\xff", "C:D:data:,", strings.Repeat("a ", 200)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if clean := admission.CleanName(name); checkName(clean) != "" {
			t.Errorf("%q is cleaned to %q, which %s", name, clean, checkName(clean))
		}
	})
}
