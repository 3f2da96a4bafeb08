package wire_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
)

// In the input, each * stands for nearly a buffer of text.
func FuzzLines(f *testing.F) {
	for _, seed := range []string{"", "a\n\nb", "*\n*x\n*xx\n***\r\n", "*xx"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		input = strings.Replace(input, "*", strings.Repeat("y", 64<<10-2), 8)
		lines := wire.NewReader(strings.NewReader(input))
		var copied bytes.Buffer
		w := wire.NewWriter(&copied)
		for line, err := lines.Next(); err == nil; line, err = lines.Next() {
			if slices.Contains(line, '\n') || w.Send(line) != nil {
				t.Fatalf("got the line %.80q", line)
			}
		}
		if input != "" && !strings.HasSuffix(input, "\n") {
			input += "\n"
		}
		if copied.String() != input {
			t.Errorf("copied %d bytes of %d", copied.Len(), len(input))
		}
	})
}

func TestALineThatIsCutShortIsNotReturned(t *testing.T) {
	line, err := wire.NewReader(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))).Next()
	if line != nil || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestWithKeepsOrderAndRemovesEveryRepeatOfAKey(t *testing.T) {
	object := wire.Parse([]byte(`{"x":1,"b":null,"a":1.50,"\u0078":2}`)).Messages[0].Value
	if got := wire.With(object, wire.Members{"x": "", "b": "[]", "new": "3", "absent": ""}); got != `{"b":[],"a":1.50,"new":3}` {
		t.Errorf("got %s", got)
	}
}
